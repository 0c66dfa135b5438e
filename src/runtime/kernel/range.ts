/** The work sizes of a launch, checked against the kernel and its device. */
import type { DeviceInfo } from '../../../icd/index.js';
import { checkCount, describe, isCount } from '../../base/input.js';
import type { DeviceBuffer } from '../memory/buffer.js';
import type { CommandOptions } from '../queue/queue.js';
import { maxGroupsOnCpu } from '../../base/quirks.js';

/** One number for each of up to three dimensions. */
export type Extent = number | readonly number[];

export interface Range extends CommandOptions {
  /** How many work-items run. Zero in any dimension makes the launch a no-op. */
  readonly global: Extent;
  /** The size of a work-group. By default the one that the kernel requires, or the driver's choice. */
  readonly local?: Extent;
  /** The first global id. */
  readonly offset?: Extent;
  /** The shared buffers that the kernel reaches through stored pointers. They count as written. */
  readonly indirect?: DeviceBuffer | readonly DeviceBuffer[];
}

export const rangeOptions = ['global', 'local', 'offset', 'indirect', 'queue', 'after'] as const;

export interface WorkSizes {
  readonly global: readonly number[];
  readonly local: readonly number[] | undefined;
  readonly offset: readonly number[] | undefined;
  readonly empty: boolean;
}

export interface WorkLimits {
  readonly name: string;
  readonly info: DeviceInfo;
  /** From `reqd_work_group_size`. */
  readonly requiredLocal: readonly number[] | undefined;
  /** Whether the last work-group of a dimension may be smaller than the others. */
  readonly nonUniform: boolean;
}

const show = (sizes: readonly number[]): string => sizes.join(' x ');
const product = (sizes: readonly number[]): number => sizes.reduce((a, b) => a * b);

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
  { info, requiredLocal, nonUniform }: WorkLimits,
): string | undefined {
  if (requiredLocal?.some((size, index) => size !== (local[index] ?? 1))) {
    return `differs from the ${show(requiredLocal)} that the kernel requires`;
  }
  if (local.includes(0)) return 'is empty. Leave it out to let the driver choose';
  // A kernel's own limit is left to the driver: NVIDIA's reports 256 for kernels that take 1024.
  if (product(local) > info.maxWorkGroupSize) {
    return `is over the device's limit of ${info.maxWorkGroupSize} work-items in a group`;
  }
  if (local.some((size, index) => size > (info.maxWorkItemSizes[index] ?? 1))) {
    return `is over the device's limit of ${show(info.maxWorkItemSizes)}`;
  }
  if (!nonUniform && global.some((size, index) => size % (local[index] ?? 1) !== 0)) {
    return `does not divide 'global' (${show(global)}). Round 'global' up and have the kernel skip the rest, or leave 'local' out`;
  }
  return undefined;
}

type Given = Partial<Record<'global' | 'local' | 'offset', unknown>>;

function checkWorkSizes(range: Given, limits: WorkLimits): WorkSizes {
  const { name, info, requiredLocal } = limits;
  const global = extent(range.global, name, 'global');
  const { length } = global;
  const local =
    range.local === undefined
      ? requiredLocal?.slice(0, length)
      : extent(range.local, name, 'local', length);
  const offset =
    range.offset === undefined ? undefined : extent(range.offset, name, 'offset', length);
  const total = product(global);
  const problem = local && total > 0 && localProblem(local, global, limits);
  if (problem) throw new RangeError(`${name}: 'local' (${show(local)}) ${problem}.`);
  const limit = info.addressBits === 32 ? 0xffff_ffff : Number.MAX_SAFE_INTEGER;
  if (total > limit || offset?.some((first, index) => first + (global[index] ?? 0) > limit)) {
    throw new RangeError(`${name}: the range goes past ${limit} work-items. Launch it in parts.`);
  }
  if (
    total > maxGroupsOnCpu &&
    info.type === 'cpu' &&
    total / product(local ?? [1]) > maxGroupsOnCpu
  ) {
    throw new RangeError(
      `${name}: the range may have over ${maxGroupsOnCpu} work-groups. Give a larger 'local'.`,
    );
  }
  return { global, local, offset, empty: total === 0 };
}

function isUnchanged(given: unknown, checked: readonly number[] | undefined): boolean {
  if (!checked || !Array.isArray(given))
    return given === checked?.[0] && (checked?.length ?? 1) === 1;
  return given.length === checked.length && checked.every((size, index) => size === given[index]);
}

/** Gives the same object for as long as the sizes stay the same, as they do in most loops. */
export function sizeChecker(limits: WorkLimits): (range: Given) => WorkSizes {
  let last: WorkSizes | undefined;
  let givenLocal: WorkSizes['local'];
  return ({ global, local, offset }) => {
    const unchanged =
      last &&
      isUnchanged(global, last.global) &&
      isUnchanged(local, givenLocal) &&
      isUnchanged(offset, last.offset);
    if (unchanged) return last as WorkSizes;
    last = checkWorkSizes({ global, local, offset }, limits);
    givenLocal = local === undefined ? undefined : last.local;
    return last;
  };
}
