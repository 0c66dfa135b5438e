import type { cl_context, FunctionTable } from '../../../ffi/index.js';
import type { internal } from '../../base/internal.js';
import type { Settings } from '../../settings/index.js';
import type { Device } from '../device/index.js';
import type { Releaser } from './releaser.js';
import type { Resource } from './resource.js';

/**
 * A context, as its resources see it. Each layer above extends this with the parts that it adds, and
 * `context/` puts them all into one object.
 */
export interface Owner {
  readonly cl: FunctionTable;
  readonly handle: cl_context;
  readonly devices: readonly [Device, ...Device[]];
  readonly settings: Settings;
  readonly resources: Set<Resource>;
  readonly releaser: Releaser;
  readonly liveBytes: number;
  /** True from the call of `close` on, while earlier work may still be running. */
  readonly closed: boolean;
  assertOpen(caller: string): void;
  /** Runs work outside the queues, such as a build. `close` waits for it. */
  run<Result>(caller: string, start: () => Promise<Result>): Promise<Result>;
  /** Gives the driver the memory that was kept for reuse. Returns whether there was any. */
  reclaim(): boolean;
  /** Tells the context's `'notify'` listeners. */
  notify(message: string): void;
  /** The same, or a warning of the process if there are none. */
  report(code: string, message: string): void;
  /** Hands what a kernel has printed to the context's `'print'` listeners, or else to standard output. */
  print(text: string, kernel: string): void;
  /** State that a module keeps for each context. `make` is its key, and is called at the first use. */
  slot<Value>(make: (owner: this) => Value): Value;
}

/** The public context, as a layer below it sees it. */
export interface Parent<Inner extends Owner = Owner> {
  readonly [internal]: Inner;
}

/** The contexts of this thread, until they have finished closing. */
export const openOwners = new Set<Owner>();
