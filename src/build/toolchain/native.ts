import {
  addressOf,
  CL,
  listHandles,
  OpenCLError,
  queryInteger,
  queryIntegers,
  queryText,
  type cl_device_id,
  type cl_kernel,
  type cl_program,
  type FunctionTable,
  type Query,
} from '../../../ffi/internal.js';
import {
  deletesSharedFiles,
  listsBrokenKernels,
  listsNoKernels,
  withoutNoise,
} from '../../base/quirks.js';
import { BuildError } from '../../language/build-error.js';
import { assertCacheRoom, backingOf, type Device } from '../../runtime/device/index.js';
import { Resource, type Release } from '../../runtime/lifetime/index.js';
import type { MemoryOwner } from '../../runtime/memory/index.js';
import { fitBinary } from './instruction-set.js';
import { kernelName } from './reflection.js';

export type BinaryType = 'none' | 'object' | 'library' | 'executable';

const binaryTypes: Readonly<Record<number, BinaryType>> = {
  [CL.PROGRAM_BINARY_TYPE_COMPILED_OBJECT]: 'object',
  [CL.PROGRAM_BINARY_TYPE_LIBRARY]: 'library',
  [CL.PROGRAM_BINARY_TYPE_EXECUTABLE]: 'executable',
};

/** A program that has built, or the driver's refusal. That may come with a program, which has the log. */
export type Attempt =
  | { readonly program: NativeProgram; readonly refusal?: undefined }
  | { readonly program?: NativeProgram; readonly refusal: OpenCLError };

function asRefusal(error: unknown): OpenCLError {
  if (error instanceof OpenCLError) return error;
  throw error;
}

async function compileSample(owner: MemoryOwner, device: Device): Promise<Uint8Array> {
  const sample = await NativeProgram.fromSource(owner, device, 'kernel void sample() {}');
  try {
    await sample.build([]);
    return await sample.binary();
  } finally {
    sample.dispose();
  }
}

/** A driver's program for one device, with its kernels. */
export class NativeProgram extends Resource<MemoryOwner> {
  override readonly noun = 'program';
  readonly #cl: FunctionTable;
  readonly #device: cl_device_id;
  readonly #releases: Release[];

  static async fromSource(
    owner: MemoryOwner,
    device: Device,
    text: string,
  ): Promise<NativeProgram> {
    assertCacheRoom(device);
    const create = owner.cl.offThread.clCreateProgramWithSource;
    return new NativeProgram(owner, device, await create(owner.handle, 1, [text], null));
  }

  static async fromBinary(
    owner: MemoryOwner,
    device: Device,
    binary: Uint8Array,
  ): Promise<NativeProgram> {
    assertCacheRoom(device);
    const bytes = await fitBinary(device, binary, () => compileSample(owner, device));
    if (deletesSharedFiles(device.platform.name)) await owner.releaser.drained();
    // One array holds the pointer and what it points to, so that the call keeps both alive.
    const block = new Uint8Array(8 + bytes.length + 1);
    block.set(bytes, 8);
    new BigUint64Array(block.buffer, 0, 1)[0] = addressOf(block) + 8n;
    const handle = await owner.cl.offThread.clCreateProgramWithBinary(
      owner.handle,
      1,
      BigUint64Array.of(backingOf(device).handle),
      BigUint64Array.of(BigInt(bytes.length)),
      block,
      null,
    );
    return new NativeProgram(owner, device, handle);
  }

  static async fromSpirv(
    owner: MemoryOwner,
    device: Device,
    bytes: Uint8Array,
  ): Promise<NativeProgram> {
    assertCacheRoom(device);
    const isCore = owner.cl.addressOf('clCreateProgramWithIL');
    const create = owner.cl.offThread[`clCreateProgramWithIL${isCore ? '' : 'KHR'}`];
    return new NativeProgram(owner, device, await create(owner.handle, bytes, bytes.length));
  }

  static async fromBuiltIn(
    owner: MemoryOwner,
    device: Device,
    names: readonly string[],
  ): Promise<NativeProgram> {
    const handle = await owner.cl.offThread.clCreateProgramWithBuiltInKernels(
      owner.handle,
      1,
      BigUint64Array.of(backingOf(device).handle),
      names.join(';'),
    );
    return new NativeProgram(owner, device, handle);
  }

  static async link(
    owner: MemoryOwner,
    device: Device,
    inputs: readonly NativeProgram[],
    flags: readonly string[],
  ): Promise<Attempt> {
    assertCacheRoom(device);
    try {
      const handle = await owner.cl.offThread.clLinkProgram(
        owner.handle,
        1,
        BigUint64Array.of(backingOf(device).handle),
        flags.join(' '),
        inputs.length,
        BigUint64Array.from(inputs, (input) => input.handle),
        null,
        null,
      );
      return { program: new NativeProgram(owner, device, handle) };
    } catch (error) {
      const refusal = asRefusal(error);
      const { handle } = refusal as { handle?: cl_program };
      return { refusal, program: handle && new NativeProgram(owner, device, handle) };
    }
  }

  private constructor(
    owner: MemoryOwner,
    readonly device: Device,
    readonly handle: cl_program,
  ) {
    super(owner);
    this.#cl = owner.cl;
    this.#device = backingOf(device).handle;
    this.#releases = [owner.releaser.adopt('clReleaseProgram', handle)];
  }

  /** Gives the driver's refusal instead of throwing it, since the log goes with it. */
  build(flags: readonly string[]): Promise<OpenCLError | undefined> {
    const devices = BigUint64Array.of(this.#device);
    return this.#cl.offThread
      .clBuildProgram(this.handle, 1, devices, flags.join(' '), null, null)
      .then(() => undefined, asRefusal);
  }

  /** Like `build`, but gives an object. */
  compile(flags: readonly string[]): Promise<OpenCLError | undefined> {
    const devices = BigUint64Array.of(this.#device);
    return this.#cl.offThread
      .clCompileProgram(this.handle, 1, devices, flags.join(' '), 0, null, null, null, null)
      .then(() => undefined, asRefusal);
  }

  specialize(id: number, value: Uint8Array): Promise<void> {
    return this.#cl.offThread.clSetProgramSpecializationConstant(
      this.handle,
      id,
      value.length,
      value,
    );
  }

  /** Another reference to the same program, with no kernels yet. */
  retain(): NativeProgram {
    this.#cl.clRetainProgram(this.handle);
    return new NativeProgram(this.owner, this.device, this.handle);
  }

  /** Empty if the driver has none, as when it refused to start the build. */
  get log(): string {
    try {
      return withoutNoise(queryText(this.#buildInfo(CL.PROGRAM_BUILD_LOG))).trim();
    } catch (error) {
      asRefusal(error);
      return '';
    }
  }

  get binaryType(): BinaryType {
    return binaryTypes[queryInteger(this.#buildInfo(CL.PROGRAM_BINARY_TYPE), 4)] ?? 'none';
  }

  /** Empty if the driver has none. PoCL generates machine code only now. */
  async binary(): Promise<Uint8Array> {
    const { clGetProgramInfo } = this.#cl.offThread;
    // A program made from source has a slot for each device of the context. Drivers differ in which
    // of them is ours, but it is the only one that is filled.
    const sizes = new BigUint64Array(this.owner.devices.length);
    await clGetProgramInfo(this.handle, CL.PROGRAM_BINARY_SIZES, sizes.byteLength, sizes, null);
    if (sizes.every((size) => size === 0n)) return new Uint8Array();
    const binaries = Array.from(sizes, (size) => new Uint8Array(Number(size)));
    const pointers = BigUint64Array.from(binaries, (bytes) =>
      bytes.length ? addressOf(bytes) : 0n,
    );
    await clGetProgramInfo(this.handle, CL.PROGRAM_BINARIES, pointers.byteLength, pointers, null);
    return binaries.find(({ length }) => length > 0) ?? new Uint8Array();
  }

  /** Creates the kernels, by name. They are released with the program. */
  async kernels(): Promise<Map<string, cl_kernel>> {
    const cl = this.#cl;
    if (listsBrokenKernels(this.device.platform.name)) return this.#kernelsByName();
    // Even counting them may load their code.
    const create = this.#cl.offThread.clCreateKernelsInProgram.bind(null, this.handle);
    const kernels = await listHandles<cl_kernel>(create).catch((error: unknown) => {
      if (!listsNoKernels(asRefusal(error).code)) throw error;
    });
    if (!kernels) return this.#kernelsByName();
    for (const kernel of kernels) this.adoptKernel(kernel);
    return new Map(kernels.map((kernel) => [kernelName(cl, kernel), kernel]));
  }

  #kernelsByName(): Map<string, cl_kernel> {
    const { handle, device } = this;
    const names = queryText(this.#cl.clGetProgramInfo.bind(null, handle, CL.PROGRAM_KERNEL_NAMES));
    const create = (name: string): [string, cl_kernel] => {
      try {
        const kernel = this.#cl.clCreateKernel(handle, name);
        this.adoptKernel(kernel);
        return [name, kernel];
      } catch (error) {
        if (asRefusal(error).status !== CL.INVALID_KERNEL_NAME) throw error;
        const headline = `${name} calls a function that neither its program nor ${device.name} defines. Define it, or link the object that does`;
        throw new BuildError(CL.BUILD_PROGRAM_FAILURE, headline, '');
      }
    };
    return new Map(names.match(/[^;]+/g)?.map(create));
  }

  adoptKernel(kernel: cl_kernel): void {
    this.#releases.push(this.owner.releaser.adopt('clReleaseKernel', kernel));
  }

  requiredWorkGroupSize(kernel: cl_kernel): number[] {
    const query = CL.KERNEL_COMPILE_WORK_GROUP_SIZE;
    return queryIntegers(
      this.#cl.clGetKernelWorkGroupInfo.bind(null, kernel, this.#device, query),
      8,
    );
  }

  #buildInfo(name: number): Query {
    return this.#cl.clGetProgramBuildInfo.bind(null, this.handle, this.#device, name);
  }

  protected override free(): void {
    for (const release of this.#releases.reverse()) release();
  }
}
