/** What a layer above tells a queue: a call makes a `Plan`, and its command opens a `Run` of that. */
import type { cl_command_queue, cl_event, Pointer } from '../../../ffi/index.js';
import type { Resource } from '../lifetime/index.js';
import type { Command } from './command.js';
import type { Access } from './history.js';
import type { Scheduler } from './scheduler.js';

/**
 * What sets a command apart from the plain ones, which only read and write their accesses.
 *
 * - `host` has effects on the host too: it calls the user's code, or prints.
 * - `native` is a foreign library's.
 * - `marker` and `barrier` wait for the commands ahead. `drain` does so without sharing their failures.
 * - `reservation` holds a place for commands that are made later.
 * - `upload` fills a new buffer, so it may pass a reservation at once.
 * - `clear` writes nothing, and takes spoiled bytes as they are.
 */
export type Role =
  'host' | 'native' | 'marker' | 'barrier' | 'drain' | 'reservation' | 'upload' | 'clear';

/** What a call asked for. Its arguments are checked, it never changes, and it holds nothing to free. */
export interface Plan<Result = unknown> {
  /** For messages: a kernel's name, or a method's. */
  readonly name: string;
  readonly accesses: readonly Access[];
  /** What it needs besides memory. */
  readonly uses?: Resource;
  readonly role?: Role;
  /** The user's array that it reads or writes when its turn comes. */
  readonly borrows?: Uint8Array;
  /** How many commands the driver gets besides the first, if those can be many. */
  readonly extraCommands?: number;
  /** For a launch. */
  readonly sizes?: { readonly global: readonly number[]; readonly local?: readonly number[] };
  /** Whether it holds and touches just what `earlier` does, so that one command can stand for both. */
  repeats?(earlier: Plan): boolean;
  /** Called as a queue takes the command, during the user's call. It does not throw. */
  open(queue: Scheduler): Run<Result>;
}

/** The state of one command, from its call until it settles. */
export interface Run<Result = unknown> {
  /** A launch that uses pipes or channels. Those order themselves among each other, not by `History`. */
  readonly pipes?: PipeUse;
  /** The way to the device, or none if there is nothing to do. `isAlone`: no device has other work. */
  route(isAlone: boolean): Route | undefined;
  /** Before the user's call returns: copies what it may not borrow. Gives the host's bytes that it holds. */
  detach?(): number;
  timing?(): Timing;
  /** Called once the device has finished without error. It may throw, which fails the command. */
  result?(command: Command): Result;
  /** Called last, whatever happened. */
  cleanUp?(): void;
}

export interface Route {
  /**
   * Where `go` waits for the device: nowhere; on this thread, for under a millisecond or for no longer than
   * a copy would take; or aside, behind the promise that it returns, once the commands ahead have ended.
   */
  readonly waits: 'nowhere' | 'here' | 'aside';
  /** Whether the command needs an event of its own. Otherwise it may end with a batch of others. */
  readonly needsEvent?: boolean;
  /** After a lack of memory it is called again, and goes on from where it stopped. */
  go(queue: cl_command_queue, event: Pointer): unknown;
}

/** For the stall report. */
export interface PipeUse {
  readonly waitsOn: string;
  /** By `clock.now`, when it was last seen to advance. A kernel that streams may rightly run for days. */
  readonly lastProgress: number;
}

/** Where a profile comes from, if not from the event that marks the command's end. */
export interface Timing {
  readonly first?: cl_event;
  readonly last?: cl_event;
  /** For many commands to the driver, none of whose events were kept. */
  readonly milliseconds?: number;
}

export const none: readonly never[] = [];

/** A plan whose commands have no state. Without a route, they only take their turn. */
export class PlainPlan implements Plan<void>, Run<void> {
  constructor(
    readonly name: string,
    readonly accesses: readonly Access[],
    private readonly way?: Route,
    readonly role?: Role,
  ) {}

  open(): this {
    return this;
  }

  route(): Route | undefined {
    return this.way;
  }
}
