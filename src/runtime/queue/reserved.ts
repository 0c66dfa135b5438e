/** Which commands may run in a reserved place, ahead of calls that were made before them. */
import type { Command } from './command.js';
import type { Access } from './history.js';
import type { Plan } from './plan.js';
import type { Scheduler } from './scheduler.js';

export function refusal({ plan }: Command, rule: string): TypeError {
  return new TypeError(`${plan.name}: the deferred function must ${rule}.`);
}

/** Memory that did not exist at the call could not be declared. No later call may be waiting to use it. */
function isNewTo(reservation: Command, { memory: { history } }: Access): boolean {
  return (
    history.since >= reservation.serial &&
    history.isUsedOnlyBy(({ hasStarted, outer }) => hasStarted || outer === reservation)
  );
}

/** Whether `other` can end without the reservation's having run. */
function isAhead(other: Command, reservation: Command): boolean {
  if (other.settled || other.outer === reservation) return true;
  let place = reservation;
  while (place.outer && place.outer !== other.outer) place = place.outer;
  return (place.outer ? other.serial : other.callSerial) < place.serial;
}

export function checkReserved(
  reservation: Command,
  queue: Scheduler,
  { accesses }: Plan,
  after: readonly Command[],
): void {
  if (queue !== reservation.queue) throw refusal(reservation, "give its commands the same 'queue'");
  if (!after.every((other) => isAhead(other, reservation))) {
    throw refusal(reservation, "put no command in 'after' that was called after `defer`");
  }
  if (!accesses.every((access) => reservation.declares(access) || isNewTo(reservation, access))) {
    throw refusal(
      reservation,
      "read only the buffers in 'reads' or 'writes', and write only the latter, apart from those that it allocates",
    );
  }
}
