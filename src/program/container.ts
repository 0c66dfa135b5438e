/**
 * The form in which `program.binaries()` gives out a binary. Drivers drop the kernels' signatures
 * from theirs, and some crash on one that is cut short, so it travels with those and a checksum.
 * docs/formats.md has the layout.
 */
import { CL } from '../../ffi/index.js';
import { sha256 } from '../checksum.js';
import type { Signature } from '../kernel/signature.js';
import { BuildError } from './build-error.js';

/** A driver's binary, and what is known about it. */
export interface Image {
  readonly binary: Uint8Array;
  /** What it was compiled with. Some flags count again when it is loaded. */
  readonly flags: readonly string[];
  /** None for a binary from elsewhere. */
  readonly signatures?: readonly Signature[];
  /** The device and driver that it was built for. */
  readonly target?: string;
  /** Another compiler made it, so it may differ from `signatures`. */
  readonly foreign?: boolean;
}

const magic = Buffer.from('CLHOSTBN');
const version = 1;
const versionAt = 8;
const checksumAt = 12;
const bodyAt = 44;

export async function pack({ binary, ...description }: Image): Promise<Uint8Array> {
  const json = Buffer.from(JSON.stringify(description));
  const bytes = Buffer.alloc(bodyAt + 4 + json.length + binary.length);
  bytes.set(magic);
  bytes.writeUInt32LE(version, versionAt);
  bytes.writeUInt32LE(json.length, bodyAt);
  bytes.set(json, bodyAt + 4);
  bytes.set(binary, bodyAt + 4 + json.length);
  bytes.write(await sha256(bytes.subarray(bodyAt)), checksumAt, 'hex');
  return new Uint8Array(bytes.buffer);
}

/** Bytes that are not in this form are a driver's own binary. */
export async function unpack(input: Uint8Array): Promise<Image> {
  const bytes = Buffer.from(input.buffer, input.byteOffset, input.length);
  const refuse = (problem: string): BuildError => new BuildError(CL.INVALID_BINARY, problem, '');
  if (bytes.length === 0) throw refuse('The binary is empty. Build it again');
  if (!magic.subarray(0, bytes.length).equals(bytes.subarray(0, magic.length))) {
    return { binary: input, flags: [], foreign: true };
  }
  const found = bytes.length < checksumAt ? version : bytes.readUInt32LE(versionAt);
  if (found !== version) {
    throw refuse(
      `The binary has format version ${found}, and this clhost reads ${version}. Upgrade clhost`,
    );
  }
  const body = bytes.subarray(bodyAt);
  if ((await sha256(body)) !== bytes.toString('hex', checksumAt, bodyAt)) {
    throw refuse('The binary was cut short or altered: its checksum is wrong. Build it again');
  }
  const end = 4 + body.readUInt32LE(0);
  const description = JSON.parse(body.toString('utf8', 4, end)) as Omit<Image, 'binary'>;
  return { ...description, binary: body.subarray(end) };
}
