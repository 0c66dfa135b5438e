/** Who may open a board: one process, whose contexts are either all in the mode `preloaded`, or none of them. */
import { mkdir, type FileHandle } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { OpenCLError, tryLockFile } from '../../ffi/internal.js';
import { sha256 } from '../base/checksum.js';
import { entryOf } from '../base/maps.js';
import { backingOf, isBoard, type Device, type Inventory } from '../runtime/device/index.js';
import { chosen, modeOf, type GivenSettings, type Settings } from '../settings/index.js';

interface Claim {
  contexts: number;
  preloaded: boolean;
  /** Taking and giving back the file's lock happen in turn. */
  file: Promise<FileHandle | undefined>;
}

type Unlock = () => Promise<void>;

/** Both loaders lead to one board, so hardware is known by its serial. */
const bySerial = new Map<string, Claim>();
const byDevice = new WeakMap<Device, Claim>();

function claimOn(device: Device): Claim {
  const { serial } = backingOf(device);
  const unclaimed = (): Claim => ({
    contexts: 0,
    preloaded: false,
    file: Promise.resolve(undefined),
  });
  return serial === undefined
    ? entryOf(byDevice, device, unclaimed)
    : entryOf(bySerial, serial, unclaimed);
}

function isLockedAgainst(device: Device, preloaded: boolean): boolean {
  const claim = claimOn(device);
  return claim.contexts > 0 && claim.preloaded !== preloaded;
}

const keepsImage = (settings: Pick<Settings, 'compilerMode'>): boolean =>
  modeOf(settings).source === 'ignored';

/** The boards that a context with these options cannot open. */
export function lockedBoards({ devices }: Inventory, options: GivenSettings): Device[] {
  const compilerMode = chosen('compilerMode', options);
  const preloaded = compilerMode !== undefined && keepsImage({ compilerMode });
  return devices.filter((device) => isLockedAgainst(device, preloaded));
}

async function lockFile(serial: string): Promise<FileHandle | undefined> {
  const folder = join(tmpdir(), `clhost-boards-${process.getuid?.() ?? ''}`);
  await mkdir(folder, { recursive: true, mode: 0o700 });
  return tryLockFile(join(folder, await sha256(serial)));
}

/** If it fails, it has given back what it took. */
export async function lockBoards(devices: readonly Device[], settings: Settings): Promise<Unlock> {
  const preloaded = keepsImage(settings);
  const taken: Claim[] = [];
  const unlock = async (): Promise<void> => {
    const freed = taken.splice(0).filter((claim) => --claim.contexts === 0);
    for (const claim of freed)
      claim.file = claim.file.then((file) => file?.close()).then(() => undefined);
    await Promise.all(freed.map(({ file }) => file));
  };
  try {
    for (const device of devices.filter(isBoard)) {
      if (isLockedAgainst(device, preloaded)) {
        const others = preloaded ? 'a mode that programs it' : "the compile mode 'preloaded'";
        const message = `${device.name} is locked by a context in ${others}. Close that first, or use its mode`;
        throw new OpenCLError('CL_INVALID_VALUE', message);
      }
      const claim = Object.assign(claimOn(device), { preloaded });
      claim.contexts++;
      taken.push(claim);
      const { serial } = backingOf(device);
      if (serial === undefined || settings.allowMultiprocessing) continue;
      const attempt = claim.file.then((file) => file ?? lockFile(serial));
      claim.file = attempt.catch(() => undefined);
      if (await attempt) continue;
      const message = `Another process or thread has ${device.name} open. End that, or set allowMultiprocessing`;
      throw new OpenCLError('CL_OUT_OF_RESOURCES', message);
    }
  } catch (error) {
    await unlock();
    throw error;
  }
  return unlock;
}
