/** How long each kernel has run, by the device's clock. */
import { OpenCLError } from '../../../ffi/index.js';
import type { Owner } from '../lifetime/index.js';
import { checkBoolean, checkOptions } from '../../base/input.js';
import { entryOf } from '../../base/maps.js';

/** The completed launches of one kernel on one device. Times are in milliseconds. */
export interface KernelSummary {
  readonly kernel: string;
  /** The device's `id`. */
  readonly device: string;
  readonly launches: number;
  readonly totalMs: number;
  readonly meanMs: number;
  readonly minMs: number;
  readonly maxMs: number;
}

export interface SummaryOptions {
  /** Starts counting afresh after this summary. */
  readonly reset?: boolean;
}

/** In nanoseconds. */
interface Tally {
  readonly kernel: string;
  readonly device: string;
  launches: number;
  total: number;
  min: number;
  max: number;
}

/** A context has one from its first profiling queue on. */
const tallies = new WeakMap<Owner, Map<string, Tally>>();

/** Returns the way to count a launch on `device`. */
export function launchCounter(
  owner: Owner,
  device: string,
): (kernel: string, time: number) => void {
  const all = entryOf(tallies, owner, () => new Map());
  return (kernel, time) => {
    const key = `${kernel} ${device}`;
    let tally = all.get(key);
    if (!tally)
      all.set(key, (tally = { kernel, device, launches: 0, total: 0, min: time, max: 0 }));
    tally.launches++;
    tally.total += time;
    tally.min = Math.min(tally.min, time);
    tally.max = Math.max(tally.max, time);
  };
}

export function summarize(owner: Owner, options: unknown): KernelSummary[] {
  const { reset } = checkOptions(options, ['reset'], 'profileSummary');
  const all = tallies.get(owner);
  if (!all) {
    const message =
      'profileSummary: no queue of this context records times. Pass `profiling: true` to createContext';
    throw new OpenCLError('CL_PROFILING_INFO_NOT_AVAILABLE', message);
  }
  const longestFirst = [...all.values()].sort((a, b) => b.total - a.total);
  if (checkBoolean(reset, "profileSummary: 'reset'")) all.clear();
  return longestFirst.map(({ total, min, max, ...counted }) => ({
    ...counted,
    totalMs: total / 1e6,
    meanMs: Math.round(total / counted.launches) / 1e6,
    minMs: min / 1e6,
    maxMs: max / 1e6,
  }));
}
