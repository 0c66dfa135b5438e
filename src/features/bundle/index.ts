/** Bundles: one file of kernels that runs on any device. The code for them loads on first use. */
import { copyOfBytes } from '../../build/program/source.js';
import type { Kernels } from '../../build/program/typed.js';
import type { Bundle } from './bundle.js';
import type { BundleInput } from './create.js';

export type { Bundle, BundleOptions } from './bundle.js';
export type { BundleInput } from './create.js';
export type {
  BundleImage,
  BundleImageFormat,
  BundleRequirements,
} from '../../format/bundle-image.js';
export type { BundleSelection } from './selection.js';

/** Reads and checks a bundle. Nothing is built until a kernel is asked for. */
export async function registerBundle<Known extends Kernels = Kernels>(
  pathOrBytes: string | URL | ArrayBufferView | ArrayBuffer,
): Promise<Bundle<Known>> {
  // The caller may reuse the bytes as soon as this returns.
  const input = copyOfBytes(pathOrBytes, 'registerBundle') ?? pathOrBytes;
  const { register } = await import('./bundle.js');
  return register(input) as Promise<Bundle<Known>>;
}

/** The bytes of a bundle of these images, with the headers of each source. It compiles nothing. */
export async function createBundle(images: readonly BundleInput[]): Promise<Uint8Array> {
  const { create } = await import('./create.js');
  return create(images);
}
