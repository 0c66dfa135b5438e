/** Whether a binary is for a device, and what of it the device's driver gets. */
import { CL, createFunctionTable, OpenCLError, type FunctionTable } from '../../ffi/index.js';
import type { ProgramOwner } from '../build/program/owner.js';
import { backingOf, type Device } from '../runtime/device/device.js';
import { DeviceKernel } from '../runtime/kernel/launch.js';
import { BuildError } from '../language/build-error.js';
import { unpack, type Image } from '../format/program-binary.js';
import { homeOf } from '../build/program/kernels.js';
import { crashOn } from '../build/toolchain/isolation.js';
import { isTrustedBlindly } from '../base/quirks.js';
import { elfSections } from '../format/elf.js';
import { boardOf } from '../format/board-image.js';
import { intelIdentity, intelSignatures } from '../format/intel/binary.js';

/** Refuses a binary for another board. Gives the image that the driver is to load. */
export async function fitImage(device: Device, image: Image): Promise<Image> {
  const { intelName, host } = backingOf(device);
  const [wanted, here] = [boardOf(image), intelName ?? device.board?.name];
  const container = intelIdentity(image.binary).board !== undefined;
  // Intel's emulator takes such containers too, and is the judge of which.
  const judged =
    here !== undefined || (container && device.platform.info.icdSuffixKhr !== 'IntelFPGA');
  if (wanted !== undefined && judged && wanted !== here) {
    const headline = `The binary is for the board ${wanted}, but this is ${here ?? device.name}. Build it for this one`;
    throw new BuildError(CL.INVALID_BINARY, headline, '');
  }
  if (!container || !device.simulated) return image;
  // A simulated board's bitstream is a binary of its host's.
  const bitstream = elfSections(image.binary).get('.acl.fpga.bin');
  if (!bitstream || (isTrustedBlindly(bitstream) && (await crashOn(host as Device, bitstream)))) {
    const headline = `The binary has no bitstream that ${device.name} can run. Build it in full, for this board`;
    throw new BuildError(CL.INVALID_BINARY, headline, '');
  }
  return unpack(bitstream);
}

export function notPresent(caller: string, { name }: Device): OpenCLError {
  const message = `${caller}: ${name} is not there, and only serves to build. Use a device that is present, or the compile mode 'offline-create-library'`;
  return new OpenCLError('CL_DEVICE_NOT_AVAILABLE', message);
}

/** Kernels that tell their parameters, and refuse every launch. */
export function offlineKernels(
  owner: ProgramOwner,
  device: Device,
  image: Image,
): Map<string, DeviceKernel> {
  const home = homeOf(owner, device, image);
  return new Map(
    signaturesOf(image).map((signature) => {
      const plan = (): never => {
        throw notPresent(signature.name, device);
      };
      return [signature.name, Object.assign(new DeviceKernel(home, signature), { plan })];
    }),
  );
}

function signaturesOf({ signatures, binary }: Image): NonNullable<Image['signatures']> {
  const known = signatures ?? intelSignatures(binary);
  if (known) return known;
  const headline =
    'The binary does not describe its kernels, and there is no driver to ask. Give a whole .aocx or .aocr';
  throw new BuildError(CL.INVALID_BINARY, headline, '');
}

const extension = 'clCreateProgramWithBinaryAndProgramDeviceIntelFPGA';

/** A table whose `clCreateProgramWithBinary` also programs the device, if the driver can do that. */
export function programmingLoader(device: Device): FunctionTable | undefined {
  const { driver, intelName } = backingOf(device);
  if (intelName === undefined) return undefined;
  const address = driver.cl.clGetExtensionFunctionAddressForPlatform(driver.handle, extension);
  return address ? createFunctionTable(extension, () => address) : undefined;
}

/** The image that a board holds, if clhost has put it there or was told of it. */
export function residentImage(device: Device): Promise<Image> | undefined {
  return backingOf(device).residency?.resident?.read();
}
