/** What a context's devices are waiting for. */
import { clock } from '../../../ffi/internal.js';
import type { HoldUp } from './gate.js';
import type { QueueOwner } from './owner.js';
import type { Scheduler } from './scheduler.js';

const counted = (count: number): string => `${count} command${count === 1 ? '' : 's'}`;
const holdUpsOf = ({ gate }: QueueOwner): readonly HoldUp[] => gate?.holdUps?.() ?? [];

function queueLine({ device, oldest, pending, isRunning }: Scheduler, held: boolean): string {
  const state = isRunning
    ? `is running${oldest?.run.pipes ? `, and may be waiting on ${oldest.run.pipes.waitsOn}` : ''}`
    : oldest?.inner
      ? 'is deferred, and waits for its promise or for other queues'
      : oldest?.blockers
        ? `waits for ${counted(oldest.blockers)} of other queues or of the host`
        : held
          ? 'waits for the programming'
          : 'is about to start';
  return `${device.name}: '${oldest?.plan.name ?? ''}' ${state}; its queue has ${counted(pending)}`;
}

/** A line for each board that is being programmed, and for each queue that has work. */
export function stallReport(owner: QueueOwner): string[] {
  const holdUps = holdUpsOf(owner);
  const foreign = new Set(holdUps.flatMap(({ others }) => others));
  return [
    ...holdUps.map(({ description }) => description),
    ...[...owner.busyQueues].map((queue) => queueLine(queue, holdUps.length > 0)),
    ...[...foreign].map((queue) => `${queueLine(queue, true)} (another context)`),
  ];
}

/** Reports, once, each wait that has outlasted `timeout` milliseconds. Returns the way to stop. */
export function watchForStalls(
  owner: QueueOwner,
  timeout: number,
  report: (text: string) => void,
): () => void {
  let earlier = new WeakSet<object>();
  const reported = new WeakSet<object>();
  const check = (): void => {
    const waits = [
      ...holdUpsOf(owner).map(({ cause }) => cause),
      ...[...owner.busyQueues]
        .flatMap(({ oldest }) => oldest ?? [])
        .filter(({ run }) => clock.now() - (run.pipes?.lastProgress ?? -Infinity) >= timeout),
    ];
    const stalled = waits.filter((wait) => earlier.has(wait) && !reported.has(wait));
    earlier = new WeakSet(waits);
    if (stalled.length === 0) return;
    for (const wait of stalled) reported.add(wait);
    report([`No progress for ${timeout} ms:`, ...stallReport(owner)].join('\n  '));
  };
  const timer = clock.setInterval(check, timeout).unref();
  return () => timer.clear();
}
