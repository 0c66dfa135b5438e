import type { TypeObject } from 'koffi';
import { koffi } from './koffi.js';
import { structs } from './generated/structs.js';

export type StructName = keyof typeof structs;

type Member<Type> = Type extends StructName
  ? Struct<Type>
  : Type extends `char[${string}]`
    ? string
    : Type extends 'void *'
      ? bigint | null
      : Type extends `${string}64`
        ? number | bigint
        : number;

export type Struct<Name extends StructName> = {
  [Key in keyof (typeof structs)[Name]]: Member<(typeof structs)[Name][Key]>;
};

export interface StructLayout {
  readonly size: number;
  readonly offsets: Readonly<Record<string, number>>;
}

const types = new Map<StructName, TypeObject>();

/** The types are anonymous, as koffi's names are shared with the application. */
function typeOf(name: StructName): TypeObject {
  let type = types.get(name);
  if (!type) {
    const members = Object.entries<string>(structs[name]).map(
      ([member, type]) => [member, type in structs ? typeOf(type as StructName) : type] as const,
    );
    type = koffi.struct(Object.fromEntries(members));
    types.set(name, type);
  }
  return type;
}

export function structLayout(name: StructName): StructLayout {
  const { size, members = {} } = typeOf(name);
  const offsets = Object.values(members).map(({ name, offset }) => [name, offset] as const);
  return { size, offsets: Object.fromEntries(offsets) };
}

export function encodeStruct<Name extends StructName>(name: Name, value: Struct<Name>): Uint8Array {
  const bytes = new Uint8Array(typeOf(name).size);
  koffi.encode(bytes, typeOf(name), value);
  return bytes;
}

/** Every whole struct in `bytes`. */
export function decodeStructs<Name extends StructName>(
  name: Name,
  bytes: Uint8Array,
): Struct<Name>[] {
  const type = typeOf(name);
  return Array.from(
    { length: Math.floor(bytes.length / type.size) },
    (_, index) => koffi.decode(bytes, index * type.size, type) as Struct<Name>,
  );
}
