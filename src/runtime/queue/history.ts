/** Who is using a piece of memory, so that commands which share it take effect in call order. */
import type { Resource } from '../lifetime/resource.js';
import type { Command } from './command.js';
import type { Failure } from './failure.js';

/** Bytes of an allocation, `end` excluded. */
export interface Span {
  readonly start: number;
  readonly end: number;
}

export interface Access extends Span {
  readonly memory: Resource & { readonly history: History };
  /** `fetch` reads for the host, and `update` may both read and write. */
  readonly kind: 'read' | 'fetch' | 'update' | 'overwrite';
}

interface Use {
  start: number;
  end: number;
  readonly writes: boolean;
  command: Command;
}

/** The part that a failed command was to write. */
interface Fault extends Span {
  readonly failure: Failure;
  /** The `serial` of the first read that it failed. Later commands are clear of it. */
  readAt: number;
}

/** Past this many open uses, one command waits for them all and stands in for them. */
const maxUses = 64;

const overlaps = (a: Span, b: Span): boolean => a.start < b.end && b.start < a.end;
const covers = (a: Span, b: Span): boolean => a.start <= b.start && b.end <= a.end;
const writes = ({ kind }: Access): boolean => kind === 'update' || kind === 'overwrite';

export class History {
  #uses: Use[] = [];
  #fault: Fault | undefined;

  /** Makes `command` wait for the earlier commands that it conflicts with. */
  record(access: Access, command: Command): void {
    if (this.#uses.length >= maxUses) {
      for (const use of this.#uses) command.waitFor(use.command);
      this.#uses = [{ start: 0, end: Infinity, writes: true, command }];
      return;
    }
    const writing = writes(access);
    let own: Use | undefined;
    for (const use of this.#uses) {
      if (command.follows(use.command)) own = use.writes === writing ? use : own;
      else if ((writing || use.writes) && overlaps(use, access)) command.waitFor(use.command);
    }
    if (own) {
      own.start = Math.min(own.start, access.start);
      own.end = Math.max(own.end, access.end);
      own.command = command;
    } else {
      this.#uses.push({ start: access.start, end: access.end, writes: writing, command });
    }
  }

  /**
   * The failure that spoils what `access` reads. Once the user knows of it, kernels may use the memory
   * again, but the next read still fails. That is in call order, as readers settle in any order.
   */
  failureFor(access: Access, { serial }: Command): Failure | undefined {
    const fault = this.#fault;
    if (!fault || access.kind === 'overwrite' || !overlaps(fault, access)) return undefined;
    if (serial > fault.readAt) return undefined;
    if (access.kind === 'fetch') fault.readAt = serial;
    return access.kind === 'fetch' || !fault.failure.reported ? fault.failure : undefined;
  }

  settle(access: Access, command: Command): void {
    const uses = this.#uses;
    for (let index = uses.length - 1; index >= 0; index--) {
      if (uses[index]?.command !== command) continue;
      uses[index] = uses[uses.length - 1] as Use;
      uses.pop();
    }
    if (!writes(access) || access.start === access.end) return;
    const { failure } = command;
    const earlier = this.#fault && !covers(access, this.#fault) ? this.#fault : undefined;
    this.#fault = earlier;
    if (!failure) return;
    const { start, end } = earlier?.readAt === Infinity ? earlier : access;
    const span = { start: Math.min(access.start, start), end: Math.max(access.end, end) };
    this.#fault = { ...span, failure, readAt: Infinity };
  }
}
