/** Small values that a library keeps beside its programs, such as the results of tuning. */
import { join } from 'node:path';
import { sha256 } from '../../base/checksum.js';
import { readIfThere, writeFiles } from '../../base/files.js';
import { checkText, mismatch } from '../../base/input.js';
import { describeTarget, isDevice, type Device } from '../../runtime/device/device.js';
import type { Settings } from '../../settings/index.js';
import { orWarn, searchedRoots } from './root.js';

/** JSON values by name, each for one kind of device and one version of its driver. */
export interface LibraryRecords {
  /** Shipped libraries are searched first. Undefined if no library has the record whole. */
  read(device: Device, name: string): Promise<unknown>;
  /** Does nothing if the library is turned off. Pruning leaves records alone. */
  write(device: Device, name: string, value: unknown): Promise<void>;
}

const version = 1;

async function fileOf(device: Device, name: string): Promise<string> {
  if (!isDevice(device)) throw mismatch('A record', 'a device', device);
  const id = `${describeTarget(device)}\0${checkText(name, "A record's name")}`;
  return `records/${(await sha256(id)).slice(0, 40)}.json`;
}

export function recordsOf(settings: Settings): LibraryRecords {
  return {
    async read(device, name) {
      const file = await fileOf(device, name);
      for (const root of searchedRoots(settings)) {
        try {
          const text = new TextDecoder().decode(await readIfThere(join(root, file)));
          const record = JSON.parse(text) as Record<string, unknown>;
          if (record.version === version) return record.value;
        } catch {
          // The next library may have it, and otherwise the caller makes the value again.
        }
      }
      return undefined;
    },
    async write(device, name, value) {
      const { libraryRoot } = settings;
      const file = await fileOf(device, name);
      const text = JSON.stringify({ version, target: describeTarget(device), value }, null, 2);
      if (libraryRoot) await orWarn(settings, () => writeFiles(libraryRoot, { [file]: text }));
    },
  };
}
