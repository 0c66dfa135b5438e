/** A box inside a grid whose rows and slices follow each other with no gaps. */
import { clock } from '../../../ffi/internal.js';
import { checkCount, mismatch } from '../../base/input.js';
import type { Span } from '../queue/spoiled-bytes.js';
import type { Memory, MemoryAccess } from './memory.js';

export type Triple = readonly [number, number, number];

export interface Region {
  /** The bytes of one cell. */
  readonly unit: number;
  readonly shape: Triple;
  readonly origin: Triple;
  readonly size: Triple;
}

/** Options, not yet checked. */
export type Given = Readonly<Partial<Record<string, unknown>>>;

const axes = <Item>(make: (axis: 0 | 1 | 2) => Item): [Item, Item, Item] => [
  make(0),
  make(1),
  make(2),
];

export const volume = ([x, y, z]: Triple): number => x * y * z;
export const bytesIn = ({ size, unit }: Region): number => volume(size) * unit;
export const padded = (counts: readonly number[]): Triple => axes((axis) => counts[axis] ?? 1);

/** One whole number for each dimension; with no `dimensions`, for up to three. */
export function checkCounts(value: unknown, subject: string, dimensions?: number): number[] {
  const items: unknown = typeof value === 'number' ? [value] : value;
  const length = Array.isArray(items) ? items.length : 0;
  if (length < 1 || length > 3 || length !== (dimensions ?? length)) {
    throw mismatch(subject, `an array of ${dimensions ?? 'up to 3'}`, value);
  }
  return [...(items as unknown[])].map((item) => checkCount(item, subject));
}

export interface Grid {
  readonly unit: number;
  /** Of one to three dimensions. */
  readonly shape: readonly number[];
  /** What messages call it. */
  readonly noun: string;
}

/** The part of `grid` from the option `originKey` on: of `size`, or else all that is left. */
export function regionOf(
  caller: string,
  grid: Grid,
  [originKey, givenOrigin]: readonly [string, unknown],
  givenSize: readonly number[] | undefined,
): Region {
  const dimensions = grid.shape.length;
  const start =
    givenOrigin === undefined
      ? []
      : checkCounts(givenOrigin, `${caller}: '${originKey}'`, dimensions);
  const shape = padded(grid.shape);
  const origin = axes((axis) => start[axis] ?? 0);
  const size = givenSize
    ? padded(givenSize)
    : axes((axis) => Math.max(0, shape[axis] - origin[axis]));
  if (!axes((axis) => origin[axis] + size[axis] > shape[axis]).includes(true)) {
    return { unit: grid.unit, shape, origin, size };
  }
  const box = (givenSize ?? size.slice(0, dimensions)).join(' x ');
  throw new RangeError(
    `${caller}: ${box} from [${origin.slice(0, dimensions).join(', ')}] runs past the edge of ` +
      `${grid.noun}, which is ${grid.shape.join(' x ')}.`,
  );
}

/** The region that the options `origin` and `size` name. */
export function chosenRegion(
  caller: string,
  grid: Grid,
  { origin, size }: Given,
  defaultSize?: readonly number[],
): Region {
  const counts =
    size === undefined ? defaultSize : checkCounts(size, `${caller}: 'size'`, grid.shape.length);
  return regionOf(caller, grid, ['origin', origin], counts);
}

/** The same box in flat memory of `bytes`, placed by options such as `hostShape` and `hostOrigin`. */
export function counterpart(
  caller: string,
  side: 'host' | 'target',
  options: Given,
  { unit, size }: Region,
  bytes: number,
  defaultShape: readonly number[] = size,
): Region {
  const [shapeKey, originKey] = [`${side}Shape`, `${side}Origin`];
  const [given, origin] = [options[shapeKey], options[originKey]];
  if (given === undefined && origin !== undefined && defaultShape === size) {
    throw new TypeError(`${caller}: '${originKey}' needs '${shapeKey}' too.`);
  }
  const shape = given === undefined ? defaultShape : checkCounts(given, `${caller}: '${shapeKey}'`);
  const grid = flatGrid(caller, side === 'host' ? 'the array' : 'the target', shape, unit, bytes);
  return regionOf(caller, grid, [originKey, origin], size);
}

/** Flat memory of `bytes`, taken as a grid. */
export function flatGrid(
  caller: string,
  noun: string,
  shape: readonly number[],
  unit: number,
  bytes: number,
): Grid {
  if (volume(padded(shape)) * unit <= bytes) return { unit, shape, noun };
  const wanted = shape.join(' x ').replace(/( x 1)+$/, '');
  throw new RangeError(
    `${caller}: ${noun} has room for ${Math.floor(bytes / unit)} items of ${unit} bytes, not for ${wanted}.`,
  );
}

/** In bytes, from one row to the next and from one slice to the next. */
export function pitchesOf({ unit, shape }: Region): [row: number, slice: number] {
  return [unit * shape[0], unit * shape[0] * shape[1]];
}

function offsetOf(region: Region, [x, y, z]: Triple): number {
  const [row, slice] = pitchesOf(region);
  return x * region.unit + y * row + z * slice;
}

/** Its first byte, and the bytes from there to its last. */
export function spanOf(region: Region): [offset: number, length: number] {
  if (volume(region.size) === 0) return [0, 0];
  const last = axes((axis) => region.size[axis] - 1);
  return [offsetOf(region, region.origin), offsetOf(region, last) + region.unit];
}

/** The same box with nothing around it. */
export function packedLike({ unit, size }: Region): Region {
  return { unit, shape: size, origin: [0, 0, 0], size };
}

/** `count` rows, slices or cells of it, from the `first` along `axis`. */
export function bandOf(region: Region, axis: number, first: number, count: number): Region {
  const origin = axes((each) => region.origin[each] + (each === axis ? first : 0));
  return { ...region, origin, size: axes((each) => (each === axis ? count : region.size[each])) };
}

export const hasGaps = (region: Region): boolean => spanOf(region)[1] > bytesIn(region);

/** How far a row is from the region's first byte. Rows are counted through all slices. */
function startOfRow(region: Region, row: number): number {
  const { unit, shape, size } = region;
  return ((row % size[1]) + Math.floor(row / size[1]) * shape[1]) * shape[0] * unit;
}

function* rowsOf(region: Region, first: number): Iterable<Span> {
  const [cells, rows, slices] = region.size;
  for (let row = 0; row < rows * slices; row++) {
    const start = first + startOfRow(region, row);
    yield { start, end: start + cells * region.unit };
  }
}

/** Commands are ordered by the whole span, but a failure spoils only the rows. */
export function accessOf(memory: Memory, kind: MemoryAccess['kind'], region: Region): MemoryAccess {
  const [offset, length] = spanOf(region);
  if (length === bytesIn(region)) return memory.access(kind, offset, length);
  const start = memory.origin + offset;
  return { memory, kind, start, end: start + length, rows: () => rowsOf(region, start) };
}

/**
 * Copies a region's rows between its `span` and an array that has them `packed`, from row `first` on,
 * until `deadline`. Returns how many rows that was.
 */
export function copyRows(
  direction: 'pack' | 'unpack',
  packed: Uint8Array,
  span: Uint8Array,
  region: Region,
  first = 0,
  deadline = Infinity,
): number {
  const [cells, rows, slices] = region.size;
  const width = cells * region.unit;
  const packing = direction === 'pack';
  const [target, source] = packing ? [packed, span] : [span, packed];
  const rowsBetweenLooks = Math.ceil(16_384 / width);
  let row = first;
  while (row < rows * slices) {
    const spread = startOfRow(region, row);
    const to = packing ? row * width : spread;
    const from = packing ? spread : row * width;
    // Making a view costs as much as copying some dozens of bytes.
    if (width > 48) target.set(source.subarray(from, from + width), to);
    else for (let at = 0; at < width; at++) target[to + at] = source[from + at] as number;
    if (++row % rowsBetweenLooks === 0 && clock.now() > deadline) break;
  }
  return row - first;
}
