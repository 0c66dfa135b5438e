import { mkdir, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { isSystemError } from '../../base/files.js';

const lastNumbers = new Map<string, number>();

/** Writes `source.N.cl` with the next number that is free, so that nothing is overwritten. */
export async function captureSource(folder: string, source: string): Promise<void> {
  for (;;) {
    const number = (lastNumbers.get(folder) ?? 0) + 1;
    lastNumbers.set(folder, number);
    await mkdir(folder, { recursive: true });
    try {
      await writeFile(join(folder, `source.${number}.cl`), source, { flag: 'wx' });
      return;
    } catch (error) {
      if (!isSystemError(error) || error.code !== 'EEXIST') throw error;
    }
  }
}
