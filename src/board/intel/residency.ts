/**
 * Which image a board of Intel's runtime holds.
 *
 * Left alone, the runtime programs a board inside whichever call finds a launch ready, and that blocks
 * the event loop for seconds. Releasing any program also discards the bitstream of the loaded one, which
 * crashes the next change back to it. So the runtime is given the programs of one image at a time. To
 * change the image, they are all released and the new one is created on another thread, which the
 * runtime takes for a first program and loads eagerly.
 */
import { CL, OpenCLError, queryInteger, type cl_device_id } from '../../../ffi/internal.js';
import { readDeviceInfo } from '../../../icd/internal.js';
import { entryOf } from '../../base/maps.js';
import { loadInDriver, loadKernels } from '../../build/program/index.js';
import type { Loaded, ProgramOwner } from '../../build/program/index.js';
import type { NativeProgram } from '../../build/toolchain/index.js';
import type { BoardDescription } from '../../format/board-description.js';
import { intelDescription } from '../../format/intel/index.js';
import type { ProgramBinary } from '../../format/program-binary.js';
import { backingOf, presentBoards, type Device } from '../../runtime/device/index.js';
import { boardEnds, PipedLaunch, type BoardEnd } from '../../runtime/pipe/index.js';
import type { Command, Scheduler } from '../../runtime/queue/index.js';
import type { BoardGate } from '../gate.js';
import { residencies, Residency, type ResidentImage } from '../residency.js';
import { rescueBuffers } from './rescue.js';

/** A context's program for the resident image. It outlasts those that share it, and the context too. */
interface Anchor {
  readonly program: NativeProgram;
  release(): void;
}

/** Both loaders lead to one board. */
const byHandle = new Map<cl_device_id, IntelResidency>();

const bare = ({ name, memories }: BoardDescription): BoardDescription => ({
  name,
  memories,
  kernels: [],
});

function anchorOf(native: NativeProgram): Anchor {
  const { cl, handle, releaser } = native.owner;
  const program = native.retain();
  program.hold();
  // The runtime never frees a context that is released before its programs.
  cl.clRetainContext(handle);
  const releaseContext = releaser.adopt('clReleaseContext', handle);
  return {
    program,
    release() {
      program.dispose();
      program.drop();
      releaseContext();
    },
  };
}

function isShared({ program: { owner, handle } }: Anchor): boolean {
  const query = owner.cl.clGetProgramInfo.bind(null, handle, CL.PROGRAM_REFERENCE_COUNT);
  return queryInteger(query, 4) > 1;
}

export class IntelResidency extends Residency {
  readonly #anchors = new Map<ProgramOwner, Anchor>();
  /** The pipes that launches have used since the board was last programmed. */
  readonly #pipes = new Set<BoardEnd>();
  readonly #driven = new Set<Scheduler>();
  #driving: Promise<unknown> = Promise.resolve();
  #loading: Promise<unknown> = Promise.resolve();

  static of(device: Device): IntelResidency {
    const residency = entryOf(byHandle, backingOf(device).handle, () => new IntelResidency(device));
    residencies.set(device, residency);
    return residency;
  }

  /** While a board is being programmed, any call to the runtime waits for that. */
  static get isAnyChanging(): boolean {
    return [...byHandle.values()].some(({ change }) => change !== undefined);
  }

  /** Asks the runtime what the board holds. Another process may have programmed it meanwhile. */
  refresh(): void {
    const { driver, handle } = backingOf(this.device);
    presentBoards.set(handle, { info: readDeviceInfo(driver.cl, handle), board: this.description });
  }

  /** All images of a board have the same memories, so any of them tells those. */
  learnFrom(image: BoardDescription): void {
    if (!this.description) this.#describe(bare(image));
  }

  /** Gives the driver a program of the image that is resident, or is to become so. */
  async load(owner: ProgramOwner, device: Device, image: ProgramBinary): Promise<Loaded> {
    const how = { origin: 'binary' } as const;
    const anchor = this.#anchors.get(owner);
    if (anchor) return loadKernels(anchor.program.retain(), image, how);
    const loaded = await loadInDriver(owner, device, image, how);
    this.#anchors.set(owner, anchorOf(loaded.native as NativeProgram));
    return loaded;
  }

  /** Runs what gives the driver a program while no image is being changed. */
  inTurn<Result>(task: () => Promise<Result>): Promise<Result> {
    const result = this.#loading.then(task);
    this.#loading = result.catch(() => undefined);
    return result;
  }

  override started(command: Command): void {
    const { queue, run } = command;
    const launch = run.pipes;
    if (launch instanceof PipedLaunch) {
      for (const end of launch.pipes.flatMap((pipe) => boardEnds.get(pipe) ?? [])) {
        end.open(command);
        this.#pipes.add(end);
        end.onFree = () => this.#pipes.delete(end);
      }
    } else if (queue.isRunning) {
      this.#drive(queue);
    }
  }

  override async leave(gate: BoardGate): Promise<void> {
    await super.leave(gate);
    if (this.gates.size > 0) return;
    await this.inTurn(async () => {
      if (this.gates.size > 0) return;
      await this.#vacate();
      this.loss = undefined;
    });
  }

  protected override async prepare(wanted: ResidentImage, image: ProgramBinary): Promise<void> {
    // Only a change gets rid of the programs that closed contexts have left.
    const isTidy = [...this.#anchors.keys()].every(({ closed }) => !closed);
    if (isTidy && wanted.key === this.resident?.key)
      await this.inTurn(() => super.prepare(wanted, image));
  }

  /** The runtime does not tell whether the board kept its memory. */
  protected override replace(wanted: ResidentImage, image: ProgramBinary): Promise<undefined> {
    return this.inTurn(async () => {
      const description = intelDescription(image.bytes);
      const { name } = this.device.info;
      for (const { owner } of this.gates) owner.reclaim(); // The runtime would save that memory too.
      await this.#vacate();
      await wanted.inDriver?.load(image);
      this.refresh();
      await this.#assertProgrammed(name, description);
      if (description) this.#describe(description);
      return undefined;
    });
  }

  #describe(board: BoardDescription): void {
    this.description = board;
    presentBoards.set(backingOf(this.device).handle, { info: this.device.info, board });
  }

  /**
   * The runtime reports no failure of eager programming. It then keeps the earlier list of kernels, and
   * has lost its handle of the board, so that it can no longer ask for the board's name.
   */
  async #assertProgrammed(name: string, description: BoardDescription | undefined): Promise<void> {
    const { name: present, builtInKernels = [] } = this.device.info;
    const kernels = description?.kernels ?? [];
    if (present === name && kernels.every((one) => builtInKernels.includes(one.name))) return;
    // Only the attempt that saves the buffers loses the handle. What is not rescued fails to be read.
    if (present !== name) await Promise.allSettled([...this.gates].map(rescueBuffers));
    const message = `Intel's runtime could not program ${name}, and no longer reaches it. Close all of its contexts, and create another. Until then, one with no other board can read its buffers`;
    throw (this.loss = new OpenCLError('CL_DEVICE_NOT_AVAILABLE', message));
  }

  /** Takes all programs from the runtime. The board itself keeps its image. */
  async #vacate(): Promise<void> {
    await this.#driving;
    const pipes = [...this.#pipes];
    this.#pipes.clear();
    if (this.gates.size > 0 && !this.loss) for (const pipe of pipes) await pipe.close();
    this.evict();
    if (this.description) this.#describe(bare(this.description));
    const owners = [...this.#anchors.keys(), ...[...this.gates].map(({ owner }) => owner)];
    const released = (): Promise<unknown> =>
      Promise.all(owners.map(({ releaser }) => releaser.drained()));
    await released();
    if (this.gates.size > 0 && [...this.#anchors.values()].some(isShared)) {
      const message = 'A kernel that was given up is still running on it. Let that end first';
      throw new OpenCLError('CL_DEVICE_NOT_AVAILABLE', message);
    }
    for (const anchor of this.#anchors.values()) anchor.release();
    this.#anchors.clear();
    await released();
  }

  /**
   * The runtime has no thread of its own, and starts a queue's next command only inside a call. So
   * another thread waits for the queue, which spares each command the wait for the next poll.
   */
  #drive(queue: Scheduler): void {
    const { owner, handle } = queue;
    if (owner.closed || this.#driven.has(queue)) return;
    this.#driven.add(queue);
    queue.hold();
    const finish = async (): Promise<void> => {
      this.#driven.delete(queue);
      // The commands report their own failures.
      if (queue.isRunning) await owner.cl.offThread.clFinish(handle).catch(() => undefined);
      queue.drop();
    };
    this.#driving = owner.run('launch', () => this.#driving.then(finish));
  }
}
