/** What a kernel takes, as plain data. */
import type { Access, Proof } from './bounds/index.js';
import { builtInTypes } from './element.js';
import { Source } from './reader/tokens.js';

/** `private` is a value; the others are pointers. */
export type AddressSpace = 'private' | 'global' | 'constant' | 'local';

/** How a kernel uses an image. */
export type ImageAccess = 'read_only' | 'write_only' | 'read_write';

export type ImageKind = '1d' | '2d' | '3d' | '1d-array' | '2d-array' | '1d-buffer';

export interface Parameter {
  readonly name: string;
  readonly addressSpace: AddressSpace;
  /** As declared, without a pointer's `*`. Empty where a binary does not tell. */
  readonly typeName: string;
  /** Whether the kernel only reads through the pointer. */
  readonly readOnly: boolean;
  /** What the type comes to, through any typedefs: `'float4'`, `'image'`... None for a struct. */
  readonly resolvedType?: string;
  /** The type's `sizeof`, if known. */
  readonly size?: number;
  /** SPIR-V has no sign for this integer type, so its unsigned twin will do as well. */
  readonly signless?: boolean;
  /** The access qualifier of an image or a pipe, if known. */
  readonly access?: ImageAccess;
  /** What a pipe's `typeName` comes to, through any typedefs. None for a struct. `size` is its size. */
  readonly packetType?: string;
  /** Whether the host may be at the pipe's other end, if the driver tells. */
  readonly hostAccessible?: boolean;
  /** A pipe's attributes, each with the text of its arguments: `{ blocking: '', depth: '8' }`. */
  readonly attributes?: Readonly<Record<string, string>>;
}

/** A struct, or a part of one. An array has one field, `[0]`. A union has neither `type` nor `fields`. */
export interface Field {
  readonly name: string;
  /** In bytes, from the start of the outermost struct. Like `size`, it is there if a compiler was asked. */
  readonly offset?: number;
  readonly size?: number;
  /** A scalar or a vector type. A pointer counts as `ulong`. */
  readonly type?: string;
  readonly fields?: readonly Field[];
}

/** `group` is any function that a work-group or a sub-group calls together, other than a barrier. */
export type Feature =
  'local' | 'barrier' | 'group' | 'atomic' | 'pipe' | 'channel' | 'printf' | 'enqueue' | 'assert';

/**
 * What a kernel's source shows of it, through every function that it calls. The lists may have too
 * much, never too little. They are stored with binaries, so a field that is added must be optional.
 */
export interface KernelFacts {
  /** The work-item functions that it can reach, such as `get_global_id`, sorted. */
  readonly workItem: readonly string[];
  readonly uses: readonly Feature[];
  /** An upper bound of the private arrays of one work-item. None if a length is not known. */
  readonly privateBytes?: number;
  /** The channels that it can reach, by name. None if it has no channel, or they are not known. */
  readonly channels?: readonly string[];
  /** Whether it is sure to store no pointer as data, and to get none from data. */
  readonly keepsToArguments?: boolean;
  /** The accesses through its parameters that it is sure to make. Unlike the others, this list may have too little. @internal */
  readonly accesses?: readonly Access[];
}

/** A place at which a twin checks an access. */
export interface Site {
  readonly file: string;
  readonly line: number;
  readonly isWrite: boolean;
  readonly space: string;
  /** If a fault there tells an index, rather than an offset in bytes: in how many bits. */
  readonly indexBits?: number;
  /** That of the array which it indexes. */
  readonly length?: number;
}

/** A call of `printf`. A text stands for a string argument, and a type's name for a value in the buffer. */
export interface Format {
  readonly text: string;
  readonly args: readonly ({ readonly text: string } | { readonly type: string })[];
}

/**
 * A second kernel, which does the same with clhost's checks and its own `printf`.
 * Behind the user's parameters it takes the record, and if it guards, a `ulong2` for each pointer:
 * the size of its memory, and the bytes to skip before it.
 */
export interface Twin {
  /** By number. None unless the binary has a twin that guards. */
  readonly sites?: Readonly<Record<number, Site>>;
  /** By number. None if it prints nothing. */
  readonly formats?: Readonly<Record<number, Format>>;
  /** Whether one that guards can be built as a program of its own, given the source and a compiler. */
  readonly isSeparable?: boolean;
}

/** The launches that a twin is good for. */
export interface Coverage {
  /** The claims of the kernel's proof that they may leave unfulfilled. None if that is any. */
  readonly doubts?: readonly number[];
  /** The one size of work-group that they have, if the compiler must know it to leave enough registers. */
  readonly local?: readonly number[];
  /** Whether each of their buffers has under 2 GiB, and starts where the device allows a sub-buffer. */
  readonly isSimple?: boolean;
}

/** Asks for a program that has nothing but one kernel's twin. */
export interface TwinOrder extends Coverage {
  readonly kernel: string;
  /** The proof that `doubts` refers to. Another version of clhost may have made it. */
  readonly proof?: Proof;
}

/** What the name of a twin starts with. The kernel's own name follows. */
export const twinPrefix = 'clhost_twin_';

export interface Signature {
  readonly name: string;
  readonly parameters: readonly Parameter[];
  /** None if the source is not known, or calls a function that it does not define. */
  readonly facts?: KernelFacts;
  /** Whether it was compiled so that a part of its range can be told the size of the whole. */
  readonly knowsWholeSize?: boolean;
  /** The structs that it takes, as the compiler lays them out. Each has a parameter's `typeName`. */
  readonly structs?: readonly Field[];
  /** True if no launch can leave its memory, or else why one can. None if it was built without guards. */
  readonly guarded?: true | string;
  /** @internal */
  readonly twin?: Twin;
  /** If a launch fulfils this, it stays inside its memory. @internal */
  readonly proof?: Proof;
}

export interface TypeFacts {
  readonly resolvedType?: string;
  readonly size?: number;
}

/** The hidden last parameter of a kernel that asserts. Stored binaries have this name, and its record's layout. */
export const recordParameter = 'clhost_assert_record_v1';

/** Those that the caller passes. They are the same array if the kernel does not assert. */
export function withoutRecord(parameters: readonly Parameter[]): readonly Parameter[] {
  return parameters.at(-1)?.name === recordParameter ? parameters.slice(0, -1) : parameters;
}

/** Drivers differ in how they spell the same built-in type. */
export function normalTypeName(text: string): string {
  return text
    .replace(/\*\s*$/, '')
    .replace(/\b(const|volatile|restrict|(__)?(read_only|write_only|read_write))\b/g, '')
    .replace(/\s+/g, ' ')
    .trim()
    .replace(/^unsigned$/, 'uint')
    .replace(/^unsigned /, 'u')
    .replace(/^signed /, '')
    .replace(/ ?__attribute__\(\(ext_vector_type\((\d+)\)\)\)$/, '$1');
}

/** What a type's name alone says of it. */
export function factsOf(typeName: string): TypeFacts {
  const builtIn = builtInTypes.get(typeName);
  if (builtIn) return { resolvedType: typeName, size: builtIn.size };
  // What a pointer to an array points to, such as `__global float[4]`.
  const [, item = '', lengths = ''] = /^(?:__\w+ )?(\w+) ?((?:\[\d+])+)$/.exec(typeName) ?? [];
  const itemSize = builtInTypes.get(item)?.size;
  if (itemSize) {
    return {
      resolvedType: item,
      size: lengths.match(/\d+/g)?.reduce((size, n) => size * Number(n), itemSize),
    };
  }
  if (/^image\dd(_array|_buffer|_msaa|_depth)*_t$/.test(typeName)) return { resolvedType: 'image' };
  const other = /^(void$|sampler(?=_t$)|queue(?=_t$))/.exec(typeName)?.[0];
  return other ? { resolvedType: other } : {};
}

export function factsOfPipe({ resolvedType, size }: TypeFacts): Partial<Parameter> {
  return {
    resolvedType: 'pipe',
    ...(resolvedType && { packetType: resolvedType }),
    ...(size && { size }),
  };
}

/** None for a typedef's name, and for the types that only extensions or buffers can make. */
export function imageKindOf({ typeName }: Pick<Parameter, 'typeName'>): ImageKind | undefined {
  const kind = /^image([123]d(?:_array|_buffer)?)(?:_depth)?_t$/.exec(typeName)?.[1];
  return kind?.replace('_', '-') as ImageKind | undefined;
}

/** Whether a parameter that someone declares can have the type that is known of it. */
export function fitsType(given: Parameter, known: Parameter): boolean {
  if (known.resolvedType === 'pipe')
    return given.resolvedType === 'pipe' && (known.access ?? given.access) === given.access;
  if (known.resolvedType !== 'image' && known.resolvedType !== 'sampler') {
    return (known.resolvedType ?? given.resolvedType) === given.resolvedType;
  }
  return given.typeName === known.typeName && (known.access ?? given.access) === given.access;
}

export function declarationOf(parameter: Parameter): string {
  const { addressSpace, readOnly, typeName, name, access = '' } = parameter;
  if (!typeName) return addressSpace === 'private' ? 'a value' : `a ${addressSpace} pointer`;
  const pipe = parameter.resolvedType === 'pipe' && typeName !== 'pipe' ? 'pipe ' : '';
  if (addressSpace === 'private') return `${access} ${pipe}${typeName} ${name}`.trim();
  const qualifier = readOnly && addressSpace === 'global' ? 'const ' : '';
  return `${addressSpace} ${qualifier}${typeName} *${name}`;
}

/** How messages name a parameter: "saxpy: parameter 1 (float a)". */
export function subjectOf(kernelName: string, parameter: Parameter, index: number): string {
  return `${kernelName}: parameter ${index + 1} (${declarationOf(parameter)})`;
}

/** Reads one parameter as it is written in OpenCL C; undefined if it is not that. */
export function parseDeclaration(text: string): Parameter | undefined {
  const words =
    text.length > 1000 ? [] : Array.from(new Source(text).tokens(), (token) => token.text);
  const star = words.indexOf('*');
  const spaceOf = (word: string): string | undefined =>
    /^(?:__)?(global|constant|local|private)$/.exec(word)?.[1];
  const addressSpace = (words.map(spaceOf).find(Boolean) ?? 'private') as AddressSpace;
  const accessOf = (word: string): string | undefined =>
    /^(?:__)?(read_only|write_only|read_write)$/.exec(word)?.[1];
  const rest = words.filter(
    (word) => !spaceOf(word) && !accessOf(word) && !/^(const|volatile|restrict|pipe)$/.test(word),
  );
  const [, type, pointer, name = ''] =
    /^((?:struct |union |enum |(?:un)?signed (?=(?:char|short|int|long)\d*\b))?[a-z_]\w*)( \*)?(?: ([a-z_]\w*))?$/i.exec(
      rest.join(' '),
    ) ?? [];
  if (!type || !pointer !== (addressSpace === 'private')) return undefined;
  const typeName = normalTypeName(type);
  const readOnly =
    addressSpace === 'constant' || (star >= 0 && words.slice(0, star).includes('const'));
  const parameter = { name, addressSpace, typeName, readOnly, ...factsOf(typeName) };
  const access = words.map(accessOf).find(Boolean) as ImageAccess | undefined;
  if (words.includes('pipe')) {
    const pipe = { name, addressSpace, typeName, readOnly, ...factsOfPipe(factsOf(typeName)) };
    return pointer ? undefined : { ...pipe, access: access ?? 'read_only' };
  }
  if (parameter.resolvedType === 'image') return { ...parameter, access: access ?? 'read_only' };
  return access ? undefined : parameter;
}
