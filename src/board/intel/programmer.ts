/** From a binary to kernels, on a board of Intel's runtime. */
import { OpenCLError } from '../../../ffi/index.js';
import { sha256 } from '../../base/checksum.js';
import { describedKernels, loadInDriver, ordinaryProgrammer } from '../../build/program/index.js';
import type { Loaded, LoadHow, OnBoard, ProgramOwner } from '../../build/program/index.js';
import { intelImage, intelSignatures } from '../../format/intel/index.js';
import type { ProgramBinary } from '../../format/program-binary.js';
import { invalidBinary } from '../../language/build-error.js';
import { backingOf, type Device } from '../../runtime/device/index.js';
import { modeOf } from '../../settings/index.js';
import { installGate } from '../gate.js';
import { hostedProgrammer, type BoardProgrammer } from '../hosted.js';
import { loadWhenResident } from '../resident-kernels.js';
import { hearExceptions } from './exceptions.js';
import { isSimulator } from './queries.js';
import { IntelResidency } from './residency.js';

/** What the runtime would crash on, or send to another board. */
function obstaclesOn(device: Device): OnBoard['obstacles'] {
  const { driver, handle } = backingOf(device);
  const isFirst = driver.devices[0]?.handle === handle;
  return {
    pipes: isFirst
      ? undefined
      : "Intel's runtime connects named pipes to its first board. Use that",
    globals: isSimulator(device)
      ? undefined
      : "Intel's runtime reaches device globals only in its simulator. Copy them with a kernel",
  };
}

/** The runtime knows the names and types of parameters only if the compiler was told to keep them. */
function withSignatures(image: ProgramBinary): ProgramBinary {
  return { ...image, signatures: image.signatures ?? intelSignatures(image.bytes) };
}

/** For a binary that does not describe its kernels, the driver is asked once. */
function askDriver(
  ...[owner, device, image, how]: Parameters<typeof loadInDriver>
): Promise<Loaded> {
  return IntelResidency.of(device).inTurn(async () => {
    const { native, ...loaded } = await loadInDriver(owner, device, image, how);
    native?.dispose();
    await owner.releaser.drained();
    return loaded;
  });
}

/** The driver sees the binary only once the board is to be programmed with it. */
function programmingOne(owner: ProgramOwner): BoardProgrammer {
  const loadResident = (device: Device, image: ProgramBinary): Promise<Loaded> =>
    IntelResidency.of(device).load(owner, device, { ...withSignatures(image), foreign: false });

  async function load(device: Device, given: ProgramBinary, how: LoadHow): Promise<Loaded> {
    const { description, limits, hasBitstream = true } = intelImage(given.bytes) ?? {};
    if (!hasBitstream)
      throw invalidBinary(`The binary has no bitstream. Build it in full, for ${device.name}`);
    if (description) IntelResidency.of(device).learnFrom(description);
    const loaded = limits
      ? describedKernels(owner, device, withSignatures(given), limits, how)
      : await askDriver(owner, device, given, how);
    const { binary, kernels } = loaded;
    const source = { key: await sha256(binary.bytes), read: () => Promise.resolve(binary) };
    const native = loadWhenResident(kernels, source, (image) => loadResident(device, image));
    return { ...loaded, onBoard: { native, description, obstacles: obstaclesOn(device) } };
  }

  return { ...hostedProgrammer(owner, load), loadResident };
}

/** In the mode `preloaded`, and in a context that others made: the driver has the programs for good. */
function leavingToRuntime(owner: ProgramOwner): BoardProgrammer {
  const keepsImage = modeOf(owner.settings).source === 'ignored';
  const ordinary = ordinaryProgrammer(owner);
  function onBoard(loaded: Loaded, description?: OnBoard['description']): Loaded {
    const reason = keepsImage
      ? "Intel's runtime does not reach these in the compile mode 'preloaded'. Use another"
      : 'clhost cannot tell which image an adopted context has loaded. Create the context with clhost';
    const obstacles = { pipes: reason, globals: reason };
    return { ...loaded, onBoard: { native: () => loaded.native, description, obstacles } };
  }
  return {
    ...ordinary,
    async load(device, image, how) {
      const description = intelImage(image.bytes)?.description;
      const held = device.info.builtInKernels ?? [];
      // The runtime would ignore the binary, and give the kernels that the board holds.
      if (keepsImage && description?.kernels.some(({ name }) => !held.includes(name))) {
        const message = `${device.name} holds another image, and the compile mode 'preloaded' never programs it. Use its built-in kernels, or another mode`;
        throw new OpenCLError('CL_INVALID_PROGRAM_EXECUTABLE', message);
      }
      if (description) IntelResidency.of(device).learnFrom(description);
      return onBoard(await ordinary.load(device, withSignatures(image), how), description);
    },
    builtIn: async (...args) => onBoard(await ordinary.builtIn(...args)),
    program: () => Promise.resolve(undefined),
  };
}

export async function intelProgrammer(
  owner: ProgramOwner,
  isAdopted: boolean,
): Promise<BoardProgrammer> {
  for (const device of owner.devices) {
    const residency = IntelResidency.of(device);
    if (residency.gates.size === 0) residency.refresh();
  }
  owner.slot(installGate);
  await hearExceptions(owner);
  const isPassive = isAdopted || modeOf(owner.settings).source === 'ignored';
  return (isPassive ? leavingToRuntime : programmingOne)(owner);
}
