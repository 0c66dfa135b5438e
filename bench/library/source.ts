/** The programs that are built. Each has `mix_in`, by which it is checked. */
import { randomBytes } from 'node:crypto';
import { readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { BuildOptions } from 'clhost';
import { kernelsPath } from '../contender.js';

const pipeline = new URL('../../examples/image-pipeline/pipeline.cl', import.meta.url);

export interface Subject {
  readonly description: string;
  readonly files: readonly (string | URL)[];
}

/** A driver's own loading grows with the program, and it bounds what a hit can gain. */
export const subjects: readonly Subject[] = [
  { description: 'bench/kernels.cl', files: [kernelsPath] },
  { description: 'with examples/image-pipeline/pipeline.cl', files: [pipeline, kernelsPath] },
];
export const buildOptions: BuildOptions = { defines: { BINS: 256 } };

/** Writes a source that no cache has seen, even after preprocessing, and gives its path. */
export async function writeUniqueSource(folder: string, { files }: Subject): Promise<string> {
  const parts = await Promise.all(files.map((path) => readFile(path, 'utf8')));
  const nonce = randomBytes(8).toString('hex');
  const path = join(folder, `program-${nonce}.cl`);
  await writeFile(path, [...parts, `constant int nonce_${nonce} = 0;\n`].join('\n'));
  return path;
}
