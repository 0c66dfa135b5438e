/** Adds what only the source shows to the signatures that a compiler has given. */
import { originalName } from '../../base/quirks.js';
import { accessesOf } from '../bounds/accesses.js';
import { nameOfType, partsOf } from '../front/types.js';
import type { Reading } from '../reader/reading.js';
import { spell, type Token } from '../reader/tokens.js';
import { factsOf, factsOfPipe, parseDeclaration, recordParameter } from '../signature.js';
import type { Field, ImageAccess, KernelFacts, Parameter, Signature } from '../signature.js';
import type { FunctionNode, Tree, Type } from '../tree.js';
import { callsOf } from './calls.js';
import { factsOfKernels } from './facts.js';
import { writtenPointers } from './writes.js';

const maxFields = 1000;

/** The items of a list that starts at `open`, each as its tokens. */
function itemsAt(tokens: readonly Token[], open: number): Token[][] {
  const items: Token[][] = [[]];
  for (let [at, depth] = [open + 1, 0]; at < tokens.length; at++) {
    const token = tokens[at] as Token;
    if ((depth += Number(token.text === '(') - Number(token.text === ')')) < 0) break;
    if (token.text === ',' && depth === 0) items.push([]);
    else items.at(-1)?.push(token);
  }
  return items;
}

/** Those of one parameter, each with the text of its arguments. */
function attributesIn(tokens: readonly Token[]): Record<string, string> {
  const all = tokens.flatMap(({ text }, at) =>
    text === '__attribute__' ? itemsAt(tokens, at + 2) : [],
  );
  return Object.fromEntries(
    all.map(([name, ...list]) => [
      name?.text.replace(/^__|__$/g, '') ?? '',
      spell(list.slice(1, -1)).replace(/^"(.*)"$/, '$1'),
    ]),
  );
}

/** Whether the program names the hidden parameter, as one that asserts does. */
export const usesRecord = ({ tokens }: Tree): boolean =>
  tokens.some(({ text }) => text === recordParameter);

/** The kernels as a compiler would list them. Undefined if a parameter is not spelled plainly. */
export function declaredKernels(tree: Tree): Signature[] | undefined {
  const signatures = callsOf(tree).kernels.map(({ name, list, parameters }) => {
    const items = parameters.length > 0 ? itemsAt(tree.tokens, list.from) : [];
    const texts = items.map((item) => item.map(({ text }) => text).join(' '));
    return { name, parameters: texts.map(parseDeclaration) };
  });
  const isPlain = (
    one: (typeof signatures)[number],
  ): one is typeof one & { parameters: Parameter[] } =>
    one.parameters.every((parameter) => !!parameter?.name);
  // A kernel that asserts has one more.
  return !usesRecord(tree) && signatures.every(isPlain) ? signatures : undefined;
}

/** Such as `image2d_t`. Undefined for other types. */
export const handleNameOf = (type: Type): string | undefined =>
  /^(image\dd\w*|sampler)_t$/.exec(nameOfType(type) ?? '')?.[0];

/** Behind a typedef, drivers report an image or a sampler by that name, and some as a pointer. */
function withHandleType(parameter: Parameter, type: Type, text: () => Token[]): Parameter {
  if (type.kind !== 'opaque') return parameter;
  const access = parameter.access ?? (type.access as ImageAccess | undefined) ?? 'read_only';
  const value = { name: parameter.name, addressSpace: 'private', readOnly: false } as const;
  if (type.name === 'pipe') {
    const known = parameter.resolvedType === 'pipe' ? {} : factsOfPipe(parameter);
    return { ...parameter, ...value, ...known, access, attributes: attributesIn(text()) };
  }
  const typeName = handleNameOf(type);
  if (!typeName) return parameter;
  return { ...value, typeName, ...factsOf(typeName), ...(typeName !== 'sampler_t' && { access }) };
}

/** The names and types in a struct, for a binary whose compiler was not asked for its layout. */
function fieldsOf(name: string, type: Type, budget = { left: maxFields }): Field {
  if (budget.left-- < 0) return { name };
  const fields = partsOf(type).map((part) => fieldsOf(part.name, part.type, budget));
  if (fields.length > 0) return { name, fields };
  if (type.kind === 'pointer') return { name, type: 'ulong' };
  const isPlain = type.kind === 'number' && !type.isLoose && type.scalar !== 'bool';
  return isPlain ? { name, type: nameOfType(type) } : { name };
}

function structsOf(parameters: readonly Parameter[], { types }: Tree): Field[] {
  const unresolved = parameters.filter(({ resolvedType }) => !resolvedType);
  return [...new Map(unresolved.map(({ typeName, size }) => [typeName, size]))].flatMap(
    ([name, size]) => {
      const type = types.get(name);
      const struct = type?.kind === 'record' ? fieldsOf(name, type) : undefined;
      return struct?.fields ? { ...struct, size } : [];
    },
  );
}

/** What holds of a kernel whichever of two versions the compiler takes. */
function eitherFacts(a?: KernelFacts, b?: KernelFacts): KernelFacts | undefined {
  if (!a || !b) return undefined;
  const union = <Item extends string>(
    first: readonly Item[] = [],
    second: readonly Item[] = [],
  ): Item[] => [...new Set([...first, ...second])].sort();
  const channels = union(a.channels, b.channels);
  const privateBytes = Math.max(a.privateBytes ?? NaN, b.privateBytes ?? NaN);
  const others = new Set(b.accesses?.map((access) => JSON.stringify(access)));
  const accesses = a.accesses?.filter((access) => others.has(JSON.stringify(access))) ?? [];
  return {
    workItem: union(a.workItem, b.workItem),
    uses: union(a.uses, b.uses),
    ...(channels.length > 0 && { channels }),
    ...(a.keepsToArguments && b.keepsToArguments && { keepsToArguments: true }),
    ...(privateBytes >= 0 && { privateBytes }),
    ...(accesses.length > 0 && { accesses }),
  };
}

function either(a: Signature, b: Signature): Signature {
  const parameters = a.parameters.map((parameter, index) =>
    b.parameters[index]?.readOnly ? parameter : { ...parameter, readOnly: false },
  );
  const structs = JSON.stringify(a.structs) === JSON.stringify(b.structs) ? a.structs : undefined;
  return { ...a, parameters, structs, facts: eitherFacts(a.facts, b.facts) };
}

const asWritten = (parameter: Parameter): Parameter =>
  parameter.addressSpace === 'global' ? { ...parameter, readOnly: false } : parameter;

function describer(tree: Tree, isOpen: boolean): (signature: Signature) => Signature[] {
  const written = writtenPointers(tree);
  function describe(signature: Signature, kernel: FunctionNode): Signature {
    const names = new Set(kernel.parameters.map(({ name }) => name));
    const parameters = signature.parameters.map((reported) => {
      const name = originalName(reported.name, names);
      const index = kernel.parameters.findIndex((variable) => variable.name === name);
      const variable = kernel.parameters[index];
      if (!variable) return asWritten({ ...reported, name });
      const text = (): Token[] => itemsAt(tree.tokens, kernel.list.from)[index] ?? [];
      const parameter = withHandleType({ ...reported, name }, variable.type, text);
      return written.has(variable) ? asWritten(parameter) : parameter;
    });
    const known = factsOfKernels(tree).get(signature.name);
    const accesses = known && !isOpen ? accessesOf(tree, kernel, parameters) : [];
    const facts = known && { ...known, ...(accesses.length > 0 && { accesses }) };
    const { structs = structsOf(parameters, tree) } = signature;
    return { ...signature, parameters, facts, ...(structs.length > 0 && { structs }) };
  }
  const { definitions } = callsOf(tree);
  return (signature) =>
    definitions.get(signature.name)?.map((one) => describe(signature, one)) ?? [];
}

/** Where the source cannot be read, a kernel has no facts, and may write through any global pointer. */
export function describeKernels(signatures: readonly Signature[], reading: Reading): Signature[] {
  const describers = reading.versions.map((tree) => describer(tree, reading.isOpen));
  return signatures.map((signature) => {
    if (describers.length === 0)
      return { ...signature, parameters: signature.parameters.map(asWritten), facts: undefined };
    const versions = describers.flatMap((describe) => describe(signature));
    // A kernel of a linked SPIR-V module has no source.
    return versions.length > 0 ? versions.reduce(either) : signature;
  });
}
