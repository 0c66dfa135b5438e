/**
 * The form in which `program.binaries()` gives out a binary. Drivers drop the kernels' signatures
 * from theirs, and some crash on one that is cut short, so it travels with those and a checksum.
 * docs/formats.md has the layout.
 */
import { sha256 } from '../base/checksum.js';
import { invalidBinary } from '../language/build-error.js';
import type { Signature } from '../language/signature.js';
import { bodyOf, bundleMagic, isSealed, seal, unseal, type Format } from './envelope.js';

/** A driver's binary, and what is known about it. */
export interface ProgramBinary {
  readonly bytes: Uint8Array;
  /** What it was compiled with. Some flags count again when it is loaded. */
  readonly flags: readonly string[];
  /** None for a binary from elsewhere. */
  readonly signatures?: readonly Signature[];
  /** The device and driver that it was built for. */
  readonly target?: string;
  /** Another compiler made it, so it may differ from `signatures`. */
  readonly foreign?: boolean;
}

export const programBinaryFormat: Format = { magic: 'CLHOSTBN', version: 1 };

export function pack({ bytes, ...description }: ProgramBinary): Promise<Uint8Array> {
  return seal(programBinaryFormat, description, [bytes]);
}

/** `checksum` is the SHA-256 of `bodyOf(bytes)`. */
export function readProgramBinary(bytes: Uint8Array, checksum: string): ProgramBinary {
  const { description, code } = unseal(programBinaryFormat, bytes, checksum, 'The binary');
  return { ...(description as Omit<ProgramBinary, 'bytes'>), bytes: code };
}

/** Bytes that are not in this form are a driver's own binary. */
export async function unpack(bytes: Uint8Array): Promise<ProgramBinary> {
  if (bytes.length === 0) throw invalidBinary('The binary is empty. Build it again');
  if (Buffer.from(bytes.subarray(0, 8)).toString() === bundleMagic)
    throw invalidBinary('The binary is a bundle. Give it to registerBundle');
  if (!isSealed(programBinaryFormat, bytes)) return { bytes, flags: [], foreign: true };
  return readProgramBinary(bytes, await sha256(bodyOf(bytes)));
}
