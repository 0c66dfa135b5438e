import { createHash, subtle } from 'node:crypto';

/** Up to here, hashing is quicker than a trip to another thread. */
const small = 256 * 1024;

/** In hexadecimal. */
export async function digest(
  algorithm: 'SHA-1' | 'SHA-256',
  data: string | Uint8Array,
): Promise<string> {
  if (data.length <= small)
    return createHash(algorithm.replace('-', '')).update(data).digest('hex');
  const bytes = typeof data === 'string' ? Buffer.from(data) : data;
  return Buffer.from(await subtle.digest(algorithm, bytes)).toString('hex');
}

export function sha256(data: string | Uint8Array): Promise<string> {
  return digest('SHA-256', data);
}
