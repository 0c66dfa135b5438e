/** Which commands may run ahead of a reservation that is not ready, with the same results. */
import type { Command } from './command.js';

/** Stands for what the user's functions and printing kernels may share. */
const host = {};

const withInner = (command: Command): Command[] => [
  command,
  ...(command.inner ?? []).flatMap(withInner),
];

/** For each borrowed array, an object that it shares with those that it overlaps. */
function overlapsIn(commands: readonly Command[]): Map<Uint8Array, object> {
  const arrays = commands.flatMap(({ plan }) => (plan.borrows ? [plan.borrows] : []));
  const latest = new Map<ArrayBufferLike, { end: number }>();
  const groups = new Map<Uint8Array, object>();
  for (const array of arrays.sort((a, b) => a.byteOffset - b.byteOffset)) {
    const earlier = latest.get(array.buffer);
    const group = earlier && earlier.end > array.byteOffset ? earlier : { end: 0 };
    group.end = Math.max(group.end, array.byteOffset + array.length);
    latest.set(array.buffer, group);
    groups.set(array, group);
  }
  return groups;
}

function sharedBy({ accesses, plan }: Command, overlaps: Map<Uint8Array, object>): object[] {
  const shared: object[] = accesses.map(({ memory }) => memory.history);
  if (plan.borrows) shared.push(overlaps.get(plan.borrows) as object);
  if (plan.role === 'host' || plan.role === 'native') shared.push(host);
  return shared;
}

/** Each command inside a reservation has that as one of its blockers. */
function mustStay(command: Command, top: Command): boolean {
  const isUnfolded = command.plan.role === 'reservation' && !command.inner;
  return isUnfolded || command.waitsForAll || command.blockers > (command === top ? 0 : 1);
}

/** The user has asked for all later commands to wait. */
function holdsBack(command: Command): boolean {
  return command.plan.role === 'barrier' || command.waitsForEvent;
}

/** Those of `line` that something waits for and that may pass, with those that they need. */
export function passersIn(line: readonly Command[]): Set<Command> {
  const overlaps = overlapsIn(line.flatMap(withInner));
  const stuck = new Set<object>();
  const free: [command: Command, shared: object[], isWanted: boolean][] = [];
  for (const command of line) {
    const all = withInner(command);
    if (all.some(holdsBack)) break;
    const shared = all.flatMap((one) => sharedBy(one, overlaps));
    if (all.some((one) => mustStay(one, command)) || shared.some((thing) => stuck.has(thing))) {
      for (const thing of shared) stuck.add(thing);
    } else {
      free.push([command, shared, all.some((one) => one.hasListener || one.isAwaited)]);
    }
  }
  const needed = new Set<object>();
  const passers: Command[] = [];
  for (const [command, shared, isWanted] of free.reverse()) {
    if (!isWanted && !shared.some((thing) => needed.has(thing))) continue;
    for (const thing of shared) needed.add(thing);
    passers.push(command);
  }
  return new Set(passers.reverse());
}
