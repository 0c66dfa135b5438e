/** The files of the folder in which a program is compiled, which is also its entry in a library. */
import { join } from 'node:path';
import { readIfThere } from '../../base/files.js';

export const names = {
  source: 'kernels.cl',
  manifest: 'manifest.json',
  log: 'build.log',
  script: 'build.cmd',
  stubScript: 'build.stub.cmd',
  stub: 'kernels.aocr',
  /** Where `build.cmd` notes the checksum of what it built. Empty while it runs. */
  receipt: 'kernels.sha256',
  /** The sound entry that a rebuild is to replace. */
  previous: 'previous',
  lock: '.lock',
} as const;

/** As `aoc` calls its output, and as everything else does. */
export const binaryNames = ['kernels.aocx', 'kernels.bin'] as const;

export async function readBinary(
  folder: string,
): Promise<{ file: string; bytes: Buffer } | undefined> {
  for (const file of binaryNames) {
    const bytes = await readIfThere(join(folder, file));
    if (bytes) return { file, bytes };
  }
  return undefined;
}
