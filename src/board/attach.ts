/** Makes a device of a board. */
import type { DeviceInfo } from '../../icd/index.js';
import { sha256 } from '../base/checksum.js';
import { entryOf } from '../base/maps.js';
import type { BoardDescription } from '../format/board-description.js';
import { describeImage, memorySize } from '../format/board-image.js';
import { unpack } from '../format/program-binary.js';
import { backingOf, makeDevice, ordinaryTraits } from '../runtime/device/index.js';
import type { Device, Platform } from '../runtime/device/index.js';
import type { Board } from './board.js';
import { announceException } from './events.js';
import { residencies, Residency } from './residency.js';

type Family = Platform & { readonly devices: Device[] };

const families = new WeakMap<Platform, Map<string, Family>>();
let lastIndex = -1;

/** Boards can share a context with each other, but not with the devices that stand behind them. */
function platformFor({ platform }: Device, title: string): Family {
  const known = entryOf(families, platform, () => new Map());
  const name = `${title} on ${platform.name}`;
  const info = Object.freeze({ ...platform.info, name });
  return entryOf(known, title, () =>
    Object.freeze({ name, info, loader: platform.loader, devices: [] }),
  );
}

/** Boards have buffers only, since nothing else is saved when they are programmed. */
export function boardInfo(base: DeviceInfo, name: string, board: BoardDescription): DeviceInfo {
  const globalMemSize = memorySize(board);
  return Object.freeze({
    ...base,
    name,
    type: 'accelerator',
    globalMemSize,
    maxMemAllocSize: Math.min(base.maxMemAllocSize, globalMemSize),
    builtInKernels: Object.freeze(board.kernels.map((kernel) => kernel.name)),
    builtInKernelsWithVersion: undefined,
    imageSupport: false,
    svmCapabilities: [],
    partitionMaxSubDevices: 0,
    partitionProperties: [],
  });
}

/** `extras` become properties of the device. */
export async function boardDevice<Extras extends object>(
  board: Board,
  host: Device,
  extras: Extras,
  { simulated = false, alwaysProgrammed = false } = {},
): Promise<Device & Extras & { readonly board: BoardDescription }> {
  const preloaded = board.preloaded && (await unpack(new Uint8Array(board.preloaded)));
  const key = preloaded && (await sha256(preloaded.bytes));
  const name = `${board.description.name}${simulated ? ' (simulated)' : ''}`;
  const platform = platformFor(host, simulated ? 'Simulated boards' : 'Boards');
  const infos = new WeakMap<BoardDescription, DeviceInfo>();
  const fields = {
    ...extras,
    id: `${simulated ? 'simulated' : 'board'}:${++lastIndex}`,
    name,
    type: 'accelerator' as const,
    platform,
    simulated,
    get board(): BoardDescription {
      return residency.description as BoardDescription;
    },
    get info(): DeviceInfo {
      return entryOf(infos, this.board, () => boardInfo(host.info, name, this.board));
    },
  };
  const residency: Residency = new Residency(fields, board, alwaysProgrammed);
  if (key) {
    residency.resident = { key, read: () => Promise.resolve(preloaded) };
    residency.description = describeImage(board.description, preloaded);
  }
  const { driver, handle, traits: inherited } = backingOf(host);
  const traits = {
    ...ordinaryTraits,
    inProcess: inherited.inProcess,
    board: { name: board.description.name, programmedBy: 'clhost' },
  } as const;
  const device = makeDevice(fields, { driver, handle, host, traits, serial: board.serial });
  residencies.set(device, residency);
  board.connect?.({
    overwriteMemory: (byte) => residency.overwriteMemory(byte),
    raise(kind, detail = '') {
      for (const { owner } of residency.gates) announceException(owner, { device, kind, detail });
    },
  });
  platform.devices.push(device);
  return device;
}
