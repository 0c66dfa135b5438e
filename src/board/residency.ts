/** Which image a board holds, and how that changes: drain, save, program, restore. */
import { isDeepStrictEqual } from 'node:util';
import { clock, OpenCLError } from '../../ffi/internal.js';
import { reasonOf } from '../../icd/internal.js';
import { now } from '../base/timeline.js';
import { allEnded, type Programmed } from '../build/program/index.js';
import type { BoardDescription } from '../format/board-description.js';
import { describeImage, layoutOf, memorySize } from '../format/board-image.js';
import type { ProgramBinary } from '../format/program-binary.js';
import type { Device } from '../runtime/device/index.js';
import { runningLaunch } from '../runtime/pipe/index.js';
import { latestSerial, type Command } from '../runtime/queue/index.js';
import { traced } from '../settings/index.js';
import type { Board, BoardImage } from './board.js';
import type { BoardGate } from './gate.js';
import { SavedBuffers } from './saved-buffers.js';

/** An image, wherever it is kept. Equal binaries have one key, in whichever program or context. */
export interface BinarySource {
  readonly key: string;
  readonly read: () => Promise<ProgramBinary>;
  /** For kernels that the driver has only while their image is resident. */
  readonly inDriver?: {
    readonly loaded: boolean;
    load(image: ProgramBinary): Promise<void>;
    unload(): void;
  };
}

/** An image that a program wants on a board. */
export interface ResidentImage extends BinarySource {
  readonly title: string;
  /** Whether its program still exists. */
  isAlive(): boolean;
  /** Why it may not be put on the board, if it may not. */
  readonly refusal?: string;
  onProgrammed(outcome: Pick<Programmed, 'preservedMemory' | 'profile'>): Programmed;
}

/** Those of the boards that are present. All contexts on a board share its one. */
export const residencies = new WeakMap<Device, Residency>();

export class Residency {
  readonly gates = new Set<BoardGate>();
  description: BoardDescription | undefined;
  resident: BinarySource | undefined;
  /** While the board is being programmed, this is pending and its contexts' gates are closed. */
  change: Promise<unknown> | undefined;
  /** Set while the board is of no use, until all of its contexts have closed. */
  loss: Error | undefined;

  readonly #requests = new Map<ResidentImage, Promise<Programmed | undefined>>();
  #lastRequest: Promise<unknown> = Promise.resolve();
  /** Those that use the resident image. */
  readonly #users = new Set<ResidentImage>();
  /** A failed programming fails the launches that had been called by then, up to `serial`. */
  readonly #failures = new WeakMap<ResidentImage, { serial: number; error: Error }>();
  #saved: SavedBuffers[] = [];
  #activity = '';

  /** With no `board`, it is an ordinary device that takes split kernels one at a time. */
  constructor(
    readonly device: Device,
    readonly board?: Board,
    /** Whether it is programmed even in the compile modes that program nothing. */
    readonly alwaysProgrammed = false,
  ) {
    this.description = board?.description;
  }

  get capacity(): number {
    return this.description ? memorySize(this.description) : Infinity;
  }

  get liveBytes(): number {
    return [...this.gates].reduce((sum, { owner }) => sum + owner.liveBytes, 0);
  }

  /** Whether no program that still exists is loaded or scheduled. */
  get isVacant(): boolean {
    return this.#requests.size === 0 && ![...this.#users].some((user) => user.isAlive());
  }

  /** What the programming in progress waits for. */
  get status(): string | undefined {
    const own = this.change && this.board?.status?.();
    return this.change && `${this.#activity}${own ? ` (the board says: ${own})` : ''}`;
  }

  /** Whether a launch may go now. If not, its image has been asked for. */
  admits(wanted: ResidentImage, launch: Command): boolean {
    if (this.#holds(wanted)) return true;
    const failure = this.#failures.get(wanted);
    if (wanted.refusal) {
      launch.fail(
        new OpenCLError('CL_INVALID_PROGRAM_EXECUTABLE', `${launch.plan.name}: ${wanted.refusal}`),
      );
    } else if (failure && launch.serial <= failure.serial) {
      launch.fail(failure.error);
    } else if (!this.#requests.has(wanted)) {
      this.request(wanted).catch(() => undefined); // The launch gets the error.
    }
    return !!launch.failure;
  }

  /** Puts an image on the board, after those asked for earlier. Gives nothing if it was there. */
  request(wanted: ResidentImage): Promise<Programmed | undefined> {
    const queued = now();
    const request =
      this.#requests.get(wanted) ?? this.#lastRequest.then(() => this.#serve(wanted, queued));
    this.#requests.set(wanted, request);
    this.#lastRequest = Promise.allSettled([this.#lastRequest, request]).then(() => undefined);
    return request;
  }

  /** A command of one of its queues is about to go to the driver. */
  started?(command: Command): void;

  leave(gate: BoardGate): Promise<void> {
    this.gates.delete(gate);
    return Promise.resolve();
  }

  async overwriteMemory(byte: number): Promise<void> {
    if (!this.change) throw new TypeError('overwriteMemory: the board is not being programmed.');
    await allEnded(this.#saved.map((saved) => saved.overwrite(byte)));
  }

  #holds(wanted: ResidentImage): boolean {
    const holds = wanted.key === this.resident?.key && (wanted.inDriver?.loaded ?? true);
    if (!holds || this.#users.has(wanted)) return holds;
    for (const user of this.#users) if (!user.isAlive()) this.#dismiss(user);
    this.#users.add(wanted);
    return true;
  }

  /**
   * What must end before the gates close: another board's saving of the same buffers, or a kernel on a
   * pipe, which may wait for a command that is yet to start.
   */
  #obstacle(): Promise<unknown> | undefined {
    const gates = [...this.gates];
    return (
      gates.map(({ owner }) => runningLaunch(owner)).find(Boolean) ??
      gates.find(({ owner, heldBy }) => heldBy && owner.liveBytes > 0)?.heldBy
    );
  }

  async #serve(wanted: ResidentImage, queued: bigint): Promise<Programmed | undefined> {
    for (let obstacle; (obstacle = this.#obstacle());) await obstacle;
    let reopen!: () => void;
    this.change = new Promise<void>((resolve) => (reopen = resolve));
    // The commands at the closed gates are not polled, and a board's promise may hold no handle.
    const keepAlive = clock.setInterval(() => undefined, 60_000);
    try {
      return await traced(
        'programming',
        `program ${this.device.name}`,
        () => this.#load(wanted, queued),
        (event) => ({ device: this.device.id, preservedMemory: event?.preservedMemory }),
      );
    } catch (cause) {
      const status = cause instanceof OpenCLError ? cause.status : 'CL_DEVICE_NOT_AVAILABLE';
      const message = `${this.device.name} could not be programmed with ${wanted.title}. The next launch tries again\n${reasonOf(cause)}`;
      const error = this.loss ?? new OpenCLError(status, message, { cause });
      this.#failures.set(wanted, { serial: latestSerial(), error });
      throw error;
    } finally {
      // The launches that waited start, or fail, before the next request can take their image away.
      this.change = undefined;
      keepAlive.clear();
      for (const gate of this.gates) gate.resume();
      this.#requests.delete(wanted);
      reopen();
    }
  }

  async #load(wanted: ResidentImage, queued: bigint): Promise<Programmed | undefined> {
    if (this.loss) throw this.loss;
    if (this.#holds(wanted)) return undefined;
    const submitted = now();
    this.#activity = `reading ${wanted.title}`;
    const image = await wanted.read();
    await this.prepare(wanted, image);
    if (this.#holds(wanted)) return undefined;
    try {
      this.#activity = `waiting for running commands to end, to load ${wanted.title}`;
      while ([...this.gates].some((gate) => gate.isRunning)) await clock.sleep(1);
      const started = now();
      this.#activity = `loading ${wanted.title}`;
      const preservedMemory = await this.replace(wanted, image);
      this.resident = { key: wanted.key, read: wanted.read };
      this.#users.add(wanted);
      const profile = { queued, submitted, started, ended: now() };
      return wanted.onProgrammed({ preservedMemory, profile });
    } catch (error) {
      wanted.inDriver?.unload();
      throw error;
    }
  }

  #dismiss(user: ResidentImage): void {
    user.inDriver?.unload();
    this.#users.delete(user);
  }

  /** What can be done for an image before the board is touched. */
  protected async prepare(wanted: ResidentImage, image: ProgramBinary): Promise<void> {
    await wanted.inDriver?.load(image);
  }

  protected evict(): void {
    for (const user of this.#users) this.#dismiss(user);
    this.resident = undefined;
  }

  /** Gives whether the board kept its memory. */
  protected async replace(
    _wanted: ResidentImage,
    source: ProgramBinary,
  ): Promise<boolean | undefined> {
    const { board, liveBytes } = this;
    if (!board) return (this.evict(), true);
    const image = { binary: source.bytes, description: describeImage(board.description, source) };
    const room = memorySize(image.description);
    if (liveBytes > room) {
      const message = `The image has ${room} bytes of memory, but buffers hold ${liveBytes}. Dispose of some`;
      throw new OpenCLError('CL_MEM_OBJECT_ALLOCATION_FAILURE', message);
    }
    await board.beforeProgramming?.(image);
    let loaded: BoardImage | undefined;
    let preserved: boolean;
    try {
      preserved = await this.#program(board, image);
      this.description = { ...(loaded = image).description, kernels: [] };
    } finally {
      await board.afterProgramming?.(loaded);
    }
    this.description = image.description;
    return preserved;
  }

  async #program(board: Board, image: BoardImage): Promise<boolean> {
    const before = this.description as BoardDescription;
    const moves = !isDeepStrictEqual(layoutOf(before), layoutOf(image.description));
    this.#saved = [...this.gates].map((gate) => new SavedBuffers(gate, this.device));
    try {
      if (moves) await this.#move('save');
      // From here on, what the board holds is unknown until programming has succeeded.
      this.evict();
      this.description = { ...before, kernels: [] };
      if (await board.programPreserving?.(image)) return !moves;
      if (!moves) await this.#move('save');
      await board.program(image);
      return false;
    } finally {
      await this.#move('restore');
      this.#saved = [];
    }
  }

  async #move(step: 'save' | 'restore'): Promise<void> {
    const activity = this.#activity;
    this.#activity = `${step === 'save' ? 'saving' : 'restoring'} its buffers`;
    await allEnded(this.#saved.map((saved) => saved[step]()));
    this.#activity = activity;
  }
}
