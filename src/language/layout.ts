/** Where OpenCL C puts the parts of a value, and how each kind of part is written and read. */
import { types } from 'node:util';
import { checkCount, isRecord, mismatch } from '../base/input.js';
import type { ElementType, Scalar, ScalarName } from './element.js';
import { fromHalfBits } from '../base/half.js';
import { scalarChecker } from './value.js';

export interface Layout {
  readonly size: number;
  readonly alignment: number;
  write(view: DataView, at: number, value: unknown): void;
  read(view: DataView, at: number): unknown;
}

export interface RecordLayout extends Layout {
  readonly offsets: Readonly<Record<string, number>>;
}

const accessors = {
  char: 'Int8',
  uchar: 'Uint8',
  short: 'Int16',
  ushort: 'Uint16',
  int: 'Int32',
  uint: 'Uint32',
  long: 'BigInt64',
  ulong: 'BigUint64',
  half: 'Uint16',
  float: 'Float32',
  double: 'Float64',
} as const satisfies Record<ScalarName, string>;

function scalarLayout(scalar: Scalar, subject: string): Layout {
  const size = scalar.array.BYTES_PER_ELEMENT;
  const check = scalarChecker(scalar, subject);
  const [get, set] = [`get${accessors[scalar.name]}`, `set${accessors[scalar.name]}`] as const;
  const read: Layout['read'] = (view, at) => view[get](at, true);
  return {
    size,
    alignment: size,
    write: (view, at, value) => view[set](at, check(value) as never, true),
    read: scalar.name === 'half' ? (view, at) => fromHalfBits(view.getUint16(at, true)) : read,
  };
}

export function arrayLayout(item: Layout, length: number, subject: string): Layout {
  return {
    size: item.size * length,
    alignment: item.alignment,
    write(view, at, value) {
      if (!(Array.isArray(value) || types.isTypedArray(value)) || value.length !== length) {
        throw mismatch(subject, `an array of ${length}`, value);
      }
      for (let index = 0; index < length; index++) {
        item.write(view, at + index * item.size, value[index]);
      }
    },
    read(view, at) {
      const items = [];
      for (let index = 0; index < length; index++) {
        items.push(item.read(view, at + index * item.size));
      }
      return items;
    },
  };
}

/** A vector is aligned to its whole size, which for three lanes is that of four. */
export function builtInLayout({ scalar, lanes, size }: ElementType, subject: string): Layout {
  const lane = scalarLayout(scalar as Scalar, subject);
  return lanes === 1 ? lane : { ...arrayLayout(lane, lanes, subject), size, alignment: size };
}

const roundUp = (value: number, step: number): number => Math.ceil(value / step) * step;

export function recordLayout(
  name: string,
  members: readonly (readonly [key: string, layout: Layout])[],
  packed: boolean,
  leastAlignment: number,
  offsets: Readonly<Record<string, unknown>>,
): RecordLayout {
  let [end, alignment] = [0, leastAlignment];
  const placed = members.map(([key, layout]) => {
    const step = packed ? 1 : layout.alignment;
    const first = roundUp(end, step);
    const offset = Object.hasOwn(offsets, key)
      ? checkCount(offsets[key], `struct: the offset of ${name}.${key}`)
      : first;
    if (offset < first || offset % step !== 0) {
      throw new RangeError(
        `struct: the offset of ${name}.${key} must be a multiple of ${step} from ${first} up, but is ${offset}.`,
      );
    }
    end = offset + layout.size;
    alignment = Math.max(alignment, step);
    return { key, layout, offset };
  });
  return {
    size: roundUp(end, alignment),
    alignment,
    offsets: Object.freeze(Object.fromEntries(placed.map(({ key, offset }) => [key, offset]))),
    write(view, at, value) {
      if (!isRecord(value)) {
        throw mismatch(name, `an object with ${placed.map(({ key }) => key).join(', ')}`, value);
      }
      for (const { key, layout, offset } of placed) {
        layout.write(view, at + offset, (value as Record<string, unknown>)[key]);
      }
    },
    read(view, at) {
      const value: Record<string, unknown> = {};
      for (const { key, layout, offset } of placed) value[key] = layout.read(view, at + offset);
      return value;
    },
  };
}
