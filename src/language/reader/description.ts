/** Adds what only the source shows to the signatures that a compiler has given. */
import { originalName } from '../../base/quirks.js';
import { accessesOf } from '../bounds/accesses.js';
import { builtInTypes } from '../element.js';
import {
  factsOf,
  factsOfPipe,
  type Field,
  type ImageAccess,
  type Parameter,
  type Signature,
} from '../signature.js';
import { writtenParameters } from './const-casts.js';
import { Code, nameOf, type Type, type Types, type Variable } from './declarations.js';
import { factsOfKernels } from './facts.js';
import { handleTypeOf } from './handles.js';
import type { Reading } from './reading.js';
import { spell } from './tokens.js';

const maxFields = 1000;
const accesses: readonly ImageAccess[] = ['read_only', 'write_only', 'read_write'];

/** The attributes of the parameter whose name is at `nameAt`, each with the text of its arguments. */
function attributesAt(code: Code, nameAt: number): Record<string, string> {
  const attributes: Record<string, string> = {};
  let at = nameAt;
  while (at > 1 && code.text(at - 1) !== ',') at = Math.min(at - 1, code.partner(at - 1));
  for (; !/^[,)]?$/.test(code.text(at)); at = code.after(at)) {
    if (code.text(at) !== '__attribute__') continue;
    for (let item = at + 3; item < code.partner(at + 2); item = code.after(item)) {
      if (!code.isName(item)) continue;
      const list =
        code.text(item + 1) === '(' ? code.tokens.slice(item + 2, code.partner(item + 1)) : [];
      attributes[code.text(item).replace(/^__|__$/g, '')] = spell(list).replace(/^"(.*)"$/, '$1');
    }
  }
  return attributes;
}

/** Behind a typedef, drivers report an image or a sampler by that name, and some as a pointer. */
function withHandleType(parameter: Parameter, variable: Variable, list: Code): Parameter {
  const { words } = variable;
  const given = accesses.filter((access) => words.has(access));
  const access = parameter.access ?? (given.length < 2 ? (given[0] ?? 'read_only') : undefined);
  const value = { name: parameter.name, addressSpace: 'private', readOnly: false } as const;
  if (words.has('pipe')) {
    const nameAt = list.tokens.findLastIndex(({ text }) => text === parameter.name);
    const known = parameter.resolvedType === 'pipe' ? {} : factsOfPipe(parameter);
    return { ...parameter, ...value, ...known, access, attributes: attributesAt(list, nameAt) };
  }
  const typeName = handleTypeOf(variable);
  if (!typeName) return parameter;
  return { ...value, typeName, ...factsOf(typeName), ...(typeName !== 'sampler_t' && { access }) };
}

/** The names and types in a struct, for a binary whose compiler was not asked for its layout. */
function fieldsOf(name: string, type: Type, types: Types, budget = { left: maxFields }): Field {
  if (types.resolve(type).words.has('?') || budget.left-- < 0) return { name };
  const fields = types.partsOf(type).map(([key, part]) => fieldsOf(key, part, types, budget));
  if (fields.length > 0) return { name, fields };
  return { name, type: type.pointers > 0 ? 'ulong' : builtInTypes.get(nameOf(type))?.name };
}

function structsOf(parameters: readonly Parameter[], types: Types): Field[] {
  const names = new Set(
    parameters.filter(({ resolvedType }) => !resolvedType).map(({ typeName }) => typeName),
  );
  return [...names].flatMap((name) => {
    const [type, size] = [
      types.named.get(name),
      parameters.find(({ typeName }) => typeName === name)?.size,
    ];
    const struct = type?.lengths.length === 0 ? fieldsOf(name, type, types) : undefined;
    return struct?.fields ? { ...struct, size } : [];
  });
}

/** Where the source cannot be read, a kernel has no facts, and may write through any global pointer. */
export function describeKernels(signatures: readonly Signature[], reading: Reading): Signature[] {
  const { types, usesUnseen } = reading;
  const outline = usesUnseen ? undefined : reading.outline;
  const allFacts = outline && factsOfKernels(outline, types);
  const mayWrite = outline && writtenParameters(outline, types);
  return signatures.map((signature) => {
    const { name } = signature;
    const definitions = outline?.definitions.get(name);
    // A kernel of a linked SPIR-V module has no source.
    if (outline && !definitions) return signature;
    const list = new Code(definitions?.[0]?.parameters ?? []);
    const variables = new Map(
      types.parametersIn(list).map((variable) => [variable.name, variable]),
    );
    const parameters = signature.parameters.map((reported) => {
      const named = { ...reported, name: originalName(reported.name, variables) };
      const variable = variables.get(named.name);
      const parameter = variable ? withHandleType(named, variable, list) : named;
      const isWritten =
        parameter.addressSpace === 'global' && (mayWrite?.(name, named.name) ?? true);
      return isWritten ? { ...parameter, readOnly: false } : parameter;
    });
    const facts = allFacts?.get(name);
    const { structs = structsOf(parameters, types) } = signature;
    const described = { ...signature, parameters, facts, ...(structs.length > 0 && { structs }) };
    if (!facts) return described;
    const found = accessesOf(described, reading);
    return found.length > 0 ? { ...described, facts: { ...facts, accesses: found } } : described;
  });
}
