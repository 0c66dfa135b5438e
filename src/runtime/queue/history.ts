/**
 * Who is using an allocation, and which of its bytes are spoiled. Commands that conflict wait for each
 * other, and so settle in call order. So when a command settles, the bytes that are marked as spoiled
 * are exactly those that earlier calls have spoiled.
 */
import type { Resource } from '../lifetime/index.js';
import type { Command } from './command.js';
import type { Failure } from './failure.js';
import type { Scheduler } from './scheduler.js';
import { latestSerial } from './serial.js';
import { SpoiledBytes, type Area, type Span } from './spoiled-bytes.js';

export interface Storage extends Resource {
  readonly history: History;
  /** A command with this access is about to go to the driver, behind all that `queue` has given it. */
  prepare?(access: Access, queue: Scheduler): void;
}

export interface Access extends Area {
  readonly memory: Storage;
  /**
   * `fetch` reads for the host. `update` may read and may write. `overwrite` sets every byte. `order`
   * takes its turn as a write does, but touches nothing.
   */
  readonly kind: 'read' | 'fetch' | 'update' | 'overwrite' | 'order';
}

/** A pending command's reads or writes. It stands for the earlier ones of its in-order queue too. */
interface Use {
  start: number;
  end: number;
  readonly writes: boolean;
  command: Command;
}

/** Past this many open uses, one command waits for them all and stands in for them. */
const maxUses = 64;

const everything = { start: 0, end: Infinity };
const overlaps = (a: Span, b: Span): boolean => a.start < b.end && b.start < a.end;
export const writes = ({ kind }: Access): boolean => kind === 'update' || kind === 'overwrite';

export function covers(declared: Access, access: Access): boolean {
  return (
    declared.memory.history === access.memory.history &&
    declared.start <= access.start &&
    access.end <= declared.end &&
    (writes(declared) || !writes(access))
  );
}

export class History {
  /** The serial of the latest command at the time of the allocation. */
  readonly since = latestSerial();
  /** Whether no command has used the allocation yet. */
  isNew = true;
  #uses: Use[] = [];
  #spoiled: SpoiledBytes | undefined;
  /** The commands up to this serial may have run before the memory was damaged, so they make nothing good. */
  #distrusted = 0;
  /** How many kernels that were given up are still running, and may yet write to it. */
  #strayWriters = 0;

  /** Whether a transfer of any of its bytes counts as one of them all. */
  #movesWhole = false;

  /** For a driver that merges all sub-buffers into the allocation whenever it transfers a byte of that. */
  orderTransfersAsWhole(): void {
    if (!this.#movesWhole) for (const use of this.#uses) Object.assign(use, everything);
    this.#movesWhole = true;
  }

  /** Makes `command` wait for the earlier commands that it conflicts with. */
  record(given: Access, command: Command): void {
    const access = this.#movesWhole && !command.plan.sizes ? { ...given, ...everything } : given;
    this.isNew = false;
    const isPiped = !!command.run.pipes;
    if (this.#uses.length >= maxUses && !isPiped) {
      for (const use of this.#uses) command.waitFor(use.command);
      this.#uses = [{ start: 0, end: Infinity, writes: true, command }];
      return;
    }
    const writing = writes(access) || access.kind === 'order';
    let own: Use | undefined;
    for (const use of this.#uses) {
      const other = use.command;
      const bothPiped = isPiped && !!other.run.pipes;
      if (command.follows(use.command)) {
        // Piped launches pass each other, so they share a use only with their own kernel's.
        const alike = bothPiped
          ? other.plan.name === command.plan.name
          : !isPiped && !other.run.pipes;
        if (alike && use.writes === writing) own = use;
      } else if (!bothPiped && (writing || use.writes) && overlaps(use, access)) {
        command.waitFor(use.command);
      }
    }
    if (own) {
      own.start = Math.min(own.start, access.start);
      own.end = Math.max(own.end, access.end);
      own.command = command;
    } else {
      this.#uses.push({ start: access.start, end: access.end, writes: writing, command });
    }
  }

  /** Whether `test` holds for the pending commands, each of which stands for earlier ones of its queue. */
  isUsedOnlyBy(test: (command: Command) => boolean): boolean {
    return this.#uses.every(({ command }) => test(command));
  }

  /** The queue of a pending command that writes to it. */
  get writingQueue(): Scheduler | undefined {
    return this.#uses.find(({ writes, command }) => writes && !command.unqueued)?.command.queue;
  }

  /** The failure that has spoiled what `access` reads, going by the commands that have settled. */
  failureFor(access: Access): Failure | undefined {
    if (!this.#spoiled || access.kind === 'overwrite' || access.kind === 'order') return undefined;
    return this.#spoiled.failureIn(access)?.ofReaders;
  }

  settle(access: Access, command: Command): void {
    const uses = this.#uses;
    for (let index = uses.length - 1; index >= 0; index--) {
      if (uses[index]?.command !== command) continue;
      uses[index] = uses[uses.length - 1] as Use;
      uses.pop();
    }
    if (command.failure) {
      if (writes(access)) (this.#spoiled ??= new SpoiledBytes()).set(access, command.failure);
    } else if (this.#spoiled && access.kind === 'overwrite' && this.#trusts(command)) {
      this.#spoiled.set(access, undefined);
      if (this.#spoiled.isEmpty) this.#spoiled = undefined;
    }
  }

  /** Whether the bytes that `command` has set are sure to hold what it wrote. */
  #trusts({ serial, plan }: Command): boolean {
    return serial > this.#distrusted && (this.#strayWriters === 0 || plan.role === 'clear');
  }

  /** A failed launch's kernel runs on. Until the result is called, no write makes spoiled bytes good. */
  addStrayWriter(): () => void {
    this.#strayWriters++;
    return () => {
      this.#strayWriters--;
      this.#distrusted = latestSerial();
    };
  }

  /** The allocation is freed. Whatever still refers to it must not keep errors alive. */
  end(): void {
    this.#spoiled = undefined;
  }

  /** For a fault of the memory itself, which no command caused. */
  spoilAll(failure: Failure): void {
    this.#distrusted = latestSerial();
    (this.#spoiled = new SpoiledBytes()).set({ start: 0, end: Infinity }, failure);
  }
}
