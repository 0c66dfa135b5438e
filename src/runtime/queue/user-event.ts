/** User events. All waiting is done on the host, so one is a command that no driver ever sees. */
import { OpenCLError } from '../../../ffi/index.js';
import type { QueueOwner } from './owner.js';
import { description, mismatch } from '../../base/input.js';
import { internal, showAs } from '../../base/internal.js';
import { Command } from './command.js';
import { none, PlainPlan } from './plan.js';
import { CommandEvent } from './completion.js';
import { Failure } from './failure.js';
import { pollSoon } from './poller.js';

const open = new Set<Command>();
/** An event keeps its context from being collected, which would fail it. */
const contexts = new WeakMap<UserEvent, object | undefined>();

/** `owner` is the context whose `finish` or `close` reports a failure that nobody awaited. */
function settle(command: Command, error?: Error, owner = command.queue.owner): void {
  if (!open.delete(command)) return;
  if (open.size === 0) process.off('beforeExit', failAll);
  if (error) command.failure = new Failure(error);
  if (command.isAwaited) command.failure?.mustReport(command.serial, { owner });
  command.settle();
  pollSoon();
}

function abandon(command: Command, when: string, owner?: QueueOwner): void {
  const message = `A user event was still open when ${when}. Call its \`complete\` or \`fail\` before that`;
  settle(command, new OpenCLError('CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST', message), owner);
}

function failAll(): void {
  for (const command of open) abandon(command, 'the script had nothing left to do');
}

const forgotten = new FinalizationRegistry<Command>((command) => {
  if (!command.settled) abandon(command, 'the last reference to it was dropped');
});

/** Fails the context's open events, and those of other contexts that its commands wait for. */
export function failUserEvents(owner: QueueOwner): void {
  if (open.size === 0) return;
  const ahead = new Set([...owner.busyQueues].flatMap((queue) => queue.lastCommands()));
  for (const command of ahead) for (const other of command.ahead()) ahead.add(other);
  for (const command of open) {
    const concerned = command.queue.owner === owner || ahead.has(command);
    if (concerned) abandon(command, '`close` was called', owner);
  }
}

/**
 * An event that the application settles. Commands that have it in `after` wait until then. As with a
 * promise, only the first call of `complete` or `fail` counts.
 */
export class UserEvent extends CommandEvent {
  constructor(owner: QueueOwner) {
    owner.assertOpen('createUserEvent');
    super(new Command(owner.defaultQueue, new PlainPlan('user event', none), none, true));
    contexts.set(this, owner.context?.deref());
    if (open.size === 0) process.on('beforeExit', failAll);
    open.add(this[internal]);
    forgotten.register(this, this[internal]);
  }

  /** Lets the commands that wait for it run. */
  complete(): void {
    settle(this[internal]);
  }

  /** Fails the commands that wait for it with `error`, without running them. */
  fail(error: Error = new Error('A user event was failed.')): void {
    if (Object(error) !== error) throw mismatch('fail', 'an error', error);
    settle(this[internal], error);
  }

  override get [description](): string {
    return 'a user event';
  }
}

showAs(UserEvent.prototype, 'UserEvent', ['status']);
