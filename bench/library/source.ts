/** The program that is built: the image pipeline's four kernels, and `mix_in` to check it by. */
import { randomBytes } from 'node:crypto';
import { readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { BuildOptions } from 'clhost';
import { kernelsPath } from '../contender.js';

const pipeline = new URL('../../examples/image-pipeline/pipeline.cl', import.meta.url);

export const sourceDescription = 'examples/image-pipeline/pipeline.cl with bench/kernels.cl';
export const buildOptions: BuildOptions = { defines: { BINS: 256 } };

/** Writes a source that no cache has seen, even after preprocessing, and gives its path. */
export async function writeUniqueSource(folder: string): Promise<string> {
  const parts = await Promise.all([pipeline, kernelsPath].map((path) => readFile(path, 'utf8')));
  const nonce = randomBytes(8).toString('hex');
  const path = join(folder, `program-${nonce}.cl`);
  await writeFile(path, [...parts, `constant int nonce_${nonce} = 0;\n`].join('\n'));
  return path;
}
