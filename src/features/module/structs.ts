/** The structs that kernels take, from the compiler's layouts to arguments for `struct`. */
import { isDeepStrictEqual } from 'node:util';
import type { Field as ReportedField, Signature } from '../../language/signature.js';
import { struct, type FieldType, type Struct, type StructOptions } from '../../language/struct.js';

/** A field as a compiler has measured it. */
interface Field extends ReportedField {
  readonly offset: number;
  readonly size: number;
  readonly fields?: readonly Field[];
}

/** A `FieldType` in which a struct is its definition. */
export type FieldSpelling = string | StructDefinition | readonly [FieldSpelling, number];

export interface StructDefinition {
  /** An inner struct is named for its place, as in `Body_position`. */
  readonly name: string;
  readonly fields: readonly (readonly [name: string, type: FieldSpelling])[];
  readonly options: StructOptions;
  readonly described: Struct;
}

function fieldTypeOf(type: FieldSpelling): FieldType {
  if (typeof type === 'string') return type as FieldType;
  return 'described' in type ? type.described : [fieldTypeOf(type[0]), type[1]];
}

/** What stands for a `bool`, a `signed char`, an enum or a union, by its size. Any other is an array of its bytes. */
const opaqueTypes: Readonly<Record<number, string>> = { 1: 'char', 4: 'int' };

/** From the plainest on. The last ones fit any layout whose size is a multiple of an alignment. */
function optionsToTry(offsets: StructOptions['offsets']): StructOptions[] {
  const alignments = [{}, ...[2, 4, 8, 16, 32, 64, 128].map((aligned) => ({ aligned }))];
  return [{}, { packed: true }, { packed: true, offsets }].flatMap((packing) =>
    alignments.map((alignment) => ({ ...packing, ...alignment })),
  );
}

function typeOf(field: Field, name: string): FieldSpelling {
  const { type, size, fields: [item] = [] } = field;
  if (!item) return type ?? opaqueTypes[size] ?? ['uchar', size];
  return item.name === '[0]' ? [typeOf(item, name), size / item.size] : define(field, name);
}

function define(layout: Field, name: string): StructDefinition {
  const { fields: members = [], offset: start } = layout;
  const offsets = Object.fromEntries(members.map(({ name, offset }) => [name, offset - start]));
  const fields = members.map(
    (field) => [field.name, typeOf(field, `${name}_${field.name}`)] as const,
  );
  const types = Object.fromEntries(fields.map(([key, type]) => [key, fieldTypeOf(type)]));
  for (const options of optionsToTry(offsets)) {
    const described = struct(name, types, options);
    if (described.size === layout.size && isDeepStrictEqual(described.offsets, offsets))
      return { name, fields, options, described };
  }
  throw new TypeError(
    `The struct ${name} has padding that clhost cannot describe. Fill it with a field.`,
  );
}

export function structsOf(signatures: readonly Signature[]): StructDefinition[] {
  const layouts = signatures
    .flatMap(({ structs = [] }) => structs)
    .filter((layout): layout is Field => layout.size !== undefined);
  const nameOf = ({ name }: Field): string => name.replace(/^struct /, '');
  const shapeOf = ({ size, fields }: Field): string => JSON.stringify([size, fields]);
  const byName = new Map(layouts.map((layout) => [nameOf(layout), layout]));
  const twin = layouts.find((item) => shapeOf(item) !== shapeOf(byName.get(nameOf(item)) ?? item));
  if (twin) {
    const name = nameOf(twin);
    throw new TypeError(
      `'${name}' and 'struct ${name}' are different types, and a module can export only one of that name. Rename the other.`,
    );
  }
  return Array.from(byName, ([name, layout]) => define(layout, name));
}
