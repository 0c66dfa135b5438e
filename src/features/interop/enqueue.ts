/** A foreign library's commands as one command of ours. */
import { AsyncResource } from 'node:async_hooks';
import { CL, type cl_command_queue, type cl_mem } from '../../../ffi/index.js';
import { checkFunction, checkOptions, mismatch } from '../../base/input.js';
import { internal } from '../../base/internal.js';
import { Context } from '../../context/context.js';
import { DeviceImage } from '../../runtime/image/image.js';
import { DeviceBuffer, type Memory } from '../../runtime/memory/index.js';
import { KeptEvent, place, submit } from '../../runtime/queue/index.js';
import type {
  CommandOptions,
  Completion,
  Route,
  Run,
  Scheduler,
} from '../../runtime/queue/index.js';
import { expose } from './handle.js';

type Buffers = readonly (DeviceBuffer | DeviceImage)[];
type Handles<List extends Buffers> = { readonly [Index in keyof List]: cl_mem | null };

export interface NativeOptions<
  Reads extends Buffers = Buffers,
  Writes extends Buffers = Buffers,
> extends CommandOptions {
  /** What errors and the trace call the command. */
  readonly name?: string;
  /** The buffers and images that it only reads. */
  readonly reads?: Reads;
  /** Those that it writes, and may read as well. */
  readonly writes?: Writes;
}

const caller = 'enqueueNative';

function memoriesOf(list: unknown = [], key: string): Memory[] {
  if (!Array.isArray(list)) throw mismatch(`${caller}: '${key}'`, 'an array of buffers', list);
  return Array.from(list, (buffer: unknown, index) => {
    const subject = `${caller}: ${key}[${index}]`;
    if (!(buffer instanceof DeviceBuffer || buffer instanceof DeviceImage)) {
      throw mismatch(subject, 'a buffer or an image', buffer);
    }
    buffer[internal].assertAligned(subject);
    return buffer[internal];
  });
}

function nativeRun(
  { owner: { cl }, profiling }: Scheduler,
  enqueue: (queue: cl_command_queue) => void | PromiseLike<void>,
): Run<void> {
  /** On a profiling queue, a marker ahead of the foreign commands tells when they began. */
  let opening: KeptEvent | undefined;
  let called: Promise<[PromiseSettledResult<void>]> | undefined;
  let outcome: PromiseSettledResult<void> | undefined;
  const call = async (queue: cl_command_queue): Promise<void> => {
    // The user's code must not run inside the scheduler.
    await Promise.resolve();
    if (profiling) {
      opening = new KeptEvent(cl, (event) => cl.clEnqueueMarkerWithWaitList(queue, 0, null, event));
    }
    await enqueue(queue);
  };
  const go: Route['go'] = async (queue, event) => {
    // This is called again after a lack of memory, but a part of the work may have been enqueued.
    [outcome] = await (called ??= Promise.allSettled([call(queue)]));
    cl.clEnqueueMarkerWithWaitList(queue, 0, null, event);
  };
  return {
    route: () => ({ waits: 'aside', go }),
    result(command) {
      // Not earlier, since what it enqueued before it failed still uses the buffers.
      if (outcome?.status === 'rejected') {
        command.profile = undefined;
        throw outcome.reason;
      }
      if (!command.profile || !opening) return;
      const time = new BigUint64Array(1);
      cl.clGetEventProfilingInfo(opening.handle, CL.PROFILING_COMMAND_QUEUED, 8, time, null);
      const [started = 0n] = time;
      command.profile = { ...command.profile, queued: started, submitted: started, started };
    },
    cleanUp: () => opening?.release(),
  };
}

/**
 * Calls `enqueue` once the commands ahead have ended, with the handles of the queue and the declared buffers.
 * What it puts on that queue is ordered as a kernel with those buffers would be, and keeps them
 * alive. If it throws or rejects, the command fails. It must not await clhost's own commands.
 */
export function enqueueNative<const Reads extends Buffers = [], const Writes extends Buffers = []>(
  context: Context,
  options: NativeOptions<Reads, Writes>,
  enqueue: (
    queue: cl_command_queue,
    reads: Handles<Reads>,
    writes: Handles<Writes>,
  ) => void | PromiseLike<void>,
): Completion {
  if (!(context instanceof Context)) throw mismatch(caller, 'a context', context);
  const checked = checkOptions(options, ['name', 'reads', 'writes', 'queue', 'after'], caller);
  const { name = caller } = checked;
  if (typeof name !== 'string') throw mismatch(`${caller}: 'name'`, 'a string', name);
  checkFunction(enqueue, caller);
  const reads = memoriesOf(checked.reads, 'reads');
  const writes = memoriesOf(checked.writes, 'writes');
  const owner = context[internal];
  // Bound, so that what `enqueue` makes belongs to the scope of this call.
  const call = AsyncResource.bind((queue: cl_command_queue) =>
    enqueue(queue, reads.map(expose) as Handles<Reads>, writes.map(expose) as Handles<Writes>),
  );
  return submit(owner, place(owner, checked, name), {
    name,
    role: 'native',
    accesses: [...reads.map(({ reading }) => reading), ...writes.map(({ updating }) => updating)],
    open: (queue) => nativeRun(queue, call),
  });
}
