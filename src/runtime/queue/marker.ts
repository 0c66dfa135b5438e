/** Markers and barriers: commands that do nothing but wait. */
import { checkOptions } from '../../base/input.js';
import { commandsOf, Completion } from './completion.js';
import { none, PlainPlan, type Route } from './plan.js';
import type { Scheduler } from './scheduler.js';

export function mark(queue: Scheduler, name: 'marker' | 'barrier', options: unknown): Completion {
  const after = commandsOf(checkOptions(options, ['after'], name).after, name);
  queue.assertUsable(name);
  const route: Route = {
    waits: 'nowhere',
    needsEvent: true,
    go: (handle, event) => queue.owner.cl.clEnqueueMarkerWithWaitList(handle, 0, null, event),
  };
  // Out of order, the driver's marker would wait for commands that this one does not.
  const plan = new PlainPlan(name, none, queue.outOfOrder ? undefined : route, name);
  return new Completion(queue.submit(plan, after));
}
