/** What the planners need to know of a device. */
import {
  cutsLoopsShort,
  needsUnoptimizedCode,
  overstatesLocalUse,
  ownLocalMemory,
} from '../../base/quirks.js';
import type { Device } from '../../index.js';
import { memoized } from '../core/memo.js';
import { takesPtx } from '../core/programs.js';
import { getShapes, isSerial } from '../core/tilings.js';
import { powerBelow } from './plan.js';

export interface Traits {
  /** Whether a work-item works alone, on vectors, as suits a CPU. Otherwise groups share local memory. */
  readonly alone: boolean;
  readonly units: number;
  /** The most work-items of a group. */
  readonly widest: number;
  readonly localBytes: number;
  /** Of one of the processor's vectors. */
  readonly vectorBytes: number;
  /** NVIDIA's compute capability where kernels can hold PTX, and else 0. */
  readonly generation: number;
  /** Whether its compiler may be told to inline every function. */
  readonly inlines: boolean;
  /** The most turns that the loops of one work-item can take. */
  readonly mostTurns: number;
}

const describe = memoized(({ device, alone }: { device: Device; alone: boolean }): Traits => {
  const { info, name, platform } = device;
  const room =
    Math.min(ownLocalMemory(info), 227 * 1024) / (overstatesLocalUse(platform.name) ? 2 : 1);
  const widest = Math.min(info.maxWorkGroupSize, info.maxWorkItemSizes[0] ?? 1);
  return {
    // Such a device runs the work-items of a group side by side, and the loops of those are short.
    alone: alone && !cutsLoopsShort(name),
    units: info.maxComputeUnits,
    // Other compilers may hold a kernel to 256 work-items.
    widest: powerBelow(takesPtx(device) ? widest : Math.min(widest, 256)),
    // A driver may keep a little for itself.
    localBytes: room - 256,
    vectorBytes: Math.min(Math.max(4 * info.nativeVectorWidthFloat, 16), 64),
    generation: takesPtx(device) ? (info.computeCapabilityMajorNv ?? 0) : 0,
    inlines: !needsUnoptimizedCode(platform.name),
    mostTurns: cutsLoopsShort(name) ? 32_768 : Infinity,
  };
});

export const traitsOf = (device: Device): Traits =>
  describe({ device, alone: isSerial(getShapes(device).map) });
