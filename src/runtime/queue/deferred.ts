/** A command that takes its place at the call, and learns later what it is to do. */
import type { Resource } from '../lifetime/index.js';
import { internal } from '../../base/internal.js';
import type { Command, Work } from './command.js';
import { Completion } from './completion.js';
import { writes, type Access } from './history.js';
import type { QueueOwner } from './owner.js';
import { pollSoon } from './poller.js';
import { intercepting, submit, type Placement } from './queue.js';

function covers(declared: Access, access: Access): boolean {
  return (
    declared.memory.history === access.memory.history &&
    declared.start <= access.start &&
    access.end <= declared.end &&
    (writes(declared) || !writes(access))
  );
}

/** Runs `body` as at the time of the call: what the command holds was not disposed or closed then. */
function asAtTheCall({ queue, work }: Command, body: () => void): void {
  const { owner } = queue;
  const { closed } = owner;
  const held = new Set<Resource>([queue, ...work.accesses.map(({ memory }) => memory)]);
  const revived = [...held].filter(({ disposed }) => disposed);
  for (const resource of revived) {
    resource.disposed = false;
    resource.hold();
  }
  owner.closed = false;
  try {
    body();
  } finally {
    owner.closed ||= closed;
    for (const resource of revived) resource.dispose();
  }
}

/** Gives `command` the work of the one command that `make` submits. */
function fillIn(command: Command, make: () => unknown): void {
  const reserved = command.work;
  const refusal = (rule: string): TypeError =>
    new TypeError(`${reserved.name}: the deferred function must ${rule}.`);
  let made: readonly Access[] = [];
  const take = ({ queue, after }: Placement, work: Work): Completion<unknown> => {
    if (command.work !== reserved) throw refusal('make only one command');
    if (queue !== command.queue || after.length > 0) {
      throw refusal("give its command the same 'queue', and no 'after'");
    }
    if (!work.accesses.every((access) => reserved.accesses.some((own) => covers(own, access)))) {
      throw refusal("read only the buffers in 'reads' or 'writes', and write only the latter");
    }
    made = work.accesses;
    for (const { memory } of made) memory.hold();
    command.work = Object.assign(work, { accesses: [...made, ...reserved.accesses] });
    work.uses?.hold();
    queue.takeSnapshot(command);
    return new Completion(command);
  };
  asAtTheCall(command, () => intercepting(take, make));
  if (command.work === reserved) throw refusal('make a command before it returns');
  // From here on, what it reads, spoils and makes good is what the plain command would.
  const order = reserved.accesses.map((access): Access => ({ ...access, kind: 'order' }));
  Object.assign(command.work, { accesses: [...made, ...order] });
}

/**
 * Submits a command with these accesses now. It waits for `ready`, and then does what the one command
 * that `make` submits would have done. If `ready` rejects or `make` throws, it fails.
 */
export function defer<Value>(
  owner: QueueOwner,
  placement: Placement,
  { name, accesses }: Pick<Work, 'name' | 'accesses'>,
  ready: PromiseLike<Value>,
  make: (value: Value) => unknown,
): Completion {
  const completion = submit<undefined>(owner, placement, { name, accesses, isDeferred: true });
  const command = completion[internal];
  void Promise.resolve(ready)
    .then((value) => fillIn(command, () => make(value)))
    .catch((error: unknown) => command.fail(error))
    .finally(() => {
      command.unblock();
      pollSoon();
    });
  return completion;
}
