/** Boards that are not there, and only serve to build for. */
import { OpenCLError, type cl_device_id, type cl_platform_id } from '../../ffi/index.js';
import { readDeviceInfo, readPlatformInfo } from '../../icd/internal.js';
import { homeOf, loadStub, ordinaryProgrammer } from '../build/program/index.js';
import type { Loaded, Programmer, ProgramOwner } from '../build/program/index.js';
import type { BoardDescription } from '../format/board-description.js';
import { intelSignatures } from '../format/intel/index.js';
import { invalidBinary } from '../language/build-error.js';
import { intelBoardTraits, makeDevice, type Device } from '../runtime/device/index.js';
import { DeviceKernel } from '../runtime/kernel/index.js';
import { modeOf } from '../settings/index.js';
import { boardInfo } from './attach.js';
import { offlineDriver } from './offline-driver.js';

export function offlineDevice(board: BoardDescription): Device {
  const cl = offlineDriver();
  const [platformHandle, handle] = [1n as cl_platform_id, 1n as cl_device_id];
  const common = { vendor: 'clhost', version: 'OpenCL 1.2 offline', profile: 'EMBEDDED_PROFILE' };
  const name = `${board.name} (offline)`;
  // Launches are checked against the limits, so these refuse none that a real board might take.
  const limits = {
    available: true,
    driverVersion: 'none',
    endianLittle: true,
    hostUnifiedMemory: true,
    addressBits: 64,
    memBaseAddrAlign: 1024 * 8,
    maxMemAllocSize: Number.MAX_SAFE_INTEGER,
    maxConstantBufferSize: Number.MAX_SAFE_INTEGER,
    localMemSize: Number.MAX_SAFE_INTEGER,
    maxWorkItemDimensions: 3,
    maxWorkItemSizes: [2 ** 31, 2 ** 31, 2 ** 31],
    maxWorkGroupSize: 2 ** 31,
  };
  const info = boardInfo({ ...readDeviceInfo(cl, handle), ...common, ...limits }, name, board);
  const about = { ...readPlatformInfo(cl, platformHandle), ...common, name: 'Offline boards' };
  const devices: Device[] = [];
  const platform = Object.freeze({
    name: about.name,
    info: about,
    loader: 'direct',
    devices,
  } as const);
  const driver = { handle: platformHandle, cl, loader: platform.loader, info: about, devices: [] };
  const fields = { id: 'offline:0', name, type: info.type, platform, info, board, offline: true };
  devices.push(
    makeDevice(fields, { driver, handle, traits: intelBoardTraits(board.name, 'nobody') }),
  );
  return devices[0] as Device;
}

function notPresent(caller: string, { name }: Device): OpenCLError {
  const message = `${caller}: ${name} is not there, and only serves to build. Use a device that is present, or the compile mode 'offline-create-library'`;
  return new OpenCLError('CL_DEVICE_NOT_AVAILABLE', message);
}

export function offlineProgrammer(owner: ProgramOwner): Programmer {
  const load = (...[device, image, { origin, now }]: Parameters<Programmer['load']>): Loaded => {
    if (now) throw notPresent('loadBinary', device);
    const signatures = image.signatures ?? intelSignatures(image.bytes);
    if (!signatures)
      throw invalidBinary(
        'The binary does not describe its kernels, and there is no driver to ask. Give a whole .aocx or .aocr',
      );
    if (modeOf(owner.settings).records) return loadStub(owner, device, signatures, origin);
    /** It tells its parameters, and refuses every launch. */
    class OfflineKernel extends DeviceKernel {
      override plan(): never {
        throw notPresent(this.signature.name, device);
      }
    }
    const home = homeOf(owner, device, image);
    const kernels = new Map(signatures.map((one) => [one.name, new OfflineKernel(home, one)]));
    return { device, binary: image, kernels, origin, log: '' };
  };
  return {
    ...ordinaryProgrammer(owner),
    load: (...args) => Promise.resolve().then(() => load(...args)),
    programs: () => 'eagerly',
  };
}
