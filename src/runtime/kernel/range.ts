/** The work sizes of a launch, checked against the kernel and its device. */
import { checkCount, describe, isCount } from '../../base/input.js';
import type { DeviceBuffer } from '../memory/buffer.js';
import type { CommandOptions } from '../queue/queue.js';
import { maxGroupsOnCpu } from '../../base/quirks.js';
import { bestGroup, divides, partsOf, product, type Part, type ShapeLimits } from './shape.js';

/** One number for each of up to three dimensions. */
export type Extent = number | readonly number[];

export interface Range extends CommandOptions {
  /** How many work-items run. Zero in any dimension makes the launch a no-op. */
  readonly global: Extent;
  /** The size of a work-group. By default the one that the kernel requires, or clhost's choice. */
  readonly local?: Extent;
  /** The first global id. */
  readonly offset?: Extent;
  /** The shared buffers that the kernel reaches through stored pointers. They count as written. */
  readonly indirect?: DeviceBuffer | readonly DeviceBuffer[];
}

/** A range for a kernel that skips the work-items past the end of its data. */
export interface CoveringRange extends Omit<Range, 'global'> {
  /** At least this many work-items run: each dimension is rounded up to whole work-groups. */
  readonly cover: Extent;
}

export const rangeOptions = [
  'global',
  'cover',
  'local',
  'offset',
  'indirect',
  'queue',
  'after',
] as const;

/** The whole range of a launch, with the `local` of its main part. */
export interface WorkSizes extends Part {
  /** What the driver is given. None if the range is empty. */
  readonly parts: readonly Part[];
}

export interface WorkLimits extends ShapeLimits {
  readonly name: string;
  /** From `reqd_work_group_size`. */
  readonly requiredLocal: readonly number[] | undefined;
  /** Whether the last work-group of a dimension may be smaller than the others. */
  readonly nonUniform: boolean;
  /** The most work-items in a group whose private arrays do not crash the driver. */
  readonly crashLimit: number;
}

const show = (sizes: readonly number[]): string => sizes.join(' x ');

export function extent(value: unknown, kernel: string, key: string, dimensions?: number): number[] {
  if (isCount(value) && (dimensions ?? 1) === 1) return [value];
  const what = `${kernel}: '${key}'`;
  const items: unknown = typeof value === 'number' ? [value] : value;
  if (!Array.isArray(items)) {
    throw new TypeError(`${what} must be a number or up to three, but got ${describe(value)}.`);
  }
  const { length } = items;
  if (dimensions ? length !== dimensions : length < 1 || length > 3) {
    const wanted = dimensions ? `${dimensions}, as 'global' does` : '1 to 3';
    throw new RangeError(`${what} has ${length} dimensions, but must have ${wanted}.`);
  }
  return Array.from({ length }, (_, index) => checkCount(items[index], what));
}

function localProblem(
  local: readonly number[],
  global: readonly number[],
  { info, requiredLocal, nonUniform, crashLimit }: WorkLimits,
): string | undefined {
  if (requiredLocal?.some((size, index) => size !== (local[index] ?? 1))) {
    return `differs from the ${show(requiredLocal)} that the kernel requires`;
  }
  if (local.includes(0)) return 'is empty. Leave it out to let clhost choose';
  // A kernel's own limit is left to the driver: NVIDIA's reports 256 for kernels that take 1024.
  if (product(local) > info.maxWorkGroupSize) {
    return `is over the device's limit of ${info.maxWorkGroupSize} work-items in a group`;
  }
  if (local.some((size, index) => size > (info.maxWorkItemSizes[index] ?? 1))) {
    return `is over the device's limit of ${show(info.maxWorkItemSizes)}`;
  }
  if (product(local) > crashLimit) {
    return `is too large for the kernel's private arrays, which fit on the driver's stack for at most ${crashLimit} work-items. Use smaller groups or arrays`;
  }
  if (!nonUniform && !divides(local, global)) {
    return `does not divide 'global' (${show(global)}). Leave 'local' out, or give 'cover' in place of 'global' and have the kernel skip the rest`;
  }
  return undefined;
}

type Given = Partial<Record<'global' | 'cover' | 'local' | 'offset', unknown>>;

/** The sizes as the caller gave them, checked and copied. */
type Asked = Readonly<Record<keyof Given, readonly number[] | undefined>>;

function readSizes({ global, cover, local, offset }: Given, name: string): Asked {
  if (global !== undefined && cover !== undefined)
    throw new TypeError(`${name}: give 'global' or 'cover', but not both.`);
  const sizes = cover === undefined ? extent(global, name, 'global') : extent(cover, name, 'cover');
  return {
    global: cover === undefined ? sizes : undefined,
    cover: cover === undefined ? undefined : sizes,
    local: local === undefined ? undefined : extent(local, name, 'local', sizes.length),
    offset: offset === undefined ? undefined : extent(offset, name, 'offset', sizes.length),
  };
}

function roundUp(sizes: readonly number[], local: readonly number[]): number[] {
  return sizes.map((size, axis) => {
    const side = local[axis] || 1;
    return Math.ceil(size / side) * side;
  });
}

function workSizesOf(asked: Asked, limits: WorkLimits): WorkSizes {
  const { name, info, requiredLocal } = limits;
  const { cover, offset } = asked;
  const least = (cover ?? asked.global) as readonly number[];
  if (least.includes(0)) return { global: least, local: asked.local, offset, parts: [] };
  const local =
    asked.local ?? requiredLocal?.slice(0, least.length) ?? (cover && bestGroup(cover, limits));
  const global = cover && local ? roundUp(cover, local) : least;
  const problem = local && localProblem(local, global, limits);
  if (problem) throw new RangeError(`${name}: 'local' (${show(local)}) ${problem}.`);
  const limit = info.addressBits === 32 ? 0xffff_ffff : Number.MAX_SAFE_INTEGER;
  if (
    product(global) > limit ||
    offset?.some((first, axis) => first + (global[axis] ?? 0) > limit)
  ) {
    throw new RangeError(`${name}: the range goes past ${limit} work-items. Launch it in parts.`);
  }
  const parts = local ? [{ global, local, offset }] : partsOf(global, offset, limits);
  const [main] = parts as [Part];
  if (info.type === 'cpu' && product(main.global) / product(main.local ?? [1]) > maxGroupsOnCpu) {
    throw new RangeError(
      `${name}: the range may have over ${maxGroupsOnCpu} work-groups. Give a larger 'local'.`,
    );
  }
  return { global, local: main.local?.slice(0, global.length), offset, parts };
}

function isUnchanged(given: unknown, checked: readonly number[] | undefined): boolean {
  if (!checked || !Array.isArray(given))
    return given === checked?.[0] && (checked?.length ?? 1) === 1;
  return given.length === checked.length && checked.every((size, index) => size === given[index]);
}

/** Gives the same object for as long as the sizes stay the same, as they do in most loops. */
export function sizeChecker(limits: WorkLimits): (range: Given) => WorkSizes {
  let last: { readonly asked: Asked; readonly sizes: WorkSizes } | undefined;
  return ({ global, cover, local, offset }) => {
    if (
      last &&
      isUnchanged(global, last.asked.global) &&
      isUnchanged(cover, last.asked.cover) &&
      isUnchanged(local, last.asked.local) &&
      isUnchanged(offset, last.asked.offset)
    )
      return last.sizes;
    const asked = readSizes({ global, cover, local, offset }, limits.name);
    last = { asked, sizes: workSizesOf(asked, limits) };
    return last.sizes;
  };
}
