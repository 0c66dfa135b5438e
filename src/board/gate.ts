/** Holds the commands of a context back while one of its boards is being programmed. */
import { OpenCLError } from '../../ffi/index.js';
import { allEnded, type ProgramOwner } from '../build/program/index.js';
import type { BoardDescription } from '../format/board-description.js';
import type { Device } from '../runtime/device/index.js';
import type { Resource } from '../runtime/lifetime/index.js';
import { Memory } from '../runtime/memory/index.js';
import { PipedLaunch } from '../runtime/pipe/index.js';
import { Completion, pollSoon, Scheduler } from '../runtime/queue/index.js';
import type { Access, Command, Gate, HoldUp, Plan } from '../runtime/queue/index.js';
import { residencies, Residency, type ResidentImage } from './residency.js';

/** Why a launch's pipes cannot be bound to the channels of this image, if they cannot. */
function bindingError(
  { kernels, hostPipes = [] }: BoardDescription,
  { name, connections }: PipedLaunch,
): Error | undefined {
  const parameters = kernels.find((kernel) => kernel.name === name)?.parameters ?? [];
  for (const [index, { layout, title }] of connections.passed) {
    const parameter = parameters[index];
    const channel = hostPipes.find((pipe) => pipe.name === (parameter?.channel ?? parameter?.name));
    if (!channel) continue;
    const { type, host, capacity = 0 } = layout;
    const { width = type.size, depth = capacity } = channel;
    const side = channel.direction === 'to-device' ? 'write' : 'read';
    if (host === side && type.size === width && capacity <= depth) continue;
    const message = `${name}: ${title} does not fit the board's channel ${channel.name}, which needs host: '${side}', packets of ${width} bytes and a capacity of at most ${depth}`;
    return new OpenCLError('CL_INVALID_ARG_VALUE', message);
  }
  return undefined;
}

export class BoardGate implements Gate {
  /** For each program, device and kernel, the image that a launch needs. */
  readonly images = new WeakMap<Resource, Map<Device, Map<string, ResidentImage>>>();
  readonly residencies: readonly Residency[];
  /** Set if its buffers could not be restored. */
  loss: Error | undefined;
  /** The allocations that the host can still read, although their board is lost. */
  readonly rescued = new WeakSet<Memory>();
  /** The queue that saves and restores, which alone passes the closed gate. */
  #service: Scheduler | undefined;

  constructor(readonly owner: ProgramOwner) {
    this.residencies = owner.devices.map((one) => residencies.get(one) ?? new Residency(one));
    for (const { gates } of this.residencies) gates.add(this);
  }

  residencyOf(device: Device): Residency {
    return this.residencies[this.owner.devices.indexOf(device)] as Residency;
  }

  /** The programming that keeps the gate closed. Buffers belong to all devices, so all queues wait. */
  get heldBy(): Promise<unknown> | undefined {
    return this.residencies.find(({ change }) => change !== undefined)?.change;
  }

  get isRunning(): boolean {
    return [...this.owner.busyQueues].some((queue) => queue.isRunning);
  }

  admits(command: Command): boolean {
    const { queue, plan, run } = command;
    if (queue === this.#service) return true;
    if (this.heldBy) return false;
    const loss = this.loss ?? this.residencies.find((one) => one.loss)?.loss;
    if (loss && !this.#readsRescued(command)) command.fail(loss);
    if (command.inheritFailure() || !run.route(false)) return true;
    const images = plan.uses && this.images.get(plan.uses)?.get(queue.device);
    const wanted = images?.get(plan.name) ?? images?.get('');
    const residency = this.residencyOf(queue.device);
    if (wanted && !residency.admits(wanted, command)) return false;
    const { description } = residency;
    const { pipes } = run;
    const misfit = description && pipes instanceof PipedLaunch && bindingError(description, pipes);
    if (misfit) command.fail(misfit);
    if (!command.failure) residency.started?.(command);
    return true;
  }

  #readsRescued({ plan, accesses }: Command): boolean {
    const isRescued = ({ kind, memory }: Access): boolean =>
      (kind === 'fetch' || kind === 'order') &&
      memory instanceof Memory &&
      this.rescued.has(memory.root);
    return !plan.uses && accesses.length > 0 && accesses.every(isRescued);
  }

  holdUps(): HoldUp[] {
    return this.residencies.flatMap(({ change, device, status = '', gates }) => {
      const others = [...gates]
        .flatMap((gate) => (gate === this ? [] : [...gate.owner.busyQueues]))
        .filter(({ isRunning }) => isRunning);
      return change ? { cause: change, description: `${device.name} is ${status}`, others } : [];
    });
  }

  reserve(bytes: number): void {
    for (const { gates, device, capacity, liveBytes } of this.residencies) {
      if (liveBytes + bytes <= capacity) continue;
      const holders = gates.size > 1 ? ` of its ${gates.size} contexts` : '';
      const message = `${device.name} has no room for ${bytes} bytes: buffers${holders} hold ${liveBytes} of its ${capacity}. Dispose of some`;
      throw new OpenCLError('CL_MEM_OBJECT_ALLOCATION_FAILURE', message);
    }
  }

  async leave(): Promise<void> {
    while (this.heldBy) await this.heldBy;
    await Promise.all(this.residencies.map((residency) => residency.leave(this)));
  }

  /** Starts whatever the gate admits now. */
  resume(): void {
    for (const queue of [...this.owner.busyQueues]) queue.advance(Infinity);
    pollSoon();
  }

  /**
   * Runs plans past the closed gate. Each is on one buffer, which it keeps alive through `uses`: as an
   * access, that would make it wait for the commands that the gate holds back.
   */
  async service(plans: readonly Plan[]): Promise<void> {
    if (plans.length === 0) return;
    const { owner } = this;
    const mode = { outOfOrder: false, profiling: false };
    const queue = (this.#service ??= Scheduler.create(owner, owner.devices[0], mode));
    const commands = plans.map((plan) => {
      const open: Plan['open'] = (own) => plan.open(own);
      return queue.submit(
        { name: plan.name, uses: plan.accesses[0]?.memory, accesses: [], open },
        [],
      );
    });
    await allEnded(commands.map((command) => new Completion(command)));
  }
}

export function installGate(owner: ProgramOwner): BoardGate {
  return (owner.gate = new BoardGate(owner));
}
