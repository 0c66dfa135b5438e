/** A context on devices that hold one image at a time, and the gate of its queues. */
import { OpenCLError } from '../../ffi/index.js';
import type { ProgramOwner } from '../build/program/owner.js';
import type { Device } from '../runtime/device/device.js';
import type { Resource } from '../runtime/lifetime/resource.js';
import type { Command, Work } from '../runtime/queue/command.js';
import { Completion } from '../runtime/queue/completion.js';
import { Scheduler } from '../runtime/queue/scheduler.js';
import type { Gate } from '../runtime/queue/gate.js';
import type { Occupant, Residency } from './residency.js';

/** The image that a kernel of a program needs on a device. */
export type Occupants = (device: Device, kernel: string) => Occupant | undefined;

/** Waits for all, so that nothing is left running, and then rejects as the first that failed. */
export async function allEnded<Result>(tasks: readonly PromiseLike<Result>[]): Promise<Result[]> {
  await Promise.allSettled(tasks);
  return Promise.all(tasks);
}

export class Tenant implements Gate {
  readonly programs = new WeakMap<Resource, Occupants>();
  /** Set if its buffers could not be restored. */
  loss: Error | undefined;
  /** The queue that saves and restores, which alone passes the closed gate. */
  #service: Scheduler | undefined;

  constructor(
    readonly owner: ProgramOwner,
    readonly residencies: ReadonlyMap<Device, Residency>,
    readonly preloadsSplitKernels: boolean,
  ) {
    for (const residency of residencies.values()) residency.tenants.add(this);
  }

  /** The programming that keeps the gate closed. Buffers belong to all devices, so all queues wait. */
  get heldBy(): Promise<unknown> | undefined {
    for (const { change } of this.residencies.values()) if (change) return change;
    return undefined;
  }

  get isRunning(): boolean {
    return [...this.owner.busyQueues].some((queue) => queue.isRunning);
  }

  admits(command: Command): boolean {
    const { queue, work } = command;
    if (queue === this.#service) return true;
    if (this.heldBy) return false;
    if (this.loss) command.fail(this.loss);
    if (command.inheritFailure() || !work.uses || !work.enqueue) return true;
    const occupant = this.programs.get(work.uses)?.(queue.device, work.name);
    return !occupant || (this.residencies.get(queue.device) as Residency).admits(occupant, command);
  }

  reserve(bytes: number): void {
    for (const { tenants, device, capacity, liveBytes } of this.residencies.values()) {
      if (liveBytes + bytes <= capacity) continue;
      const holders = tenants.size > 1 ? ` of its ${tenants.size} contexts` : '';
      const message = `${device.name} has no room for ${bytes} bytes: buffers${holders} hold ${liveBytes} of its ${capacity}. Dispose of some`;
      throw new OpenCLError('CL_MEM_OBJECT_ALLOCATION_FAILURE', message);
    }
  }

  async leave(): Promise<void> {
    while (this.heldBy) await this.heldBy;
    for (const residency of this.residencies.values()) residency.tenants.delete(this);
  }

  /** Starts whatever the gate admits now. */
  resume(): void {
    for (const queue of [...this.owner.busyQueues]) queue.advance(Infinity);
  }

  /**
   * Runs work on one buffer each, past the closed gate. With its access, it would wait for the commands
   * that are held, so it only keeps the buffer alive.
   */
  async service(works: readonly Work[]): Promise<void> {
    if (works.length === 0) return;
    const { owner } = this;
    const mode = { outOfOrder: false, profiling: false };
    const queue = (this.#service ??= Scheduler.create(owner, owner.devices[0], mode));
    const commands = works.map((work) =>
      queue.submit(Object.assign(work, { uses: work.accesses[0]?.memory, accesses: [] }), []),
    );
    await allEnded(commands.map((command) => new Completion(command)));
  }
}
