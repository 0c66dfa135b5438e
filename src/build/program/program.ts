import { OpenCLError } from '../../../ffi/index.js';
import { checkBoolean, checkOptions, describe, description, mismatch } from '../../base/input.js';
import { internal, showAs } from '../../base/internal.js';
import { pack } from '../../format/program-binary.js';
import type { BuildStatus } from '../../language/build-error.js';
import { parseDiagnostics, type Diagnostic } from '../../language/diagnostics.js';
import type { ArrayOf, ElementSpec, TypedArray } from '../../language/element.js';
import type { Device } from '../../runtime/device/index.js';
import type { Structs } from '../../runtime/kernel/structs.js';
import { Owned, Resource, type Parent } from '../../runtime/lifetime/index.js';
import { createNamedPipe, type NamedPipeOptions, type Pipe } from '../../runtime/pipe/index.js';
import type { Completion } from '../../runtime/queue/index.js';
import type { Guard } from '../../settings/index.js';
import type { BinaryType } from '../toolchain/index.js';
import type { ProgramSource } from './assemble.js';
import { bareBinaryOf } from './bare.js';
import { declarationsOf, readGlobal, writeGlobal, type GlobalOptions } from './globals.js';
import { partFor } from './kernel-info.js';
import { createKernel, type Kernel } from './kernel.js';
import type { Loaded, Origin } from './load.js';
import type { ProgramOwner } from './owner.js';
import { PipeHook } from './pipe-hook.js';
import { loadings, type Programmed } from './programmer.js';
import type { Kernels } from './typed.js';

declare module '../../language/build-error.js' {
  interface BuildStatus {
    readonly device: Device;
  }
}

export interface ProgramBuild extends BuildStatus {
  readonly origin: Origin;
  readonly binaryType: BinaryType;
  /** The key of its library entry, if it was built from source, SPIR-V or objects. */
  readonly key?: string;
  /** Changes with the key and with any header, and stays the same when a library is shipped. */
  readonly checksum?: string;
}

export interface BinaryOptions {
  /** The driver's bytes alone, for other hosts. They lack the signatures, the checksum and any asserts. */
  readonly native?: boolean;
}

export function joinLogs(builds: readonly BuildStatus[]): string {
  return [...new Set(builds.map(({ log }) => log))].filter(Boolean).join('\n');
}

export class LoadedProgram extends Resource<ProgramOwner> {
  override readonly noun = 'program';

  constructor(
    owner: ProgramOwner,
    readonly parts: readonly Loaded[],
  ) {
    super(owner);
  }

  /** A program is often built at its first use, inside the scope of one request among many. */
  override get isScoped(): boolean {
    return false;
  }

  protected override free(): void {
    for (const { native, twinShop } of this.parts) {
      twinShop?.dispose();
      native?.dispose();
    }
  }
}

/** Built kernels. A program never changes: other options make another program. */
export class Program<Known extends Kernels = Kernels> extends Owned<LoadedProgram> {
  /** By name. A kernel keeps its program alive. */
  readonly kernels: Known;
  /** None for a program that was loaded from a binary. */
  readonly source: string | undefined;
  /** Its flags, defines and include paths, as one line. */
  readonly options: string;
  /** One for each of `devices`. */
  readonly builds: readonly ProgramBuild[];
  readonly #fetchKernel: ProgramSource['fetchKernel'];

  constructor(
    context: Parent<ProgramOwner>,
    parts: readonly Loaded[],
    {
      options = '',
      fetchKernel,
      file,
      source,
      calledFrom,
      text,
      headers,
      includePaths,
    }: ProgramSource,
    structs: Structs,
    guard: Guard,
  ) {
    super(context, new LoadedProgram(context[internal], parts));
    this.source = source;
    this.options = options;
    this.#fetchKernel = fetchKernel;
    this.builds = parts.map(({ device, native, onBoard, origin, log, key, checksum }) => {
      const binaryType = native?.binaryType ?? (onBoard ? 'executable' : 'none');
      return { device, code: 'CL_SUCCESS', log, origin, binaryType, key, checksum };
    });
    const kernels = Object.create(null) as Record<string, Kernel>;
    const byDevice = context[internal].devices.map((device) =>
      parts.find((part) => part.device === device),
    );
    for (const [name, { signature }] of parts.flatMap((part) => [...part.kernels])) {
      const variants = byDevice.map((part) => part?.kernels.get(name));
      const sources = { file, source, calledFrom, text, headers, includePaths };
      kernels[name] ??= createKernel(this, signature, variants, structs, sources, guard);
    }
    this.kernels = Object.freeze(kernels) as Known;
  }

  get devices(): Device[] {
    return this.builds.map(({ device }) => device);
  }

  /** `'compiler'` if it had to be compiled for any of its devices. */
  get origin(): Origin {
    const origins = this.builds.map(({ origin }) => origin);
    return origins.includes('compiler') ? 'compiler' : (origins[0] as Origin);
  }

  /** The build log; where devices differ, all of theirs. */
  get log(): string {
    return joinLogs(this.builds);
  }

  /** The warnings in the log. */
  get diagnostics(): Diagnostic[] {
    return parseDiagnostics(this.log);
  }

  /**
   * The loading that began when it was built: what each device that took part reported. It is empty
   * if none did. Launches need not wait for it.
   */
  get ready(): Promise<Programmed[]> {
    return loadings.get(this) ?? Promise.resolve([]);
  }

  /** Like `kernel`, but it also finds a split kernel whose image was not preloaded. */
  async loadKernel(name: string): Promise<Kernel> {
    this[internal].assertUsable('loadKernel');
    if (typeof name !== 'string') throw mismatch('loadKernel', "a kernel's name", name);
    return this.kernels[name] ?? this.#fetchKernel?.(name) ?? this.kernel(name);
  }

  /** Like `kernels[name]`, but an unknown name is an error that lists the known ones. */
  kernel(name: string): Kernel {
    const kernel = this.kernels[name];
    if (kernel) return kernel;
    if (typeof name !== 'string') throw mismatch('kernel', "a kernel's name", name);
    const names = Object.keys(this.kernels).join(', ') || 'none';
    throw new OpenCLError(
      'CL_INVALID_KERNEL_NAME',
      `There is no kernel ${describe(name)}. Kernels: ${names}`,
    );
  }

  /** The host's end of a pipe that the program declares by name. Call it before launching its kernels. */
  hostPipe<Spec extends ElementSpec, Host extends 'read' | 'write'>(
    name: string,
    type: Spec,
    options: NamedPipeOptions<Host>,
  ): Pipe<ArrayOf<Spec>, Host> {
    const { host, device } = checkOptions(options, ['host', 'device'], 'hostPipe');
    this[internal].assertUsable('hostPipe');
    const part = partFor(this[internal].parts, device, 'hostPipe');
    const declarer = {
      device: part.device,
      resource: this[internal],
      handle: declarationsOf(part, 'pipes', 'hostPipe'),
      description: part.onBoard?.description,
    };
    const pipe = createNamedPipe(this.context, declarer, { name, type, host });
    for (const hook of [...part.kernels.values()].flatMap(({ hooks }) => hooks))
      if (hook instanceof PipeHook) hook.connect(pipe[internal]);
    return pipe as never;
  }

  /** Reads `length` elements of a device global, in the order of its queue. */
  readGlobal<Spec extends ElementSpec>(
    name: string,
    type: Spec,
    length = 1,
    options?: GlobalOptions,
  ): Completion<ArrayOf<Spec>> {
    return readGlobal(this[internal], name, type, length, options) as never;
  }

  /** Writes what `data` holds now to a device global, in the order of its queue. */
  writeGlobal(name: string, data: TypedArray, options?: GlobalOptions): Completion {
    return writeGlobal(this[internal], name, data, options);
  }

  /** One binary for each of `devices`, for `context.loadBinary`. */
  async binaries(options?: BinaryOptions): Promise<Uint8Array[]> {
    const native = checkBoolean(
      checkOptions(options, ['native'], 'binaries').native,
      "binaries: 'native'",
    );
    this[internal].assertUsable('binaries');
    const binaries = await Promise.all(
      this[internal].parts.map(async (part) =>
        native
          ? bareBinaryOf(this[internal].owner, part)
          : (part.twinShop?.withAllTwins(part.binary) ?? part.binary),
      ),
    );
    if (binaries.some(({ bytes }) => bytes.length === 0)) {
      const message =
        'Built-in kernels, split kernels and programs that were only recorded have no binary, and some drivers give none';
      throw new OpenCLError('CL_INVALID_OPERATION', message);
    }
    return native
      ? binaries.map(({ bytes }) => new Uint8Array(bytes))
      : Promise.all(binaries.map(pack));
  }

  get [description](): string {
    return 'a program';
  }
}

showAs(Program.prototype, 'Program', ['kernels', 'origin', 'devices']);
