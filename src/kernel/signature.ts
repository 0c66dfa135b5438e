/** What a kernel takes, as plain data. */
import { builtInTypes } from '../memory/element.js';

/** `private` is a value; the others are pointers. */
export type AddressSpace = 'private' | 'global' | 'constant' | 'local';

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
}

export interface Signature {
  readonly name: string;
  readonly parameters: readonly Parameter[];
}

export type TypeFacts = Pick<Parameter, 'resolvedType' | 'size'>;

/** Drivers differ in how they spell the same built-in type. */
export function normalTypeName(text: string): string {
  return text
    .replace(/\*\s*$/, '')
    .replace(/\b(const|volatile|restrict)\b/g, '')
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
  const other = /^(void$|image(?=\dd\w*_t$)|sampler(?=_t$)|queue(?=_t$))/.exec(typeName)?.[0];
  return other ? { resolvedType: other } : {};
}

export function declarationOf({ addressSpace, readOnly, typeName, name }: Parameter): string {
  if (!typeName) return addressSpace === 'private' ? 'a value' : `a ${addressSpace} pointer`;
  if (addressSpace === 'private') return `${typeName} ${name}`.trim();
  const qualifier = readOnly && addressSpace === 'global' ? 'const ' : '';
  return `${addressSpace} ${qualifier}${typeName} *${name}`;
}

/** Reads one parameter as it is written in OpenCL C; undefined if it is not that. */
export function parseDeclaration(text: string): Parameter | undefined {
  const words: string[] = text.length > 1000 ? [] : (text.match(/\w+|\S/g) ?? []);
  const star = words.indexOf('*');
  const spaceOf = (word: string): string | undefined =>
    /^(?:__)?(global|constant|local|private)$/.exec(word)?.[1];
  const addressSpace = (words.map(spaceOf).find(Boolean) ?? 'private') as AddressSpace;
  const rest = words.filter((word) => !spaceOf(word) && !/^(const|volatile|restrict)$/.test(word));
  const [, type, pointer, name = ''] =
    /^((?:struct |union |enum |(?:un)?signed (?=(?:char|short|int|long)\d*\b))?[a-z_]\w*)( \*)?(?: ([a-z_]\w*))?$/i.exec(
      rest.join(' '),
    ) ?? [];
  if (!type || !pointer !== (addressSpace === 'private')) return undefined;
  const typeName = normalTypeName(type);
  const readOnly =
    addressSpace === 'constant' || (star >= 0 && words.slice(0, star).includes('const'));
  return { name, addressSpace, typeName, readOnly, ...factsOf(typeName) };
}
