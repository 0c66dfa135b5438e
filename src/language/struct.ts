/** Structs, described once for the host and for the device. */
import { createHash } from 'node:crypto';
import {
  checkBoolean,
  checkOptions,
  describe,
  description,
  isCount,
  isRecord,
  mismatch,
} from '../base/input.js';
import { showAs } from '../base/internal.js';
import {
  builtInTypes,
  elementType,
  structTypes,
  type ElementType,
  type ScalarName,
  type Shape,
  type TypedArray,
  type TypeName,
} from './element.js';
import { bytesOf, checkTransferSize } from '../base/host-array.js';
import { arrayLayout, builtInLayout, recordLayout, type Layout } from './layout.js';

/** An OpenCL type, a pointer such as `'float*'`, another struct, or an array as `[type, length]`. */
export type FieldType = TypeName | `${string}*` | Struct | readonly [FieldType, number];

export type Fields = Readonly<Record<string, FieldType>>;

export interface StructOptions {
  /** Leaves no room between the fields, as `__attribute__((packed))` does. */
  readonly packed?: boolean;
  /** A power of two that the struct's alignment is at least, as with `__attribute__((aligned))`. */
  readonly aligned?: number;
  /** Where some fields start, in bytes, if that is later than it would be: as `aligned` on a field does. */
  readonly offsets?: Readonly<Record<string, number>>;
}

interface Tuples<Lane> {
  '': Lane;
  2: [Lane, Lane];
  3: [Lane, Lane, Lane];
  4: [Lane, Lane, Lane, Lane];
  8: Lane[];
  16: Lane[];
}

type Wide = 'long' | 'ulong';
type Lanes<Type, Scalar extends string, Lane> = {
  [Count in keyof Tuples<Lane>]: Type extends `${Scalar}${Count}` ? Tuples<Lane>[Count] : never;
}[keyof Tuples<Lane>];

type Output<Type> = FieldType extends Type
  ? unknown
  : Type extends Struct<infer Inner>
    ? { -readonly [Key in keyof Inner]: Output<Inner[Key]> }
    : Type extends readonly [infer Item, number]
      ? Output<Item>[]
      : Type extends `${string}*`
        ? bigint
        : Lanes<Type, Wide, bigint> | Lanes<Type, Exclude<ScalarName, Wide>, number>;

/** Looser than what comes out: read-only and typed arrays will do, and a number for a `long`. */
type Input<Value> = Value extends bigint
  ? bigint | number
  : Value extends readonly (infer Item)[]
    ? readonly Input<Item>[] | (Item extends number | bigint ? TypedArray : never)
    : Value extends object
      ? { readonly [Key in keyof Value]: Input<Value[Key]> }
      : Value;

/** The object that stands for a struct: `type Particle = StructValue<typeof Particle>`. */
export type StructValue<Described extends Struct> = Output<Described>;

/** Marks text that the compiler may skip when it looks for kernels in a literal source. */
export declare const declaresOnlyTypes: unique symbol;

/** A struct's layout. It serves as the element type of a buffer or of local memory. */
export interface Struct<Members extends Fields = Fields> {
  readonly name: string;
  readonly fields: Members;
  /** Its `sizeof`. */
  readonly size: number;
  readonly alignment: number;
  /** Where each field starts, in bytes. */
  readonly offsets: { readonly [Key in keyof Members]: number };
  /** Its typedef in OpenCL C, after those of the structs in it. A source may hold it repeatedly. */
  readonly declaration: string & { readonly [declaresOnlyTypes]?: true };
  /** The bytes of one struct or of several. `context.upload` makes a buffer of this struct from them. */
  encode(values: Given<Members> | readonly Given<Members>[]): Uint8Array<ArrayBuffer>;
  /** The structs in some bytes, such as those that reading a buffer gives. */
  decode(bytes: ArrayBufferView): { -readonly [Key in keyof Members]: Output<Members[Key]> }[];
}

type Given<Members> = { readonly [Key in keyof Members]: Input<Output<Members[Key]>> };

/** A type as the host and the compiler each need it. */
interface Part {
  readonly layout: Layout;
  /** What stands before and after a field's name. */
  readonly spelling: readonly [string, string];
  /** What must be declared ahead of it. */
  readonly needs: readonly string[];
  readonly shape: Shape;
}

const parts = new WeakMap<object, Part>();
const identifier = /^(?!__proto__$)[A-Za-z_]\w*$/;
const maxDepth = 32;
const enableHalf = '#pragma OPENCL EXTENSION cl_khr_fp16 : enable\n';

export function isStruct(value: unknown): value is Struct {
  return parts.has(value as object);
}

function checkName(name: unknown, what: string): string {
  if (typeof name === 'string' && identifier.test(name) && !builtInTypes.has(name)) return name;
  throw mismatch(what, 'a name that OpenCL C allows', name);
}

function partOf(type: unknown, subject: string, depth = 0): Part {
  const nested = parts.get(type as object);
  if (nested) return nested;
  const builtIn = builtInTypes.get(type as string);
  if (builtIn) {
    const needs = builtIn.scalar?.name === 'half' ? [enableHalf] : [];
    const shape = { size: builtIn.size, type: builtIn.name };
    return {
      layout: builtInLayout(builtIn, subject),
      spelling: [`${builtIn.name} `, ''],
      needs,
      shape,
    };
  }
  const target = typeof type === 'string' && /^([A-Za-z_]\w*) ?\*$/.exec(type)?.[1];
  if (target) {
    const tag = builtInTypes.has(target) || target === 'void' ? '' : 'struct ';
    const layout = builtInLayout(elementType('ulong', subject), subject);
    return {
      layout,
      spelling: [`__global ${tag}${target} *`, ''],
      needs: [],
      shape: { size: 8, type: 'ulong' },
    };
  }
  const [itemType, length, ...rest] = Array.isArray(type) ? (type as unknown[]) : [];
  if (!isCount(length) || length === 0 || rest.length > 0 || depth === maxDepth) {
    const needs = "a type such as 'float3', 'float*', a struct, or [type, length from 1 up]";
    throw mismatch(`struct: ${subject}`, needs, type);
  }
  const { layout, spelling, needs, shape } = partOf(itemType, subject, depth + 1);
  return {
    layout: arrayLayout(layout, length, subject),
    spelling: [spelling[0], `[${length}]${spelling[1]}`],
    shape: { size: layout.size * length, fields: [['[0]', 0, shape]] },
    needs,
  };
}

/** The guard is named for the text, so two different structs of one name still clash. */
function typedef(name: string, attributes: string, members: readonly [string, Part][]): string {
  const lines = members.map(([key, { spelling }]) => `  ${spelling.join(key)};\n`).join('');
  const text = `typedef struct ${attributes}${name} {\n${lines}} ${name};`;
  const guard = `CLHOST_${name}_${createHash('sha256').update(text).digest('hex').slice(0, 8)}`;
  return `#ifndef ${guard}\n#define ${guard}\n${text}\n#endif\n`;
}

/** With a field of bytes in each gap. */
function padded(members: readonly [string, Part][], offsets: Struct['offsets']): [string, Part][] {
  let end = 0;
  return members.flatMap(([key, part]): [string, Part][] => {
    const gap = (offsets[key] as number) - end;
    end += gap + part.layout.size;
    return gap
      ? [
          [`clhost_before_${key}`, partOf(['uchar', gap], key)],
          [key, part],
        ]
      : [[key, part]];
  });
}

function checkAlignment(value: unknown = 1): number {
  if (isCount(value) && value <= 128 && Number.isInteger(Math.log2(value))) return value;
  const Kind = typeof value === 'number' ? RangeError : TypeError;
  throw new Kind(`struct: 'aligned' must be 1, 2, 4... or 128, but got ${describe(value)}.`);
}

function encode(layout: Layout, values: readonly unknown[], subject: string): Uint8Array {
  const view = new DataView(
    new ArrayBuffer(checkTransferSize(values.length * layout.size, subject)),
  );
  let index = 0;
  try {
    for (; index < values.length; index++) layout.write(view, index * layout.size, values[index]);
  } catch (error) {
    if (!(error instanceof TypeError || error instanceof RangeError)) throw error;
    const Kind = error instanceof TypeError ? TypeError : RangeError;
    throw new Kind(`${subject}${values.length > 1 ? `, item ${index}` : ''}: ${error.message}`);
  }
  return new Uint8Array(view.buffer);
}

function decode(layout: Layout, data: unknown, subject: string): unknown[] {
  if (!ArrayBuffer.isView(data)) throw mismatch(subject, 'a typed array or a DataView', data);
  const { buffer, byteOffset, length } = bytesOf(data, subject);
  if (length % layout.size !== 0) {
    throw new RangeError(`${subject} needs a multiple of ${layout.size} bytes, but got ${length}.`);
  }
  const view = new DataView(buffer, byteOffset, length);
  return Array.from({ length: length / layout.size }, (_, at) =>
    layout.read(view, at * layout.size),
  );
}

/**
 * Describes a struct, laid out as OpenCL C lays it out:
 * `struct('Particle', { position: 'float3', neighbours: ['int', 4] })`.
 */
export function struct<const Members extends Fields>(
  name: string,
  fields: Members,
  options?: StructOptions,
): Struct<Members> {
  checkName(name, 'struct');
  const checked = checkOptions(options, ['packed', 'aligned', 'offsets'], 'struct');
  const packed = checkBoolean(checked.packed, "struct: 'packed'") ?? false;
  const aligned = checkAlignment(checked.aligned);
  const entries = isRecord(fields) ? Object.entries(fields) : [];
  if (entries.length === 0) throw mismatch(`struct: ${name}`, 'one field or more', fields);
  const members = entries.map(([key, type]): [string, Part] => [
    checkName(key, `struct: a field of ${name}`),
    partOf(type, `${name}.${key}`),
  ]);
  const layouts = members.map(([key, { layout }]) => [key, layout] as const);
  const placed = checkOptions(checked.offsets, Object.keys(fields), "struct: 'offsets'");
  const layout = recordLayout(name, layouts, packed, aligned, placed);
  const { size, alignment, offsets } = layout;
  if (!isCount(size)) throw new RangeError(`struct: ${name} is too large. Shorten its arrays.`);
  const attributes =
    (packed ? '__attribute__((packed)) ' : '') +
    (aligned > 1 ? `__attribute__((aligned(${aligned}))) ` : '');
  const inner = new Set(members.flatMap(([, part]) => part.needs));
  const needs = [
    ...inner,
    typedef(name, attributes, checked.offsets ? padded(members, offsets) : members),
  ];
  const shape = {
    size,
    fields: members.map(([key, part]) => [key, offsets[key] as number, part.shape] as const),
  };
  const type: ElementType = {
    shape,
    name,
    scalar: undefined,
    lanes: 1,
    size,
    encode: (value, subject) => encode(layout, [value], subject),
  };
  const described = {
    name,
    fields: Object.freeze(Object.fromEntries(entries)),
    size,
    alignment,
    offsets,
    declaration: needs.join(''),
    encode(values: unknown): Uint8Array {
      const bytes = encode(layout, Array.isArray(values) ? values : [values], `${name}.encode`);
      structTypes.set(bytes, type);
      return bytes;
    },
    decode: (bytes: unknown) => decode(layout, bytes, `${name}.decode`),
    [description]: `the struct ${name}`,
  };
  showAs(described, 'Struct', ['name', 'size', 'offsets']);
  structTypes.set(described, type);
  parts.set(described, { layout, spelling: [`${name} `, ''], needs, shape });
  return Object.freeze(described) as unknown as Struct<Members>;
}
