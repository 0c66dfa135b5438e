/** The compile mode `split-kernel`: an image for each kernel, in memory only while it is needed. */
import { readdir, readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { OpenCLError } from '../../ffi/index.js';
import { digest, sha256 } from '../base/checksum.js';
import { createProgram, loadBytes, withoutCode } from '../build/program/index.js';
import type { Loaded, Program, ProgramOwner } from '../build/program/index.js';
import { unpack, type ProgramBinary } from '../format/program-binary.js';
import { invalidBinary } from '../language/build-error.js';
import type { Device } from '../runtime/device/index.js';
import type { DeviceKernel } from '../runtime/kernel/index.js';
import { hostedProgrammer, type BoardProgrammer } from './hosted.js';
import { loadWhenResident } from './resident-kernels.js';

async function imageFiles({ settings: { libraryRoot } }: ProgramOwner): Promise<string[]> {
  const names = libraryRoot ? await readdir(libraryRoot) : [];
  const files = names.filter((name) => /^kernel_.*\.aocx$/is.test(name)).sort();
  if (files.length > 0) return files.map((name) => join(libraryRoot as string, name));
  throw invalidBinary(
    `There is no kernel_*.aocx in ${libraryRoot || 'the library'}, where the compile mode 'split-kernel' looks. Set libraryRoot`,
  );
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

/** A function of its own, so that the closures in `readKernels` do not keep the file's bytes alive. */
async function readKernelList(
  owner: ProgramOwner,
  device: Device,
  path: string,
): Promise<Pick<Loaded, 'kernels'> & { readonly key: string }> {
  const { native, binary, kernels } = await loadBytes(owner, device, await readFile(path));
  native?.dispose();
  return { key: await sha256(binary.bytes), kernels };
}

/** Loads a file for its kernels, which then do without it until one of them is launched. */
async function readKernels(
  owner: ProgramOwner,
  device: Device,
  path: string,
): Promise<Loaded['kernels']> {
  const { key, kernels } = await readKernelList(owner, device, path);
  const read = async (): Promise<ProgramBinary> => {
    const image = await unpack(await readFile(path));
    if ((await sha256(image.bytes)) === key) return image;
    throw invalidBinary(`${path} has changed. Call loadBinary again`);
  };
  const programmer: BoardProgrammer = owner.programmer;
  loadWhenResident(
    kernels,
    { key, read },
    (image) =>
      programmer.loadResident?.(device, image) ??
      programmer.load(device, image, { origin: 'binary' }),
  );
  return kernels;
}

/** The kernels of all files, or of none if preloading is off, or of the file that has `only`. */
async function loadSplit(owner: ProgramOwner, device: Device, only?: string): Promise<Loaded> {
  const files = only === undefined ? await imageFiles(owner) : [await fileOfKernel(owner, only)];
  const kernels = new Map<string, DeviceKernel>();
  for (const path of only || owner.settings.preloadSplitBinaries ? files : []) {
    const found = await readKernels(owner, device, path).catch((error: unknown) => {
      if (error instanceof OpenCLError) error.message = `${path}: ${error.message}`;
      throw error;
    });
    for (const [name, kernel] of found) {
      if (kernels.has(name))
        throw invalidBinary(
          `${path} has the kernel ${name}, and so has another file. Remove one of them`,
        );
      kernels.set(name, kernel);
    }
  }
  return withoutCode(device, 'binary', kernels);
}

/** `whole` loads each file. On any device, clhost then decides which of them is resident. */
export function splitProgrammer(owner: ProgramOwner, whole: BoardProgrammer): BoardProgrammer {
  return {
    ...hostedProgrammer(owner),
    load: (...args) => whole.load(...args),
    loadResident: whole.loadResident,
    builtIn: (...args) => whole.builtIn(...args),
    splitKernels(context, devices, { signatures, structs }) {
      if (signatures !== undefined) {
        throw new TypeError(
          "loadBinary: split kernels take their signatures from their files. Leave out 'signatures'.",
        );
      }
      const fetched = new Map<string, Program>();
      return {
        forDevice: (device) => loadSplit(owner, device),
        async fetchKernel(name) {
          const known = fetched.get(name);
          if (known && !known.disposed) return known.kernel(name);
          const program = await createProgram(context, 'loadKernel', { devices, structs }, () => ({
            forDevice: (device) => loadSplit(owner, device, name),
          }));
          for (const other of Object.keys(program.kernels)) fetched.set(other, program);
          return program.kernel(name);
        },
      };
    },
  };
}
