/** What a context's devices are waiting for. */
import { clock } from '../../ffi/internal.js';
import type { ProgramOwner } from '../build/program/owner.js';
import type { Command } from '../runtime/queue/command.js';
import type { Scheduler } from '../runtime/queue/scheduler.js';
import { announce, listenersOf } from './events.js';
import type { Residency } from './residency.js';
import { Tenant } from './tenant.js';

const counted = (count: number): string => `${count} command${count === 1 ? '' : 's'}`;

function programmingIn({ gate }: ProgramOwner): Residency[] {
  return gate instanceof Tenant
    ? [...gate.residencies.values()].filter(({ change }) => change !== undefined)
    : [];
}

function queueLine(queue: Scheduler, held: boolean): string {
  const { device, oldest, pending, isRunning } = queue;
  const state = isRunning
    ? 'is running'
    : oldest?.blockers
      ? `waits for ${counted(oldest.blockers)} of other queues or of the host`
      : held
        ? 'waits for the programming'
        : 'is about to start';
  return `${device.name}: '${oldest?.work.name ?? ''}' ${state}; its queue has ${counted(pending)}`;
}

/** A line for each board that is being programmed, and for each queue that has work. */
export function stallReport(owner: ProgramOwner): string[] {
  const boards = programmingIn(owner);
  const others = boards
    .flatMap(({ tenants }) => [...tenants])
    .filter((tenant) => tenant.owner !== owner);
  const foreign = new Set(others.flatMap((tenant) => [...tenant.owner.busyQueues]));
  return [
    ...boards.map(({ device, status = '' }) => `${device.name} is ${status}`),
    ...[...owner.busyQueues].map((queue) => queueLine(queue, boards.length > 0)),
    ...[...foreign]
      .filter(({ isRunning }) => isRunning)
      .map((queue) => `${queueLine(queue, true)} (another context)`),
  ];
}

/** Reports, once, each wait that has outlasted `timeout`. Returns the way to stop. */
export function watchForStalls(owner: ProgramOwner, timeout: number): () => void {
  let earlier = new Set<Command | Promise<unknown> | undefined>();
  const reported = new WeakSet<object>();
  const timer = clock
    .setInterval(() => {
      const waits = [
        ...programmingIn(owner).map(({ change }) => change),
        ...[...owner.busyQueues].map(({ oldest }) => oldest),
      ].filter((wait) => wait !== undefined);
      const stalled = waits.filter((wait) => earlier.has(wait) && !reported.has(wait));
      earlier = new Set(waits);
      if (stalled.length === 0) return;
      for (const wait of stalled) reported.add(wait);
      const report = [`No progress for ${timeout} ms:`, ...stallReport(owner)].join('\n  ');
      if (listenersOf(owner, 'notify').length > 0) announce(owner, 'notify', report);
      else process.emitWarning(report, { code: 'CLHOST_STALL' });
    }, timeout)
    .unref();
  return () => timer.clear();
}
