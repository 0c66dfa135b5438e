import { EventEmitter } from 'node:events';
import type { BoardEvents, DeviceException, ExceptionFilter } from '../board/index.js';
import type { Device } from '../runtime/device/device.js';
import { createImage, imageFormats, startImageUpload } from '../runtime/image/create.js';
import type {
  FormatOf,
  ImageFormatQuery,
  ImageOptions,
  KindOf,
  UploadImageOptions,
} from '../runtime/image/create.js';
import type { ImageFormat, PixelsOf } from '../runtime/image/format.js';
import type { DeviceImage, Picture } from '../runtime/image/image.js';
import {
  checkBoolean,
  checkChoice,
  checkFunction,
  checkOptions,
  description,
  mismatch,
} from '../base/input.js';
import type { KernelsOf } from '../build/program/source-types.js';
import type { Kernels } from '../build/program/typed.js';
import { internal, showAs } from '../base/internal.js';
import { keep, runScope } from '../runtime/lifetime/scope.js';
import {
  allocate,
  startUpload,
  uploaded,
  type AllocateOptions,
  type UploadOptions,
} from '../runtime/memory/allocation.js';
import type { DeviceBuffer } from '../runtime/memory/buffer.js';
import type { ArrayOf, ElementSpec, Plain, TypedArray } from '../language/element.js';
import { allocatePinned, type PinnedBuffer } from '../runtime/memory/pinned-buffer.js';
import { createPipe, type HostSide, type Pipe, type PipeOptions } from '../runtime/pipe/index.js';
import type { Downloaded, Frame, FrameResult } from './frames.js';
import { stream, type FrameProcessor, type Frames, type StreamOptions } from './stream.js';
import { summarize, type KernelSummary, type SummaryOptions } from '../runtime/queue/summary.js';
import {
  buildFile,
  buildSource,
  compileFile,
  compileSource,
  link,
  linkLibrary,
  loadBinary,
  loadBuiltIn,
} from '../build/program/create.js';
import type { ProgramObject } from '../build/program/object.js';
import type {
  BuildOptions,
  CompileOptions,
  LinkOptions,
  LoadOptions,
  ProgramOptions,
} from '../build/program/options.js';
import type { Program } from '../build/program/program.js';
import { Queue, type QueueOptions } from '../runtime/queue/queue.js';
import { Scheduler } from '../runtime/queue/scheduler.js';
import { stallReport } from '../runtime/queue/stall.js';
import { UserEvent } from '../runtime/queue/user-event.js';
import type { Settings } from '../settings/settings.js';
import { onException } from './exceptions.js';
import type { Completion } from '../runtime/queue/completion.js';
import { deferCommand, type DeferOptions } from './defer.js';
import type { ContextState } from './state.js';

type Binary = ArrayBufferView | ArrayBuffer;

export interface ContextEvents extends BoardEvents {
  /** A failed build or allocation, a stall, or a message from a board or the driver. A worker thread gets none of the driver's. */
  notify: [message: string];
  /** All that one launch has printed. Without a listener, it goes to standard output. */
  print: [text: string, kernel: string];
}

/** Devices of one platform, and the owner of the queues, buffers and programs made for them. */
export class Context extends EventEmitter<ContextEvents> implements AsyncDisposable {
  readonly [internal]: ContextState;
  readonly #queue: Queue;

  constructor(state: ContextState) {
    super();
    this[internal] = state;
    this.#queue = new Queue(this, state.defaultQueue);
  }

  get devices(): readonly [Device, ...Device[]] {
    return this[internal].devices;
  }

  /** The default queue: in order, on the first device. */
  get queue(): Queue {
    return this.#queue;
  }

  get settings(): Settings {
    return this[internal].settings;
  }

  /** The bytes that one buffer can hold: the least that any of the devices allows. */
  get maxAllocation(): number {
    return this[internal].maxAllocation;
  }

  /** The bytes, a multiple of which a sub-buffer must start at. */
  get subBufferAlignment(): number {
    return this[internal].subBufferAlignment;
  }

  /** The bytes held by buffers that are not disposed, or that commands still use. */
  get liveBytes(): number {
    return this[internal].liveBytes;
  }

  get closed(): boolean {
    return this[internal].closed;
  }

  /** Builds OpenCL C or SPIR-V. Several strings are joined as they are. A literal gives typed kernels. */
  build<
    const Source extends string | readonly string[] | Binary,
    const Options extends BuildOptions = Omit<BuildOptions, 'defines' | 'flags'>,
  >(
    source: Source,
    // The condition keeps a misspelt option an error.
    options?: keyof Options extends keyof BuildOptions ? Options : BuildOptions,
  ): Promise<Program<KernelsOf<Source extends Binary ? string : Source, Options>>> {
    return buildSource(this, source, options) as Promise<never>;
  }

  /** Builds a file of SPIR-V or UTF-8, with its own folder first on the include path. `clhost types` writes `Known`. */
  buildFile<Known extends Kernels = Kernels>(
    path: string | URL,
    options?: BuildOptions,
  ): Promise<Program<Known>> {
    return buildFile(this, path, options) as Promise<Program<Known>>;
  }

  /** Like `build`, but gives an object to link. */
  compile(
    source: string | readonly string[] | Binary,
    options?: CompileOptions,
  ): Promise<ProgramObject> {
    return compileSource(this, source, options);
  }

  /** Like `buildFile`, but gives an object to link. */
  compileFile(path: string | URL, options?: CompileOptions): Promise<ProgramObject> {
    return compileFile(this, path, options);
  }

  /** Links objects and libraries, and the device libraries that they use, into a program. */
  link(objects: readonly ProgramObject[], options?: LinkOptions): Promise<Program> {
    return link(this, objects, options);
  }

  /** Links objects and libraries into one library, for later links. */
  linkLibrary(
    objects: readonly ProgramObject[],
    options?: Omit<LinkOptions, 'signatures' | 'structs'>,
  ): Promise<ProgramObject> {
    return linkLibrary(this, objects, options);
  }

  /** Loads one binary for all devices, or one for each: clhost's own, a driver's, or SPIR-V. */
  loadBinary<Known extends Kernels = Kernels>(
    bytes: Binary | readonly Binary[],
    options?: LoadOptions,
  ): Promise<Program<Known>> {
    return loadBinary(this, bytes, options) as Promise<Program<Known>>;
  }

  /** Makes a program of kernels listed in `device.info.builtInKernels`. */
  builtIn(names: string | readonly string[], options?: ProgramOptions): Promise<Program> {
    return loadBuiltIn(this, names, options);
  }

  /** A buffer with a copy of `data`. */
  upload<Data extends TypedArray>(
    data: Data,
    options?: UploadOptions,
  ): Promise<DeviceBuffer<Plain<Data>>> {
    return uploaded(() => startUpload(this, data, options)) as Promise<DeviceBuffer<Plain<Data>>>;
  }

  /** A buffer of `length` elements, all zero. */
  allocate<Spec extends ElementSpec>(
    type: Spec,
    length: number,
    options?: AllocateOptions,
  ): DeviceBuffer<ArrayOf<Spec>> {
    return allocate(this, type, length, options) as DeviceBuffer<ArrayOf<Spec>>;
  }

  /** A buffer of zeros whose memory is also a typed array, which its `map` lends out. */
  allocatePinned<Spec extends ElementSpec>(
    type: Spec,
    length: number,
  ): Promise<PinnedBuffer<ArrayOf<Spec>>> {
    return allocatePinned(this, type, length) as Promise<PinnedBuffer<ArrayOf<Spec>>>;
  }

  /**
   * Uploads each frame, has `process` launch kernels on it, and gives the results in order. The three
   * stages overlap. Whatever `process` makes is disposed of afterwards.
   */
  stream<Input extends Frame, Output extends FrameResult>(
    frames: Frames<Input>,
    process: FrameProcessor<Input, Output>,
    options?: StreamOptions,
  ): AsyncGenerator<Downloaded<Output>, void> {
    return stream(this, frames, process, options) as never;
  }

  /** An image, all zero, or a view of `buffer`. The dimensions that are given decide its kind. */
  createImage<const Options extends ImageOptions>(
    options: keyof Options extends keyof ImageOptions ? Options : ImageOptions,
  ): DeviceImage<KindOf<Options>, PixelsOf<FormatOf<Options>>> {
    return createImage(this, options) as never;
  }

  /** A 2D image with a copy of an `ImageData`, or of any `{ width, height, data }`. */
  uploadImage<Data extends TypedArray>(
    picture: Picture<Data>,
    options?: UploadImageOptions,
  ): Promise<DeviceImage<'2d', Plain<Data>>> {
    return uploaded(() => startImageUpload(this, picture, options)) as never;
  }

  /** The formats that this context's images can have. */
  imageFormats(query?: ImageFormatQuery): readonly ImageFormat[] {
    return imageFormats(this, query);
  }

  /** A pipe of packets of `type`: between two kernels or, with `host`, between a kernel and this program. */
  createPipe<Spec extends ElementSpec, Host extends HostSide = undefined>(
    type: Spec,
    options?: PipeOptions<Host>,
  ): Pipe<ArrayOf<Spec>, Host> {
    return createPipe(this, type, options) as never;
  }

  createQueue(options?: QueueOptions): Queue {
    const state = this[internal];
    const keys = ['device', 'outOfOrder', 'profiling', 'priority'] as const;
    const checked = checkOptions(options, keys, 'createQueue');
    const { device: wanted = state.devices[0], priority = 'normal' } = checked;
    const device = state.devices.find((candidate) => candidate === wanted);
    if (!device) throw mismatch("createQueue: 'device'", 'one of `context.devices`', wanted);
    const mode = {
      outOfOrder: checkBoolean(checked.outOfOrder, "createQueue: 'outOfOrder'") ?? false,
      profiling:
        checkBoolean(checked.profiling, "createQueue: 'profiling'") ?? state.settings.profiling,
      priority: checkChoice(priority, { low: 0, normal: 0 }, "createQueue: 'priority'"),
    };
    state.assertOpen('createQueue');
    return new Queue(this, Scheduler.create(state, device, mode));
  }

  /** An event for `after` that the application completes. `close` fails it if it is still open. */
  createUserEvent(): UserEvent {
    return new UserEvent(this[internal]);
  }

  /**
   * Takes a place in the queue now for commands that cannot be made until `ready` resolves, such as
   * launches whose program is still being built. The commands that `make` then makes run in that place.
   */
  defer<Value>(
    ready: PromiseLike<Value>,
    options: DeferOptions,
    make: (value: Value) => unknown,
  ): Completion {
    return deferCommand(this[internal], ready, options, make);
  }

  /** For each kernel, the device times of the launches that profiling queues have completed, longest first. */
  profileSummary(options?: SummaryOptions): KernelSummary[] {
    return summarize(this[internal], options);
  }

  /**
   * Runs `body`, then disposes of the buffers, images and queues that it made in this context and
   * did not return, alone or inside arrays and objects. An async `body` is awaited first.
   */
  scope<Result>(body: () => PromiseLike<Result>): Promise<Result>;
  scope<Result>(body: () => Result): Result;
  scope(body: () => unknown): unknown {
    checkFunction(body, 'scope');
    return runScope(this[internal], body);
  }

  /** Takes buffers, images and queues out of the scope that made them, so that they outlive it. Returns `value`. */
  keep<Value extends object>(value: Value): Value {
    return keep(this[internal], value);
  }

  /** Listens for some kinds of `'deviceException'`, or on one device. Returns the way to stop. */
  onException(filter: ExceptionFilter, listener: (event: DeviceException) => void): () => void {
    return onException(this, filter, listener);
  }

  /** What the devices are waiting for: a line for each board being programmed and each busy queue. */
  stallReport(): string[] {
    return stallReport(this[internal]);
  }

  /** Waits for all queues and for eager programming. Rejects if a command failed and nothing reported it. */
  finish(): Promise<void> {
    return this[internal].finish();
  }

  /** Refuses new work, waits as `finish` does, then frees everything, even after a failure. */
  close(): Promise<void> {
    return this[internal].close();
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  get [description](): string {
    return 'a context';
  }
}

showAs(Context.prototype, 'Context', ['devices', 'settings', 'closed']);
