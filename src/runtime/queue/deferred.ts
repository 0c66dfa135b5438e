/** A reservation: a command that takes its place at the call, for commands that are made later. */
import { types } from 'node:util';
import { internal } from '../../base/internal.js';
import type { Resource } from '../lifetime/index.js';
import type { Command } from './command.js';
import type { Completion } from './completion.js';
import type { Access } from './history.js';
import type { QueueOwner } from './owner.js';
import type { Plan, Run } from './plan.js';
import { pollSoon } from './poller.js';
import { submit, type Placement } from './queue.js';
import { refusal } from './reserved.js';

/** Runs `body` with its commands going to the reserved place, and with all that the place holds usable. */
function within(reservation: Command, body: () => unknown): unknown {
  const { queue, accesses } = reservation;
  const { owner } = queue;
  const { closed } = owner;
  const held = new Set<Resource>([queue, ...accesses.map(({ memory }) => memory)]);
  const revived = [...held].filter(({ disposed }) => disposed);
  for (const resource of revived) resource.revive();
  owner.closed = false;
  owner.reservation = reservation;
  try {
    return body();
  } finally {
    owner.reservation = undefined;
    owner.closed ||= closed;
    for (const resource of revived) resource.dispose();
  }
}

function fillIn(reservation: Command, make: () => unknown): void {
  const returned = within(reservation, make);
  if (reservation.inner?.length === 0 && types.isPromise(returned)) {
    returned.catch(() => undefined); // The refusal stands for whatever it does later.
    throw refusal(reservation, 'make its commands before it returns');
  }
  // From here on, what is read, spoiled and made good is what the plain commands would.
  reservation.accesses = reservation.accesses.map((access): Access => ({
    ...access,
    kind: 'order',
  }));
}

/** It has nothing to do itself, and its profile spans those of its commands. */
function spanning(commands: () => readonly Command[]): Run<undefined> {
  return {
    route: () => undefined,
    result(reservation) {
      const profiles = commands().flatMap(({ profile }) => profile ?? []);
      const [first, last] = [profiles[0], profiles.at(-1)];
      reservation.profile = first && last && { ...first, ended: last.ended };
      return undefined;
    },
  };
}

/**
 * Reserves a place with these accesses. Once `ready` resolves, the commands that `make` submits run
 * there, in turn. It fails if one of them does, if `ready` rejects, or if `make` throws.
 */
export function defer<Value>(
  owner: QueueOwner,
  placement: Placement,
  { name, accesses }: Pick<Plan, 'name' | 'accesses'>,
  ready: PromiseLike<Value>,
  make: (value: Value) => unknown,
): Completion {
  const open = (): Run<undefined> => spanning(() => inner);
  const completion = submit(owner, placement, { name, accesses, role: 'reservation', open });
  const reservation = completion[internal];
  const inner: readonly Command[] = reservation.inner ?? [];
  void Promise.resolve(ready)
    .then((value) => fillIn(reservation, () => make(value)))
    .catch((error: unknown) => reservation.fail(error))
    .finally(() => {
      reservation.unblock();
      pollSoon();
    });
  return completion;
}
