import { channel } from 'node:diagnostics_channel';
import { clock } from '../../../ffi/internal.js';
import type { QueueOwner } from './owner.js';
import type { Device } from '../device/index.js';
import { describe, description } from '../../base/input.js';
import { internal, showAs } from '../../base/internal.js';
import { Owned } from '../lifetime/index.js';
import type { Command } from './command.js';
import { commandsOf, Completion, type Dependency } from './completion.js';
import { throwUnreported } from './failure.js';
import { mark } from './marker.js';
import type { Plan } from './plan.js';
import { isTurnOverdue, pollSoon } from './poller.js';
import type { Scheduler } from './scheduler.js';

export interface QueueOptions {
  /** By default, the context's first device. */
  readonly device?: Device;
  /** Lets commands that share no memory run in any order. */
  readonly outOfOrder?: boolean;
  /** Gives completions their `profile`. By default, as the context says. */
  readonly profiling?: boolean;
  /** `'low'` asks the driver to serve other work first, such as drawing windows. It is only a hint. */
  readonly priority?: 'low' | 'normal';
}

/** What every command takes. */
export interface CommandOptions {
  /** By default, `context.queue`. */
  readonly queue?: Queue;
  /** Commands of any queue or context to wait for. If one of them fails, this one fails and never runs. */
  readonly after?: Dependency | readonly Dependency[];
}

export class Queue extends Owned<Scheduler> {
  get device(): Device {
    return this[internal].device;
  }

  get outOfOrder(): boolean {
    return this[internal].outOfOrder;
  }

  get profiling(): boolean {
    return this[internal].profiling;
  }

  /** Back-pressure: await it in a long loop, and pending work stays within 256 commands and 256 MiB. */
  get ready(): Promise<void> {
    pollSoon();
    return this[internal].room() ?? (isTurnOverdue() ? clock.nextTurn() : Promise.resolve());
  }

  /**
   * Completes after the commands so far. It fails if one of them does, unless that was reported before
   * this call. On an out-of-order queue, `after` names the commands to wait for instead.
   */
  marker(options?: Pick<CommandOptions, 'after'>): Completion {
    return mark(this[internal], 'marker', options);
  }

  /** A marker that the later commands of this queue wait for. */
  barrier(options?: Pick<CommandOptions, 'after'>): Completion {
    return mark(this[internal], 'barrier', options);
  }

  /** Waits for the commands so far, and rejects if one failed and nothing else reported it. */
  async finish(): Promise<void> {
    await this[internal].drained();
    throwUnreported((queue) => queue === this[internal]);
  }

  /** The default queue lasts as long as its context, and ignores this. */
  override dispose(): void {
    if (this !== this.context.queue) super.dispose();
  }

  get [description](): string {
    return 'a queue';
  }
}

showAs(Queue.prototype, 'Queue', ['device', 'outOfOrder', 'profiling']);

/** Where a command goes, and what it waits for. */
export interface Placement {
  readonly queue: Scheduler;
  readonly after: readonly Command[];
}

export function place(
  owner: QueueOwner,
  { queue, after }: { readonly queue?: unknown; readonly after?: unknown },
  caller: string,
): Placement {
  if (queue !== undefined && !(queue instanceof Queue)) {
    throw new TypeError(`${caller}: 'queue' must be a queue, but got ${describe(queue)}.`);
  }
  return {
    queue: queue?.[internal] ?? owner.reservation?.queue ?? owner.defaultQueue,
    after: commandsOf(after, caller),
  };
}

/** By this a service learns which of its calls made a command. */
const submissions = channel('clhost:internal:command');

/**
 * The one way into a queue. It looks at every object last of all, since reading the user's options
 * and arrays can run the user's code.
 */
export function submit<Result>(
  owner: QueueOwner,
  placement: Placement,
  plan: Plan<Result>,
): Completion<Result> {
  const { queue, after } = placement;
  const { uses, accesses } = plan;
  let usable = !owner.closed && !queue.disposed && queue.owner === owner;
  if (uses) usable &&= !uses.disposed && uses.owner === owner;
  for (const { memory } of accesses) usable &&= !memory.disposed && memory.owner === owner;
  if (!usable) {
    const needs = [uses, ...accesses.map(({ memory }) => memory), queue];
    for (const resource of needs) resource?.assertUsable(plan.name, owner);
  }
  if (owner.observers.size > 0) for (const observe of owner.observers) observe(plan);
  const command = queue.submit(plan, after);
  if (submissions.hasSubscribers) submissions.publish(command);
  return new Completion(command);
}
