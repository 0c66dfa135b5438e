/** A launch on its way to the driver. */
import type { cl_command_queue, cl_kernel, Pointer } from '../../../ffi/index.js';
import type { Resource } from '../lifetime/index.js';
import { KeptEvent, type Access, type Scheduler } from '../queue/index.js';
import type { PipeUse, Plan, Route, Run, Timing } from '../queue/index.js';
import type { Attachment, LaunchHook, LaunchPlan } from './hook.js';
import type { WorkSizes } from './range.js';
import type { Part } from './shape.js';

export interface Launcher {
  readonly signature: { readonly name: string };
  readonly mayPrint: boolean;
  /** They change when a board loads the program again. */
  readonly handles?: { readonly kernel: cl_kernel };
  enqueue(queue: cl_command_queue, part: Part, args: readonly unknown[], event: Pointer): void;
}

/** Most launches are one call of the driver's and have no state, so the plan is its own run and route. */
export class Launch implements LaunchPlan, Run<void>, Route {
  constructor(
    readonly kernel: Launcher,
    readonly uses: Resource,
    readonly accesses: readonly Access[],
    readonly sizes: WorkSizes,
    readonly args: readonly unknown[],
    readonly hooks: readonly LaunchHook[],
  ) {}

  get name(): string {
    return this.kernel.signature.name;
  }

  get role(): Plan['role'] {
    return this.kernel.mayPrint ? 'host' : undefined;
  }

  get waits(): Route['waits'] {
    return 'nowhere';
  }

  get #isBare(): boolean {
    return this.hooks.length === 0 && this.sizes.parts.length === 1;
  }

  /** Each kernel has its own list of accesses, so the same list means the same kernel and buffers. */
  repeats(earlier: Plan): boolean {
    return (
      earlier.accesses === this.accesses &&
      this.#isBare &&
      earlier instanceof Launch &&
      earlier.kernel === this.kernel
    );
  }

  open(queue: Scheduler): Run<void> {
    return this.#isBare ? this : new SteppedLaunch(this, queue);
  }

  route(): Route {
    return this;
  }

  go(queue: cl_command_queue, event: Pointer): void {
    this.kernel.enqueue(queue, this.sizes.parts[0] as Part, this.args, event);
  }
}

/** A launch that is several commands to the driver: the parts of its range, then those of its hooks. */
class SteppedLaunch implements Run<void> {
  readonly pipes: PipeUse | undefined;
  readonly #attachments: Attachment[] = [];
  readonly #followers: readonly Attachment[];
  readonly #route: Route;
  /** By step, the events that are needed later. */
  readonly #events: (KeptEvent | undefined)[] = [];
  /** The hook that has put off the others' clean-up. */
  #keeper: Attachment | undefined;

  constructor(
    private readonly launch: Launch,
    private readonly queue: Scheduler,
  ) {
    let route: Route = { waits: 'nowhere', go: (handle, event) => this.#go(handle, event) };
    for (const { attach } of launch.hooks) {
      const attachment: Attachment | undefined = attach?.(launch, queue, () => {
        this.#keeper = attachment;
        return () => this.#cleanUpBut(attachment);
      });
      if (!attachment) continue;
      this.#attachments.push(attachment);
      this.pipes ??= attachment.pipes;
      route = attachment.reroute?.(route) ?? route;
    }
    this.#followers = this.#attachments.filter((attachment) => 'after' in attachment);
    this.#route = route;
  }

  route(): Route {
    return this.#route;
  }

  timing(): Timing {
    const events = this.#events;
    return { first: events[0]?.handle, last: events[this.launch.sizes.parts.length - 1]?.handle };
  }

  result(): void {
    for (const attachment of this.#attachments) attachment.check?.();
  }

  cleanUp(): void {
    if (this.#keeper) this.#keeper.cleanUp?.();
    else this.#cleanUpBut(undefined);
  }

  #cleanUpBut(keeper: Attachment | undefined): void {
    for (const attachment of this.#attachments) if (attachment !== keeper) attachment.cleanUp?.();
    for (const event of this.#events) event?.release();
  }

  #go(handle: cl_command_queue, event: Pointer): void {
    const { owner, outOfOrder, profiling } = this.queue;
    const { kernel, sizes } = this.launch;
    const [events, parts] = [this.#events, sizes.parts.length];
    const last = parts + this.#followers.length - 1;
    if (events.length < parts) {
      for (const one of this.#attachments) one.before?.(kernel.handles?.kernel as cl_kernel);
    }
    for (let step = events.length; step < last; step++) {
      const isTimed = profiling && (step === 0 || step === parts - 1);
      if (isTimed || (outOfOrder && step >= parts - 1)) {
        events.push(new KeptEvent(owner.cl, (slot) => this.#take(step, handle, slot)));
      } else {
        this.#take(step, handle, null);
        events.push(undefined);
      }
    }
    this.#take(last, handle, event);
  }

  #take(step: number, handle: cl_command_queue, event: Pointer): void {
    const { owner, outOfOrder } = this.queue;
    const { kernel, sizes, args } = this.launch;
    const part = sizes.parts[step];
    if (part) {
      if (outOfOrder && step > 0) owner.cl.clEnqueueBarrierWithWaitList(handle, 0, null, null);
      kernel.enqueue(handle, part, args, event);
    } else {
      const ran = (outOfOrder && this.#events[step - 1]?.list) || null;
      this.#followers[step - sizes.parts.length]?.after?.(handle, ran, event);
    }
  }
}
