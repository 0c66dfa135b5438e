/**
 * Eager programming of a device that holds any number of programs: it pays the driver's first-use
 * costs while the context has nothing else to do. No work-item of the user's runs.
 */
import { setImmediate } from 'node:timers/promises';
import { debuglog } from 'node:util';
import { allocateMemory, CL, freeMemory, type cl_kernel } from '../../ffi/internal.js';
import type { Signature } from '../kernel/signature.js';
import type { NativeProgram } from '../program/native.js';
import type { Work } from '../queue/command.js';
import { Completion } from '../queue/completion.js';
import { Scheduler } from '../queue/scheduler.js';

type Step = Required<Pick<Work, 'enqueue' | 'cleanUp'>>;

const debug = debuglog('clhost');
const scratchSize = 16;

/** Drivers set up a queue, and their own kernel for filling, when these are first used. */
function firstTransfers({ owner: { cl, handle, releaser } }: NativeProgram): Step {
  const buffer = cl.clCreateBuffer(handle, CL.MEM_READ_WRITE, scratchSize, null);
  const release = releaser.adopt('clReleaseMemObject', buffer, true);
  const host = allocateMemory(scratchSize);
  return {
    enqueue(queue, event) {
      cl.clEnqueueFillBuffer(queue, buffer, new Uint8Array(4), 4, 0, scratchSize, 0, null, null);
      cl.clEnqueueReadBuffer(queue, buffer, CL.NON_BLOCKING, 0, scratchSize, host, 0, null, event);
    },
    cleanUp() {
      release();
      freeMemory(host);
    },
  };
}

/**
 * A CPU driver generates code for each work-group size at its first launch, even one of no
 * work-items. That size is known beforehand only if the kernel requires it.
 */
function emptyLaunch(native: NativeProgram, { name, parameters }: Signature): Step | undefined {
  const { cl, releaser } = native.owner;
  const isSettable = parameters.every(
    ({ addressSpace, size }) => addressSpace !== 'private' || size,
  );
  if (!isSettable) return undefined;
  // The program's own kernel remembers its arguments, so this takes another.
  const kernel: cl_kernel = cl.clCreateKernel(native.handle, name);
  const cleanUp = releaser.adopt('clReleaseKernel', kernel, true);
  const local = BigUint64Array.from(native.requiredWorkGroupSize(kernel), BigInt);
  if (!local[0]) return void cleanUp();
  return {
    enqueue(queue, event) {
      parameters.forEach(({ addressSpace, size = 0 }, index) => {
        const value = addressSpace === 'private' ? new Uint8Array(size) : null;
        cl.clSetKernelArg(kernel, index, value?.length ?? 8, value);
      });
      cl.clEnqueueNDRangeKernel(
        queue,
        kernel,
        3,
        null,
        new BigUint64Array(3),
        local,
        0,
        null,
        event,
      );
    },
    cleanUp,
  };
}

/** Before OpenCL 2.1, a launch of no work-items is an error. */
const takesEmptyLaunches = ({ device }: NativeProgram): boolean =>
  Number(/^OpenCL (\d+\.\d+)/.exec(device.info.version)?.[1]) >= 2.1;

async function perform(native: NativeProgram, step: Step): Promise<void> {
  const { owner, device } = native;
  const shared = device === owner.devices[0];
  const mode = { outOfOrder: false, profiling: false };
  const queue = shared ? owner.defaultQueue : Scheduler.create(owner, device, mode);
  const work = { name: 'eager programming', accesses: [], uses: native, ...step };
  const done = new Completion(queue.submit(work, [])).catch(skipped);
  if (!shared) queue.dispose();
  await done;
}

/** It is only an effort: what the driver refuses here, the user's own commands will report. */
function skipped(error: unknown): void {
  debug('eager programming skipped a step: %s', error);
}

/**
 * Unless `thorough`, it gives way to the context's first command, which would otherwise wait for
 * work that it may not need. A program's only kernel is sure to be needed, so that starts at once.
 */
export async function rehearse(
  native: NativeProgram,
  signatures: readonly Signature[],
  thorough: boolean,
): Promise<void> {
  const { owner } = native;
  const launches = takesEmptyLaunches(native) ? signatures : [];
  const steps = [
    ...launches.map((signature) => () => emptyLaunch(native, signature)),
    () => firstTransfers(native),
  ];
  let atOnce = launches.length === 1;
  for (const plan of steps) {
    if (!atOnce) await setImmediate();
    if (owner.closed || native.disposed || (!thorough && !atOnce && owner.busyQueues.size > 0))
      return;
    atOnce = false;
    try {
      const step = plan();
      if (step) await perform(native, step);
    } catch (error) {
      skipped(error);
    }
  }
}
