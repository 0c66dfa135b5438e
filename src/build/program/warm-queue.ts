/**
 * Eager programming of a device that holds any number of programs. Loading the program was part of its
 * build, so what is left is what a driver, and clhost, set up when a queue is first used.
 *
 * No kernel of the user's is launched, not even with no work-items: PoCL would generate code for a
 * work-group size of zero, which no real launch can use.
 */
import { debuglog } from 'node:util';
import { CL, clock, hostMemory } from '../../../ffi/internal.js';
import type { Device } from '../../runtime/device/index.js';
import { Completion, Scheduler, type Plan, type Run } from '../../runtime/queue/index.js';
import type { ProgramOwner } from './owner.js';

const debug = debuglog('clhost');
const scratchSize = 16;
/** The table binds a function when it is first read, which the first launch would otherwise pay for. */
const launchCalls = ['clSetKernelArg', 'clEnqueueNDRangeKernel', 'clEnqueueWriteBuffer'] as const;

/** It uses a bare handle, since a `Memory` would count towards `context.liveBytes`. */
function fillAndRead({ cl, handle, releaser }: ProgramOwner): Plan {
  const buffer = cl.clCreateBuffer(handle, CL.MEM_READ_WRITE, scratchSize, null);
  const release = releaser.adoptMemory(buffer, scratchSize);
  const { address: host, free } = hostMemory(scratchSize);
  const run: Run = {
    route: () => ({
      waits: 'nowhere',
      go(queue, event) {
        cl.clEnqueueFillBuffer(queue, buffer, new Uint8Array(4), 4, 0, scratchSize, 0, null, null);
        cl.clEnqueueReadBuffer(
          queue,
          buffer,
          CL.NON_BLOCKING,
          0,
          scratchSize,
          host,
          0,
          null,
          event,
        );
      },
    }),
    cleanUp() {
      release();
      free();
    },
  };
  return { name: 'eager programming', accesses: [], open: () => run };
}

/** It costs the build nothing, and gives way if the context has work of the user's by the next turn. */
export async function warmQueue(owner: ProgramOwner, device: Device): Promise<void> {
  await clock.nextTurn();
  if (owner.closed || owner.busyQueues.size > 0) return;
  try {
    const isFirst = device === owner.devices[0];
    const mode = { outOfOrder: false, profiling: false };
    const queue = isFirst ? owner.defaultQueue : Scheduler.create(owner, device, mode);
    const done = new Completion(queue.submit(fillAndRead(owner), []));
    if (!isFirst) queue.dispose();
    for (const name of launchCalls) Reflect.get(owner.cl, name);
    await done;
  } catch (error) {
    // What the driver refuses here, the user's own commands will report.
    debug('eager programming was skipped: %s', error);
  }
}
