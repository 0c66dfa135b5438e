/**
 * Waiting on a pipe, and giving up. No driver tells a kernel that waits from one that computes, so
 * giving up needs a reason to think that no packet will come, and then a time without progress.
 */
import { isMainThread } from 'node:worker_threads';
import { clock, OpenCLError, skipDestructorsAtExit } from '../../../ffi/internal.js';
import { openOwners } from '../lifetime/index.js';
import type { Command, QueueOwner } from '../queue/index.js';
import type { PipeState } from './state.js';

/** All in milliseconds. */
const patience = 3000;
/** For so long after something has moved, every turn of the event loop polls. */
const eagerTime = 2;
const longestSleep = 10;

export interface Waiter {
  /** A kernel's name, or a method's. */
  readonly name: string;
  /** The pipes or channels that it waits on, as messages name them. */
  readonly waitsOn: string;
  readonly pipes: readonly PipeState[];
  /** For a transfer. A launch is in a queue. */
  readonly command?: Command;
  /** Whether a launch at another end has failed. */
  readonly hasLostPeer?: boolean;
}

/** When anything last moved in a context's pipes. Its close counts too, once. */
export const progressIn = (): { time: number; sawClose: boolean } => ({ time: 0, sawClose: false });
const waits = new Set<Wait>();
/** The launches that a driver has, also those that were given up. */
export const onDevice = new Set<Waiter>();
let hasRunOut = false;
let isGuarding = false;

export function noteProgress(owner: QueueOwner, pipes: readonly PipeState[]): void {
  const now = (owner.slot(progressIn).time = clock.now());
  for (const pipe of pipes) pipe.lastProgress = now;
}

/** Whether the application awaits anything that a running kernel may yet bring to an end. */
function isAwaited(): boolean {
  const queues = [...(openOwners as Set<QueueOwner>)].flatMap(({ busyQueues }) => [...busyQueues]);
  if (queues.some(({ isHoldingBack }) => isHoldingBack)) return true;
  const commands = new Set(
    queues.flatMap((queue) => [queue.oldest ?? [], queue.lastCommands()].flat()),
  );
  for (const command of commands) for (const other of command.ahead()) commands.add(other);
  for (const { waiter } of waits) if (waiter.command) commands.add(waiter.command);
  return queues.length > 0 && [...commands].some(({ hasListener }) => hasListener);
}

/** A pipe that was disposed of still carries packets while a launch is pending at each of its ends. */
function isCutOff({ dismissed, layout, launches }: PipeState): boolean {
  return dismissed && (layout.host !== undefined || launches.pending < 2);
}

/** Keeps the process alive until each wait has looked once more. */
function noteRunningOut(): void {
  if (waits.size === 0) return;
  hasRunOut = true;
  void clock.sleep(2 * longestSleep).then(() => (hasRunOut = false));
}

/** The destructors of a driver's libraries would pull memory from under a kernel that still runs. */
function leaveKernels(code: number): void {
  for (const { waiter } of waits) {
    const message = `${waiter.name} may still have been waiting on ${waiter.waitsOn} at exit.`;
    console.error(`[CLHOST_PIPE] Error: ${message}`);
  }
  if (onDevice.size > 0 && isMainThread) skipDestructorsAtExit(Number(process.exitCode ?? code));
}

export class Wait {
  #since = clock.now();

  constructor(
    private readonly owner: QueueOwner,
    readonly waiter: Waiter,
  ) {
    waits.add(this);
    if (isGuarding) return;
    isGuarding = true;
    process.on('beforeExit', noteRunningOut).on('exit', leaveKernels);
  }

  /** What it waits for has come nearer. */
  renew(): void {
    this.#since = clock.now();
    noteProgress(this.owner, this.waiter.pipes);
  }

  /** Resolves when it is time to look again. Rejects if it is time to give up. */
  async pause(): Promise<void> {
    const [now, progress] = [clock.now(), this.owner.slot(progressIn)];
    if (this.owner.closed && !progress.sawClose)
      Object.assign(progress, { time: now, sawClose: true });
    const isIdle = now - progress.time > patience;
    const reason = this.#reasonToGiveUp(now, isIdle);
    if (reason) {
      const { name, waitsOn } = this.waiter;
      const message = `${name} was given up while it may have been waiting on ${waitsOn}: ${reason}. Move all of its packets, and await it, first`;
      throw new OpenCLError('CL_INVALID_OPERATION', message);
    }
    const quiet = now - this.#since;
    if (quiet < eagerTime) return clock.nextTurn();
    const ref = !isIdle || this.owner.closed || isAwaited();
    return clock.sleep(Math.min(Math.ceil(quiet / 16), longestSleep), { ref });
  }

  #reasonToGiveUp(now: number, isIdle: boolean): string | undefined {
    const { pipes, hasLostPeer } = this.waiter;
    if (isIdle && this.owner.closed) return 'the context was closed';
    if (isIdle && hasRunOut && !isAwaited()) return 'the script had nothing left to do';
    if (pipes.some(({ lastProgress }) => now - lastProgress <= patience)) return undefined;
    if (pipes.some(isCutOff)) return 'the pipe was disposed of';
    return hasLostPeer && isIdle ? 'the launch at the other end failed' : undefined;
  }

  end(): void {
    waits.delete(this);
  }
}
