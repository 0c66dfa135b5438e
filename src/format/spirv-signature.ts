/** A kernel's parameters, from the types of a SPIR-V function. */
import { builtInTypes } from '../language/element.js';
import { factsOf, normalTypeName } from '../language/signature.js';
import type { AddressSpace, Parameter, Signature } from '../language/signature.js';
import { decoration, op, type Tables } from './spirv-tables.js';

/** By storage class. A struct that is passed by value is a pointer into `Function` memory. */
const addressSpaces: Readonly<Record<number, AddressSpace>> = {
  0: 'constant',
  4: 'local',
  5: 'global',
  7: 'private',
};
const attribute = { zeroExtended: 0, signExtended: 1, noWrite: 6 } as const;
const handleNames: Readonly<Record<number, string>> = {
  [op.sampler]: 'sampler_t',
  [op.queue]: 'queue_t',
};
const accesses = ['read_only', 'write_only', 'read_write'] as const;
/** By `Dim`. */
const imageShapes: Readonly<Record<number, string>> = { 0: '1d', 1: '2d', 2: '3d', 5: '1d_buffer' };

interface Layout {
  readonly size: number;
  readonly alignment: number;
}

const maxDepth = 64;
const layouts = new WeakMap<Uint32Array, Layout | undefined>();
const roundUp = (size: number, step: number): number => Math.ceil(size / step) * step;

/** The name of a scalar, vector, image or sampler type. Integers get the signed one. */
function builtInName(tables: Tables, type: number | undefined): string | undefined {
  const { opcode, operands } = tables.definition(type);
  const [, item, count = 0, depth, arrayed] = operands;
  if (opcode === op.vector) return `${tables.scalar(item) ?? ''}${count}`;
  if (opcode !== op.image) return handleNames[opcode] ?? tables.scalar(type);
  return `image${imageShapes[count] ?? ''}${arrayed ? '_array' : ''}${depth === 1 ? '_depth' : ''}_t`;
}

/** As OpenCL C lays a type out. Undefined for a type without a size. */
function layoutOf(
  tables: Tables,
  type: number | undefined,
  pointerSize: number,
  depth = 0,
): Layout | undefined {
  const { opcode, operands } = tables.definition(type);
  if (depth > maxDepth) throw new RangeError('a type contains itself, or is nested too deeply');
  const inner = (id: number | undefined): Layout | undefined =>
    layoutOf(tables, id, pointerSize, depth + 1);
  const measure = (): Layout | undefined => {
    if (opcode === op.array) {
      const [item, length] = [inner(operands[1]), tables.definition(operands[2])];
      if (!item || length.opcode !== op.constant) return undefined;
      return { ...item, size: item.size * (length.operands[2] ?? 0) };
    }
    if (opcode === op.struct) {
      const packed = tables.has(type, decoration.packed);
      let [size, alignment] = [0, 1];
      for (const member of Array.from(operands.subarray(1), inner)) {
        if (!member) return undefined;
        const step = packed ? 1 : member.alignment;
        [size, alignment] = [roundUp(size, step) + member.size, Math.max(alignment, step)];
      }
      return size ? { size: roundUp(size, alignment), alignment } : undefined;
    }
    const size =
      opcode === op.pointer ? pointerSize : builtInTypes.get(builtInName(tables, type) ?? '')?.size;
    return size ? { size, alignment: size } : undefined;
  };
  if (!layouts.has(operands)) layouts.set(operands, measure());
  return layouts.get(operands);
}

/** `declared` and `qualifiers` are as the source had them, if the translator was told to keep those. */
function parameterOf(
  tables: Tables,
  [outer, id]: Uint32Array,
  pointerSize: number,
  declared = '',
  qualifiers = '',
): Parameter {
  const has = (value: number): boolean => tables.has(id, decoration.parameter, value);
  const { opcode, operands } = tables.definition(outer);
  const isPointer = opcode === op.pointer;
  const addressSpace = isPointer ? addressSpaces[operands[1] ?? -1] : 'private';
  if (!addressSpace) throw new RangeError('a kernel takes a pointer into no memory of OpenCL');
  const type = isPointer ? operands[2] : outer;
  const readOnly =
    addressSpace === 'constant' ||
    (addressSpace !== 'private' && (has(attribute.noWrite) || qualifiers.includes('const')));
  const access = opcode === op.image ? accesses[operands[8] ?? 0] : undefined;
  const common = { name: tables.name(id), addressSpace, readOnly, ...(access && { access }) };
  const spelled = normalTypeName(declared);
  if (opcode === op.pipe) return { ...common, typeName: spelled || 'pipe', resolvedType: 'pipe' };
  const told = factsOf(spelled);
  if (told.resolvedType) {
    const space = declared.endsWith('*') ? addressSpace : 'private';
    return { ...common, addressSpace: space, typeName: spelled, ...told };
  }
  const signed = builtInName(tables, type);
  if (!signed) {
    const size = layoutOf(tables, type, pointerSize)?.size;
    const typeName = spelled || tables.name(type).replace('.', ' ') || 'struct';
    return { ...common, typeName, ...(size && { size }) };
  }
  // Translators write a pointer to bytes wherever they cannot tell what it points to.
  const anything = isPointer && signed === 'char';
  const name = anything ? 'void' : has(attribute.zeroExtended) ? `u${signed}` : signed;
  const signless = /^(char|short|int|long)/.test(name) && !has(attribute.signExtended);
  return { ...common, typeName: spelled || name, ...factsOf(name), ...(signless && { signless }) };
}

export function signatureOf(
  tables: Tables,
  name: string,
  id: number | undefined,
  pointerSize: number,
): Signature {
  const { opcode, operands } = tables.definition(id);
  const parameters = tables.parameters(id);
  const types = opcode === op.function && tables.definition(operands[3]).operands.subarray(2);
  if (!types || types.join() !== parameters.map(([type]) => type).join())
    throw new RangeError(`it was altered: the kernel ${name} does not match its type`);
  const [declared, qualifiers] = ['kernel_arg_type', 'kernel_arg_type_qual'].map((kind) =>
    tables.note(`${kind}.${name}`)?.split(','),
  );
  return {
    name,
    parameters: parameters.map((parameter, index) =>
      parameterOf(tables, parameter, pointerSize, declared?.[index], qualifiers?.[index]),
    ),
  };
}
