/**
 * Waits for the devices without blocking any thread: it spins for a moment, then asks at every turn
 * of the event loop, then on a timer. It runs, and keeps the process alive, only while work is pending.
 */
import { clock, noteBusyQueues, yieldCore } from '../../../ffi/internal.js';

export interface Polled {
  /** Flushes, settles what has ended and starts what can start. Returns whether anything moved. */
  advance(deadline: number): boolean;
  /** Settles what has ended, and starts nothing. Returns whether the driver has more. */
  windDown(): boolean;
  /** Whether all that it has is waiting for something else, whose end will call `pollSoon`. */
  readonly isStalled: boolean;
  readonly pending: number;
  readonly device: { readonly type: string };
  /** A turn has found it with nothing pending. */
  rest(): void;
}

/** All in milliseconds. */
const spinTime = 0.05;
/** With no other queue to feed, a longer spin saves turns of the event loop, which can take 30 µs each. */
const loneSpinTime = 0.2;
/** For so long after something has moved, every turn of the event loop polls. */
const eagerTime = 2;
const longestSleep = 10;
/** The longest that polling keeps the event loop from turning. */
export const slice = 1;

/** The queues that have had work since the last turn. Taking one out each time would cost more. */
const active = new Set<Polled>();
let busy = 0;
let isTurnDue = false;
/** Counts the turns, so that a sleep that another turn has overtaken ends without effect. */
let turns = 0;
let lastTurn = 0;
/** When something last moved or was asked for. */
let lastActivity = 0;

/** An open user event must not keep the process alive. */
function isAnyMoving(type?: string): boolean {
  for (const { isStalled, device } of active)
    if (!isStalled && (!type || device.type === type)) return true;
  return false;
}

function turn(): void {
  turns++;
  lastTurn = clock.now();
  for (const queue of active) {
    if (queue.advance(lastTurn + slice)) lastActivity = lastTurn;
    if (queue.pending > 0) continue;
    active.delete(queue);
    queue.rest();
  }
  if (!isAnyMoving()) return;
  const quiet = lastTurn - lastActivity;
  if (quiet >= eagerTime) return void turnAfter(Math.min(Math.ceil(quiet / 64), longestSleep));
  // A CPU device's threads share the cores with this one, which must not hold one just to ask.
  if (quiet > 0 && isAnyMoving('cpu')) yieldCore();
  pollSoon();
}

async function turnAfter(milliseconds: number): Promise<void> {
  const before = turns;
  await clock.sleep(milliseconds);
  if (turns === before) turn();
}

export function pollSoon(): void {
  if (isTurnDue) return;
  isTurnDue = true;
  void clock.nextTurn().then(() => {
    isTurnDue = false;
    turn();
  });
}

export function watch(queue: Polled): void {
  active.add(queue);
  noteBusyQueues(++busy);
}

export function unwatch(): void {
  noteBusyQueues(--busy);
}

/** Whether just one queue of this thread has work. */
export function isAlone(): boolean {
  return busy === 1;
}

/** Whether awaits that end at once have kept the event loop from turning for too long. */
export function isTurnOverdue(): boolean {
  return clock.now() - lastTurn > slice;
}

/** Someone has begun to wait for `command`. */
export function expedite(queue: Polled, command: { readonly settled: boolean }): void {
  let now = (lastActivity = clock.now());
  const deadline = Math.min(now + (isAlone() ? loneSpinTime : spinTime), lastTurn + slice);
  for (; !command.settled && now < deadline; now = clock.now()) {
    if (!queue.isStalled) queue.advance(deadline);
    // It waits for another queue, or for work on this thread, which spinning would only hold up.
    else if (isAnyMoving()) for (const other of active) other.advance(deadline);
    else break;
  }
  pollSoon();
}

export function isDriverBusy(): boolean {
  return [...active].filter((queue) => queue.windDown()).length > 0;
}
