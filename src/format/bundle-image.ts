import { isBitcode } from './bitcode.js';
import { isSpirv } from './spirv.js';

/** In the order in which a device prefers them. `llvm` is LLVM bitcode, for `cl_khr_spir`. */
export const bundleImageFormats = ['native', 'spirv', 'llvm', 'source'] as const;

/** The form that an image's code has. */
export type BundleImageFormat = 'native' | 'spirv' | 'llvm' | 'source';

/** What a device must be or have for an image to fit it. */
export interface BundleRequirements {
  /** `PLATFORM | DEVICE | DRIVER VERSION`, or the name of an Intel board. */
  readonly target?: string;
  /** Its whole name. */
  readonly device?: string;
  readonly extensions?: readonly string[];
}

/** One form of some kernels. */
export interface BundleImage {
  /** What messages call it. */
  readonly name: string;
  readonly format: BundleImageFormat;
  /** If empty, it serves every name that no other image lists. */
  readonly kernels: readonly string[];
  /** Compiler options, a word each. */
  readonly flags: readonly string[];
  readonly linkFlags: readonly string[];
  /** The ids of a SPIR-V image's specialization constants, by name. */
  readonly constants: Readonly<Record<string, number>>;
  readonly requires: BundleRequirements;
}

export interface StoredImage extends BundleImage {
  readonly code: Uint8Array;
  /** A source's headers, and the folders among them that are on its include path. */
  readonly headers: Readonly<Record<string, string>>;
  readonly includePaths: readonly string[];
  /** As `loadBinary` takes them. */
  readonly signatures: Readonly<Record<string, readonly string[]>>;
}

/** What an image has unless it says otherwise. */
export const bare = {
  kernels: [],
  flags: [],
  linkFlags: [],
  constants: {},
  requires: {},
  headers: {},
  includePaths: [],
  signatures: {},
} as const;

export function formatOf(code: Uint8Array): BundleImageFormat {
  if (isSpirv(code)) return 'spirv';
  return isBitcode(code) ? 'llvm' : 'native';
}

/** A copy for users, without the code. */
export function summaryOf(image: StoredImage): BundleImage {
  const { name, format, kernels, flags, linkFlags, constants, requires } = image;
  return Object.freeze(
    structuredClone({ name, format, kernels, flags, linkFlags, constants, requires }),
  );
}

export const titleOf = ({ name, format }: BundleImage): string => `${name} (${format})`;
