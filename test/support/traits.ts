/** What tests need from the default device and the runtime. No install can supply these. */
import type { Device } from 'clhost';

const isOn = (device: Device, platform: string) => device.platform.name === platform;
const isPocl = (device: Device) => isOn(device, 'Portable Computing Language');
const isNotRusticl = (device: Device) => !isOn(device, 'rusticl');

const deviceTraits: Record<string, (device: Device) => boolean> = {
  'a CPU': ({ type }) => type === 'cpu',
  'a GPU': ({ type }) => type === 'gpu',
  'a device of PoCL': isPocl,
  'an NVIDIA GPU': (device) => isOn(device, 'NVIDIA CUDA'),
  images: ({ info }) => !!info.imageSupport,
  'read_write images': ({ info }) => !!info.maxReadWriteImageArgs,
  'shared virtual memory': ({ info }) => !!info.svmCapabilities?.length,
  'a device without shared virtual memory': ({ info }) => !info.svmCapabilities?.length,
  'a device that can be divided': ({ info }) => !!info.partitionProperties?.includes('by-counts'),
  'work-groups of 4,096': ({ info }) => info.maxWorkGroupSize >= 4096,
  'a device that takes LLVM bitcode': ({ info }) => info.extensions.includes('cl_khr_spir'),

  // The rest are drivers' faults, which no query tells. docs/tested-drivers.md describes them.
  // Oclgrind interprets kernels slowly, on the calling thread, and checks each buffer's exact size.
  'a driver that compiles kernels': (device) => !isOn(device, 'Oclgrind'),
  'a driver that survives a division by zero': ({ platform }) =>
    !/^Intel.* (OpenCL|FPGA Emulation.*)$/.test(platform.name),
  'a printf with no limit of calls': (device) => !isOn(device, 'NVIDIA CUDA'),
  'a compiler that warns, and names an option that it refuses': isNotRusticl,
  'a compiler that is quick with large structs': isNotRusticl,
  'a driver that takes every kind of image': isNotRusticl,
  "a device's clock": isNotRusticl,
};

const systemTraits: Record<string, boolean> = {
  'a POSIX system': process.platform !== 'win32',
  "Linux's files and variables": process.platform === 'linux',
  "Node's module hooks": !('Bun' in globalThis || 'Deno' in globalThis),
};

/** Only a test that asks about the device loads the drivers. */
export async function hasTrait(name: string) {
  return systemTraits[name] ?? deviceTraits[name](await (await import('clhost')).getDevice());
}
