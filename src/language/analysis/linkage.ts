/** Whether the objects of a link agree on the names that they share. Some linkers end the process if not. */
import { nameOfType, sizeOf, spaceOf } from '../front/types.js';
import type { Declarator, FunctionNode, Tree, Type } from '../tree.js';

function shapeOf(type: Type): string {
  if (type.kind === 'pointer') return `${spaceOf(type.to) ?? ''}*`;
  return type.kind === 'array' ? shapeOf(type.of) : String(nameOfType(type) ?? sizeOf(type));
}

function symbolOf(node: FunctionNode | Declarator, isExtern: boolean): [string, string, boolean] {
  if (node.kind === 'declarator') {
    const { name, type } = node.variable;
    return [name, `${spaceOf(type) ?? ''} ${shapeOf(type)}`, !isExtern || !!node.initial];
  }
  const types = [node.result, ...node.parameters.map(({ type }) => type)];
  return [node.name, `(${[node.isKernel, ...types.map(shapeOf)].join()})`, !!node.body];
}

/** `tree` has the sources of all objects. False if a name is defined twice, or declared in two ways. */
export function linksCleanly({ tokens, body }: Tree): boolean {
  const [shapes, defined] = [new Map<string, string>(), new Set<string>()];
  for (const node of body) {
    const parts = node.kind === 'declaration' ? node.declarators : [node as FunctionNode];
    const end = node.kind === 'function' ? node.nameAt : (parts[0]?.from ?? node.from);
    const words = tokens.slice(node.from, end).map(({ text }) => text);
    for (const part of words.includes('static') ? [] : parts) {
      const [plain, shape, isDefinition] = symbolOf(part, words.includes('extern'));
      const name = words.includes('overloadable') ? plain + shape : plain;
      if ((shapes.get(name) ?? shape) !== shape || (isDefinition && defined.has(name)))
        return false;
      shapes.set(name, shape);
      if (isDefinition) defined.add(name);
    }
  }
  return true;
}
