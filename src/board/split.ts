/** The compile mode `split-kernel`: an image for each kernel, in memory only while it is needed. */
import { readdir, readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { CL, OpenCLError } from '../../ffi/index.js';
import { digest, sha256 } from '../base/checksum.js';
import type { Parent } from '../runtime/lifetime/owner.js';
import type { ProgramOwner } from '../build/program/owner.js';
import type { Device } from '../runtime/device/device.js';
import type { DeviceKernel } from '../runtime/kernel/launch.js';
import { internal } from '../base/internal.js';
import { createProgram, type Plan } from '../build/program/assemble.js';
import { BuildError } from '../language/build-error.js';
import { unpack, type Image } from '../format/program-binary.js';
import type { Declared } from '../build/program/kernels.js';
import { loadBytes, loadImage, type Loaded } from '../build/program/load.js';
import type { NativeProgram } from '../build/toolchain/native.js';
import type { Program } from '../build/program/program.js';
import { splitSources } from './programming.js';
import type { Tenant } from './tenant.js';

const noneDeclared: Declared = new Map();

async function imageFiles({ settings: { libraryRoot } }: ProgramOwner): Promise<string[]> {
  const names = libraryRoot ? await readdir(libraryRoot) : [];
  const files = names.filter((name) => /^kernel_.*\.aocx$/is.test(name)).sort();
  if (files.length > 0) return files.map((name) => join(libraryRoot as string, name));
  const headline = `There is no kernel_*.aocx in ${libraryRoot || 'the library'}, where the compile mode 'split-kernel' looks. Set libraryRoot`;
  throw new BuildError(CL.INVALID_BINARY, headline, '');
}

/** The file of a kernel is named for it, or as Intel's compiler has it, for the SHA-1 of its name. */
async function fileOfKernel(owner: ProgramOwner, kernel: string): Promise<string> {
  const names = [await digest('SHA-1', kernel), kernel].map((stem) => `kernel_${stem}.aocx`);
  const paths = names.map((name) => join(owner.settings.libraryRoot as string, name));
  const file = (await imageFiles(owner)).find((path) => paths.includes(path));
  if (file) return file;
  const message = `There is no kernel '${kernel}': the library has neither ${names.join(' nor ')}`;
  throw new OpenCLError('CL_INVALID_KERNEL_NAME', message);
}

/** Kept apart, so that no closure holds on to the file's bytes. */
async function glimpse(
  owner: ProgramOwner,
  device: Device,
  path: string,
): Promise<Pick<Loaded, 'kernels'> & { readonly key: string }> {
  const { native, image, kernels } = await loadBytes(
    owner,
    device,
    await readFile(path),
    noneDeclared,
  );
  native?.dispose();
  return { key: await sha256(image.binary), kernels };
}

/** Loads a file for its kernels, which then do without it until one of them is launched. */
async function readKernels(
  owner: ProgramOwner,
  device: Device,
  path: string,
): Promise<Loaded['kernels']> {
  const load = (image: Image): Promise<Loaded> =>
    loadImage(owner, device, image, 'binary', noneDeclared);
  const { key, kernels } = await glimpse(owner, device, path);
  let native: NativeProgram | undefined;
  const source = {
    key,
    async read(): Promise<Image> {
      const image = await unpack(await readFile(path));
      if ((await sha256(image.binary)) === key) return image;
      throw new BuildError(CL.INVALID_BINARY, `${path} has changed. Call loadBinary again`, '');
    },
    inDriver: {
      get loaded(): boolean {
        return native !== undefined;
      },
      async load(image: Image): Promise<void> {
        const again = await load(image);
        native = again.native;
        for (const [name, kernel] of kernels) kernel.adopt(again.kernels.get(name) as DeviceKernel);
      },
      unload(): void {
        native?.dispose();
        native = undefined;
      },
    },
  };
  for (const kernel of kernels.values()) splitSources.set(kernel, source);
  return kernels;
}

/** The kernels of all files, or of none if preloading is off, or of the file that has `only`. */
async function loadSplit(owner: ProgramOwner, device: Device, only?: string): Promise<Loaded> {
  const files = only === undefined ? await imageFiles(owner) : [await fileOfKernel(owner, only)];
  const kernels = new Map<string, DeviceKernel>();
  for (const path of only || (owner.gate as Tenant).preloadsSplitKernels ? files : []) {
    const found = await readKernels(owner, device, path).catch((error: unknown) => {
      if (error instanceof OpenCLError) error.message = `${path}: ${error.message}`;
      throw error;
    });
    for (const [name, kernel] of found) {
      if (kernels.has(name)) {
        const headline = `${path} has the kernel ${name}, and so has another file. Remove one of them`;
        throw new BuildError(CL.INVALID_BINARY, headline, '');
      }
      kernels.set(name, kernel);
    }
  }
  return {
    device,
    image: { binary: new Uint8Array(), flags: [] },
    kernels,
    origin: 'binary',
    log: '',
  };
}

/** What `loadBinary` does in this mode, where it ignores its bytes. */
export function planSplit(
  context: Parent<ProgramOwner>,
  devices: readonly Device[],
  { signatures, structs }: { readonly signatures?: unknown; readonly structs?: unknown },
): Plan {
  if (signatures !== undefined) {
    throw new TypeError(
      "loadBinary: split kernels take their signatures from their files. Leave out 'signatures'.",
    );
  }
  const planOf = (only?: string): Plan => ({
    forDevice: (device) => loadSplit(context[internal], device, only),
  });
  const fetched = new Map<string, Program>();
  return {
    ...planOf(),
    async fetchKernel(name) {
      const known = fetched.get(name);
      if (known && !known.disposed) return known.kernel(name);
      const options = { devices, structs };
      const program = await createProgram(context, 'loadKernel', options, () => planOf(name));
      for (const other of Object.keys(program.kernels)) fetched.set(other, program);
      return program.kernel(name);
    },
  };
}
