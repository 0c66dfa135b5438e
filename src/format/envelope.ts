/** The frame of clhost's own files: a mark, a version, a checksum, JSON, then code. */
import { sha256 } from '../base/checksum.js';
import { bufferOf } from '../base/host-array.js';
import { invalidBinary } from '../language/build-error.js';

export interface Format {
  /** Eight letters. */
  readonly magic: string;
  readonly version: number;
}

export interface Contents {
  readonly description: unknown;
  readonly code: Buffer;
}

export const bundleMagic = 'CLHOSTBD';

const versionAt = 8;
const checksumAt = 12;
const bodyAt = 44;

export async function seal(
  { magic, version }: Format,
  description: unknown,
  code: readonly Uint8Array[],
): Promise<Uint8Array> {
  const json = Buffer.from(JSON.stringify(description));
  const parts = [json, ...code];
  let at = bodyAt + 4;
  const bytes = Buffer.alloc(parts.reduce((sum, { length }) => sum + length, at));
  bytes.write(magic);
  bytes.writeUInt32LE(version, versionAt);
  bytes.writeUInt32LE(json.length, bodyAt);
  for (const part of parts) {
    bytes.set(part, at);
    at += part.length;
  }
  bytes.write(await sha256(bytes.subarray(bodyAt)), checksumAt, 'hex');
  return new Uint8Array(bytes.buffer);
}

/** Also true of a file that ends inside the mark. */
export function isSealed({ magic }: Format, bytes: Uint8Array): boolean {
  return bytes.length > 0 && magic.startsWith(bufferOf(bytes).toString('latin1', 0, magic.length));
}

/** The part of a file that its checksum covers. */
export const bodyOf = (bytes: Uint8Array): Uint8Array => bytes.subarray(bodyAt);

/** `checksum` is the SHA-256 of `bodyOf(input)`, which the caller computes on the thread it likes. */
export function unseal(
  { version }: Format,
  input: Uint8Array,
  checksum: string,
  subject: string,
): Contents {
  const bytes = bufferOf(input);
  const found = bytes.length < checksumAt ? version : bytes.readUInt32LE(versionAt);
  if (found !== version)
    throw invalidBinary(
      `${subject} has format version ${found}, and this clhost reads ${version}. Upgrade clhost`,
    );
  if (checksum !== bytes.toString('hex', checksumAt, bodyAt))
    throw invalidBinary(
      `${subject} was cut short or altered: its checksum is wrong. Build it again`,
    );
  try {
    const end = bodyAt + 4 + bytes.readUInt32LE(bodyAt);
    return {
      description: JSON.parse(bytes.toString('utf8', bodyAt + 4, end)),
      code: bytes.subarray(end),
    };
  } catch {
    throw invalidBinary(`${subject} is malformed: its description is not JSON. Build it again`);
  }
}
