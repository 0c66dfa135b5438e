/** The one way to extend a launch. Each kernel has a list of hooks, and each has a say in every launch. */
import type { cl_command_queue, cl_kernel, Pointer } from '../../../ffi/index.js';
import type { PipeUse, Plan, Route, Scheduler } from '../queue/index.js';
import type { WorkSizes } from './range.js';

export interface LaunchPlan extends Plan<void> {
  readonly sizes: WorkSizes;
  /** In their checked form. */
  readonly args: readonly unknown[];
}

export interface LaunchHook {
  /** At the call: may replace arguments, or throw to refuse them, before they are checked. */
  prepare?(args: unknown[]): void;
  /**
   * As a queue takes the launch: gives what the hook adds to this one. `keep` is for a kernel that may run
   * on after its command has settled. It puts off the other hooks' clean-up, until its result is called.
   */
  readonly attach?: (
    launch: LaunchPlan,
    queue: Scheduler,
    keep: () => () => void,
  ) => Attachment | undefined;
}

/** A hook's part in one launch. These are called in this order, and each for all hooks in theirs. */
export interface Attachment {
  readonly pipes?: PipeUse;
  /** Gives another way for all that `route` hands to the driver. */
  reroute?(route: Route): Route;
  /** Sets hidden arguments. It is called again if the driver lacked memory. */
  before?(kernel: cl_kernel): void;
  /** Enqueues one command behind the kernel. On an out-of-order queue, that must wait for the list `ran`. */
  after?(queue: cl_command_queue, ran: BigUint64Array | null, event: Pointer): void;
  /** The device has finished without error. Throws to fail the launch. */
  check?(): void;
  cleanUp?(): void;
}
