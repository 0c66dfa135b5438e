/** Markers and barriers: commands that do nothing but wait. */
import { checkOptions } from '../../base/input.js';
import { none } from './command.js';
import { commandsOf, Completion } from './completion.js';
import type { Scheduler } from './scheduler.js';

export function mark(queue: Scheduler, name: 'marker' | 'barrier', options: unknown): Completion {
  const { owner } = queue;
  const after = commandsOf(checkOptions(options, ['after'], name).after, name);
  queue.assertUsable(name);
  const waitsForAll = after.length === 0 || !queue.outOfOrder;
  return new Completion(
    queue.submit(
      {
        name,
        accesses: none,
        waitsForAll,
        sharesFailures: waitsForAll,
        holdsBack: name === 'barrier',
        needsEvent: true,
        // Out of order, the driver's marker would wait for commands that this one does not.
        enqueue: queue.outOfOrder
          ? undefined
          : (handle, event) => owner.cl.clEnqueueMarkerWithWaitList(handle, 0, null, event),
      },
      after,
    ),
  );
}
