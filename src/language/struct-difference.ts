/** Compares a described struct with what a compiler has made of the source's. */
import type { Shape } from './element.js';
import type { Field } from './signature.js';

/** `path` names the part, which starts at `offset` as described. Undefined if nothing known differs. */
export function structDifference(
  path: string,
  shape: Shape,
  compiled: Field,
  offset = 0,
): string | undefined {
  const contrast = (verb: string, device: string | number, host: string | number): string =>
    `${path} ${verb} ${device} on the device, but ${host} as described`;
  const { size = shape.size, offset: start = offset } = compiled;
  if (size !== shape.size) return contrast('has', `${size} bytes`, shape.size);
  if (start !== offset) return contrast('starts at byte', start, `at ${offset}`);
  // A union or an enum can be described by anything of its size.
  if (!compiled.type && !compiled.fields) return undefined;
  const kind = (type?: string, first?: string): string =>
    type ?? (first === '[0]' ? 'an array' : 'a struct');
  const [theirs, ours] = [
    kind(compiled.type, compiled.fields?.[0]?.name),
    kind(shape.type, shape.fields?.[0]?.[0]),
  ];
  if (theirs !== ours) return contrast('is', theirs, ours);
  const fields = compiled.fields?.filter(({ name }) => !name.startsWith('clhost_')) ?? [];
  const [names, described] = [
    fields.map(({ name }) => name),
    shape.fields?.map(([name]) => name) ?? [],
  ];
  if (names.join() !== described.join())
    return contrast('has the fields', names.join(', '), described.join(', '));
  return shape.fields
    ?.map(([name, within, inner], index) =>
      structDifference(
        `${path}${name === '[0]' ? '' : '.'}${name}`,
        inner,
        fields[index] as Field,
        offset + within,
      ),
    )
    .find(Boolean);
}

/** The path of a `long` that is not on a multiple of 8 bytes. `step` is the size of the items of arrays around it. */
export function unalignedLong(
  { name, offset = 0, size = 0, type, fields }: Field,
  step = 0,
): string | undefined {
  if (type) return type.includes('long') && (offset | step) % 8 !== 0 ? name : undefined;
  const stepOf = ({ name: key, size: item = 0 }: Field): number =>
    key === '[0]' && item < size ? item : 0;
  const inner = fields?.map((field) => unalignedLong(field, step | stepOf(field))).find(Boolean);
  return inner && `${name}${inner.startsWith('[') ? '' : '.'}${inner}`;
}
