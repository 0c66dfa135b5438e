/**
 * A spare driver is a folder that `clhost install-driver` made. It can be moved, and it is used only
 * where no other driver has a device.
 */
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import envPaths from 'env-paths';
import type { DeviceInfo } from './info.js';
import type { Variables } from './settings.js';

export const spareManifestName = 'clhost-driver.json';

/** Its paths are relative to the folder. */
export interface SpareManifest {
  readonly version: number;
  readonly library: string;
  /** The variables that tell the driver where its programs are. */
  readonly programs: Variables;
  /** What it was made of. */
  readonly packages?: readonly { name: string; version: string; license: string }[];
}

export interface Spare {
  readonly source: string;
  readonly library: string;
  readonly parameters: Variables;
  readonly spare: true;
}

/** Where the user's own is. */
export const usersSpareFolder = (): string =>
  join(envPaths('clhost', { suffix: '' }).data, 'driver');

/** Undefined if the folder holds none. */
export async function readSpare(
  folder: string,
): Promise<Spare | { source: string; reason: string } | undefined> {
  const source = join(folder, spareManifestName);
  const text = await readFile(source, 'utf8').catch(() => undefined);
  if (text === undefined) return undefined;
  try {
    const { version, library, programs } = JSON.parse(text.trim()) as SpareManifest;
    if (version > 1) return { source, reason: 'A later version of clhost wrote it.' };
    const paths = Object.entries(programs).map(
      ([name, path]) => [name, join(folder, path)] as const,
    );
    return {
      source,
      library: join(folder, library),
      parameters: Object.fromEntries(paths),
      spare: true,
    };
  } catch {
    return { source, reason: 'It is damaged. clhost install-driver makes it again.' };
  }
}

/** Whether none of these is available, and of OpenCL 1.2 or later. */
export function needSpare(devices: readonly DeviceInfo[]): boolean {
  return devices.every(({ available, version }) => !available || /^OpenCL 1\.[01]\b/.test(version));
}
