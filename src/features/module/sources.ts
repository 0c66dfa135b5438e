/** The files of a module, as the images of a bundle. */
import { readFile } from 'node:fs/promises';
import { basename, dirname, relative, resolve, sep } from 'node:path';
import { sha256 } from '../../base/checksum.js';
import { readCompileOptions } from '../../build/program/index.js';
import { decodeSource } from '../../build/program/source.js';
import type { StoredImage } from '../../format/bundle-image.js';
import { unpackBundle } from '../../format/bundle.js';
import { normalText, scanHeaders } from '../../language/headers.js';
import { mainFileName } from '../../language/preamble.js';
import { createBundle, type BundleInput } from '../bundle/index.js';

export interface ModuleSources {
  /** The one image that all the source files make, if there are any. */
  readonly source: StoredImage | undefined;
  /** The same kernels in other forms, such as SPIR-V. */
  readonly others: readonly StoredImage[];
  /** The source files, by their absolute paths. */
  readonly files: readonly string[];
  /** Each file that was read, and each place where a missing header could appear. */
  readonly paths: readonly string[];
  readonly checksum: string;
}

type Options = Omit<BundleInput, 'file' | 'code'>;

const imagesOf = async (input: BundleInput): Promise<StoredImage[]> =>
  unpackBundle(await createBundle([input]), 'The bundle');

/** Several files are one source that includes each, so that messages and `#include` know their places. */
function joined(files: readonly string[], options: Options): BundleInput {
  const [first = '', ...rest] = files;
  if (rest.length === 0) return { ...options, file: first };
  const lines = files.map((file) => {
    const name = relative(dirname(first), file).replaceAll(sep, '/');
    if (/["\\\r\n]/.test(name))
      throw new TypeError(`${file} has a name that #include cannot spell. Rename it.`);
    return `#include "${name}"\n`;
  });
  const includePaths = [...files.map((file) => dirname(file)), ...(options.includePaths ?? [])];
  return {
    ...options,
    code: lines.join(''),
    name: files.map((file) => basename(file)).join(' + '),
    includePaths,
  };
}

/** A checkout may change line endings, which make no other program. */
function normalized(image: StoredImage): StoredImage {
  const code = Buffer.from(normalText(decodeSource(image.code, image.name)));
  const headers = Object.entries(image.headers).map(
    ([name, text]) => [name, normalText(text)] as const,
  );
  return { ...image, code, headers: Object.fromEntries(headers), kernels: [] };
}

/** A mistake in a source or a header. `paths` are the files in which it may be mended. */
export class SourceError extends Error {
  constructor(
    message: string,
    readonly paths: readonly string[],
  ) {
    super(message);
  }
}

/** Also finds the mistakes that a bundle would refuse with no more than "cannot be traced". */
async function headerPaths(
  source: string,
  files: readonly string[],
  options: Options,
): Promise<string[]> {
  const [first = ''] = files;
  const request = readCompileOptions(options, first);
  const includePaths = [...files.map((file) => dirname(file)), ...request.includePaths];
  const headers = await scanHeaders({ ...request, includePaths, source });
  const found = [...headers.files.keys()];
  if (headers.mistake) {
    const { place, message } = headers.mistake;
    const file = place.file === mainFileName ? first : resolve(place.file);
    throw new SourceError(`${file}:${place.line}:1: error: ${message}`, found);
  }
  const folders = [...new Set([...includePaths, ...found.map((path) => dirname(path))])];
  const missing = headers.inclusions.filter((inclusion) => inclusion.found.length === 0);
  return [
    ...found,
    ...missing.flatMap(({ name }) => folders.map((folder) => resolve(folder, name.slice(1, -1)))),
  ];
}

/** Where a bundle refuses a file, a mistake in its directives is the better explanation. */
async function imagesOfFile(file: string, options: Options): Promise<StoredImage[]> {
  try {
    return await imagesOf({ ...options, file });
  } catch (error) {
    await headerPaths(await readFile(file, 'utf8').catch(() => ''), [file], options);
    throw error;
  }
}

export async function readSources(
  given: readonly string[],
  options: Options,
): Promise<ModuleSources> {
  const all = [...new Set(given.map((file) => resolve(file)))];
  const files: string[] = [];
  const others: StoredImage[] = [];
  for (const file of all) {
    const images = await imagesOfFile(file, options);
    if (!images.some(({ format }) => format === 'source')) others.push(...images);
    else if (images.length === 1 && images[0]?.name === basename(file)) files.push(file);
    else throw new TypeError(`${file} is a bundle. Give the files that it was made from.`);
  }
  const [source] = files.length > 0 ? (await imagesOf(joined(files, options))).map(normalized) : [];
  const described = [source ?? [], others]
    .flat()
    .map(async (image) => ({ ...image, code: await sha256(image.code) }));
  return {
    source,
    others,
    files,
    paths: [...all, ...(source ? await headerPaths(String(source.code), files, options) : [])],
    checksum: await sha256(JSON.stringify(await Promise.all(described))),
  };
}
