/**
 * Order, completion and failure. This folder promises:
 *
 * - Commands take effect in the order of their calls, on one in-order queue and wherever they share
 *   memory. All waiting between queues is done on the host, so a driver never sees a wait list.
 * - A failure belongs to the bytes that it spoiled, and a command `after` a failure never runs. A failure
 *   that nothing awaited rejects `finish` or `close`, or else changes the exit status.
 * - Waiting blocks no thread, and keeps the process and the context alive only while work is pending.
 *
 * A layer above describes what to do as a `Plan`, and hands it to `submit`. That makes a `Command`, which
 * the `History` of each allocation orders among the others. The queue's `Scheduler` starts it, its
 * `Flight` learns from the driver that it has ended, and the caller holds a `Completion` of it.
 */
export { clearFailure } from './clear.js';
export { Command, type Profile } from './command.js';
export { CommandEvent, Completion, type Dependency } from './completion.js';
export { defer } from './deferred.js';
export { eventStatus } from './event-status.js';
export { Failure, throwUnreported, warnOfFailure } from './failure.js';
export type { Gate, HoldUp } from './gate.js';
export { History, writes, type Access } from './history.js';
export { KeptEvent } from './kept-event.js';
export { DeviceLostError, orLoss } from './loss.js';
export type { QueueOwner } from './owner.js';
export {
  none,
  PlainPlan,
  type PipeUse,
  type Plan,
  type Route,
  type Run,
  type Timing,
} from './plan.js';
export { pollSoon } from './poller.js';
export { place, Queue, submit } from './queue.js';
export type { CommandOptions, Placement, QueueOptions } from './queue.js';
export { Scheduler } from './scheduler.js';
export { latestSerial } from './serial.js';
export { spoilMemory } from './spoil.js';
export { stallReport, watchForStalls } from './stall.js';
export { failUserEvents, UserEvent } from './user-event.js';
