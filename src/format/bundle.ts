/** A bundle as bytes. docs/formats.md has the layout. */
import { sha256 } from '../base/checksum.js';
import { isCount, isRecord } from '../base/input.js';
import { invalidBinary } from '../language/build-error.js';
import { isHeaderName } from '../language/embedded.js';
import { bare, formatOf, bundleImageFormats, type StoredImage } from './bundle-image.js';
import { bodyOf, bundleMagic, isSealed, seal, unseal, type Format } from './envelope.js';

export const bundleFormat: Format = { magic: bundleMagic, version: 1 };

type Check = (value: unknown) => boolean;
type Entry = Omit<StoredImage, 'code'> & { readonly size: number };

const text = (value: unknown): value is string =>
  typeof value === 'string' && !value.includes('\0');
const optional =
  (check: Check): Check =>
  (value) =>
    value === undefined || check(value);
const listOf =
  (check: Check): Check =>
  (value) =>
    Array.isArray(value) && value.every(check);
const tableOf =
  (check: Check, key: (name: string) => boolean = text): Check =>
  (value) =>
    isRecord(value) && Object.entries(value).every(([name, item]) => key(name) && check(item));

const requirements = new Map([
  ['target', text],
  ['device', text],
  ['extensions', listOf(text)],
]);

const fields: Readonly<Record<keyof Entry, Check>> = {
  name: text,
  format: optional((value) => bundleImageFormats.some((format) => format === value)),
  size: isCount,
  kernels: listOf(text),
  flags: listOf(text),
  linkFlags: listOf(text),
  constants: tableOf(isCount),
  // A requirement that is not understood must not pass for one that is met.
  requires: (value) =>
    isRecord(value) &&
    Object.entries(value).every(([name, item]) => requirements.get(name)?.(item)),
  headers: tableOf(text, isHeaderName),
  includePaths: listOf((value) => value === '' || (text(value) && isHeaderName(value))),
  signatures: tableOf(listOf(text)),
};

export function packBundle(images: readonly StoredImage[]): Promise<Uint8Array> {
  const entries = images.map(({ code, ...image }): Entry => ({ ...image, size: code.length }));
  return seal(
    bundleFormat,
    { images: entries },
    images.map(({ code }) => code),
  );
}

/** `checksum` is the SHA-256 of `bodyOf(bytes)`. The images' code is a view of `bytes`. */
export function readBundle(bytes: Uint8Array, checksum: string, subject: string): StoredImage[] {
  const { description, code: rest } = unseal(bundleFormat, bytes, checksum, subject);
  const refuse = (problem: string): Error =>
    invalidBinary(`${subject} is malformed: ${problem}. Build it again`);
  const entries = (description as { images?: unknown } | null)?.images;
  if (!Array.isArray(entries) || entries.length === 0) throw refuse('it lists no images');
  let end = 0;
  const images = entries.map((given: object, index) => {
    const entry: Record<string, unknown> = { ...bare, ...given };
    const [wrong] = Object.entries(fields).find(([name, check]) => !check(entry[name])) ?? [];
    if (wrong) throw refuse(`image ${index + 1} has no valid '${wrong}'`);
    const { size, ...image } = entry as Omit<Entry, 'format'> & Partial<Entry>;
    if (size === 0) throw refuse(`image ${index + 1} is empty`);
    const code = rest.subarray(end, (end += size));
    return { ...image, format: image.format ?? formatOf(code), code };
  });
  if (end !== rest.length) throw refuse("its images' sizes do not add up");
  return images;
}

export async function unpackBundle(bytes: Uint8Array, subject: string): Promise<StoredImage[]> {
  if (!isSealed(bundleFormat, bytes)) {
    const problem = bytes.length
      ? `does not start with ${bundleFormat.magic}, as a bundle does`
      : 'is empty';
    throw invalidBinary(`${subject} ${problem}. Make one with \`clhost build FILE --bundle OUT\``);
  }
  return readBundle(bytes, await sha256(bodyOf(bytes)), subject);
}
