/** From files and code to a bundle. Nothing here needs a device. */
import { basename, dirname, isAbsolute, resolve } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { OpenCLError } from '../../../ffi/index.js';
import { readWholeFile } from '../../base/files.js';
import {
  checkCount,
  checkEntries,
  checkList,
  checkOptions,
  checkText,
  checkTexts,
  mismatch,
} from '../../base/input.js';
import {
  pathText,
  readCompileOptions,
  readEmbeddedHeaders,
  readSignatures,
  type BuildOptions,
} from '../../build/program/index.js';
import { copyOfBytes, decodeSource } from '../../build/program/source.js';
import { bare, bundleImageFormats, formatOf, titleOf } from '../../format/bundle-image.js';
import type {
  BundleImageFormat,
  BundleRequirements,
  StoredImage,
} from '../../format/bundle-image.js';
import { bundleFormat, packBundle, unpackBundle } from '../../format/bundle.js';
import { isSealed } from '../../format/envelope.js';
import { intelIdentity, intelSignatures } from '../../format/intel/index.js';
import { unpack } from '../../format/program-binary.js';
import { constantIds, readSpirv } from '../../format/spirv.js';
import { invalidBinary } from '../../language/build-error.js';
import { embed, embeddedName } from '../../language/embedded.js';
import { copyHeaders, headerFolder } from '../../language/header-copy.js';
import { kernelNames, readProgram } from '../../language/reader/index.js';
import type { CompileRequest } from '../../language/toolchain.js';
import { Catalog } from './catalog.js';

/** An image to put into a bundle: give `file` or `code`. Another bundle gives all of its images. */
export interface BundleInput extends Pick<
  BuildOptions,
  'flags' | 'defines' | 'includePaths' | 'headers' | 'signatures'
> {
  readonly file?: string | URL;
  /** A string is OpenCL C. Bytes are SPIR-V, LLVM bitcode, or else native, as from `program.binaries()`. */
  readonly code?: string | ArrayBufferView | ArrayBuffer;
  /** By default, the file's. */
  readonly name?: string;
  readonly format?: BundleImageFormat;
  /** By default, those that the code shows. An empty list serves every name that no other image lists. */
  readonly kernels?: readonly string[];
  readonly linkFlags?: string | readonly string[];
  /** Names for the ids of specialization constants in SPIR-V, besides the module's own. */
  readonly constants?: Readonly<Record<string, number>>;
  readonly requires?: BundleRequirements;
}

// prettier-ignore
const inputNames = [
  'file', 'code', 'name', 'format', 'kernels', 'flags', 'defines', 'includePaths', 'headers', 'linkFlags',
  'constants', 'requires', 'signatures',
] as const;

type Given = Partial<Record<(typeof inputNames)[number], unknown>>;

/** The fields that depend on an image's format. */
type Reader = (
  draft: StoredImage,
  options: Omit<CompileRequest, 'source'>,
) => Promise<Partial<StoredImage>> | Partial<StoredImage>;

const caller = 'createBundle';

const fromSource: Reader = async ({ name, code, headers: given }, options) => {
  const source = decodeSource(code, name);
  const request = embed({ ...options, source }, given);
  const { headers: found, outline } = await readProgram(request, { specializable: true });
  const hasAbsolutePath = found.inclusions.some((inclusion) =>
    isAbsolute(inclusion.name.slice(1, -1)),
  );
  if (!(found.certain || found.readsClock) || hasAbsolutePath) {
    throw new TypeError(
      `${caller}: the headers of ${name} cannot be traced, so they cannot be embedded. Name each whole, by a relative path.`,
    );
  }
  // Some compilers also look in the working directory, which the bundle cannot count on later.
  const needsHere = found.inclusions.some(({ found, stray }) => stray && found.length === 0);
  const onDisk = new Map([...found.files].filter(([path]) => !embeddedName(path)));
  const copy = copyHeaders({ ...found, files: onDisk }, [
    ...options.includePaths,
    ...(needsHere ? [process.cwd()] : []),
  ]);
  const inside = (path: string): string => path.slice(headerFolder.length + 1);
  const files = Object.entries(copy.files).map(
    ([path, bytes]) => [inside(path), decodeSource(bytes, inside(path))] as const,
  );
  const headers = { ...Object.fromEntries(files), ...given };
  return {
    code: Buffer.from(source),
    kernels: outline ? kernelNames(outline) : [],
    flags: options.words,
    headers,
    includePaths: [...(Object.keys(given).length ? [''] : []), ...copy.includePaths.map(inside)],
  };
};

const fromSpirv: Reader = ({ name, code, constants }, { flags }) => {
  const module = readSpirv(code, name);
  const named = Object.entries(constants).filter(([, id]) =>
    module.constants.some((constant) => constant.id === id),
  );
  const unnamed = module.constants.filter(({ id }) => !named.some(([, other]) => other === id));
  return {
    kernels: module.signatures.map((signature) => signature.name),
    flags,
    constants: { ...constantIds({ constants: unnamed }), ...Object.fromEntries(named) },
  };
};

const fromBinary: Reader = async ({ code, requires, signatures: declared }) => {
  const { bytes, signatures = intelSignatures(bytes), target: built } = await unpack(code);
  const target = requires.target ?? intelIdentity(bytes).board ?? built;
  return {
    kernels: signatures?.map(({ name }) => name) ?? Object.keys(declared),
    requires: { ...requires, ...(target !== undefined && { target }) },
  };
};

const readers: Readonly<Record<BundleImageFormat, Reader>> = {
  native: fromBinary,
  spirv: fromSpirv,
  llvm: fromBinary,
  source: fromSource,
};

function chooseFormat({ format, code }: Given, bytes: Uint8Array, file = ''): BundleImageFormat {
  if (format !== undefined) {
    if (bundleImageFormats.includes(format as BundleImageFormat))
      return format as BundleImageFormat;
    throw mismatch(`${caller}: 'format'`, `one of ${bundleImageFormats.join(', ')}`, format);
  }
  // NVIDIA's native code is text too.
  const isText =
    /\.cl$/i.test(file) || (file !== '' && !bytes.includes(0) && !/\.ptx$/i.test(file));
  return typeof code === 'string' || isText ? 'source' : formatOf(bytes);
}

function readRequirements(value: unknown): BundleRequirements {
  const subject = `${caller}: 'requires'`;
  const given = Object.entries(checkOptions(value, ['target', 'device', 'extensions'], subject));
  return Object.fromEntries(
    given
      .filter(([, item]) => item !== undefined)
      .map(([key, item]) => [
        key,
        (key === 'extensions' ? checkTexts : checkText)(item, `${subject}.${key}`),
      ]),
  );
}

async function readImages(input: unknown, index: number): Promise<StoredImage[]> {
  const given: Given = checkOptions(input, inputNames, caller);
  if ((given.file === undefined) === (given.code === undefined))
    throw new TypeError(`${caller}: image ${index + 1} needs either 'file' or 'code'.`);
  const file =
    given.file === undefined ? undefined : resolve(pathText(given.file, `${caller}: 'file'`));
  const name = checkText(
    given.name ?? (file ? basename(file) : `image ${index + 1}`),
    `${caller}: 'name'`,
  );
  const code = file
    ? await readWholeFile(file, caller)
    : typeof given.code === 'string'
      ? Buffer.from(given.code)
      : copyOfBytes(given.code, caller);
  if (!code) throw mismatch(`${caller}: 'code'`, 'a string or bytes', given.code);
  if (code.length === 0)
    throw new OpenCLError('CL_INVALID_VALUE', `${caller}: ${file ?? name} is empty. Leave it out`);
  if (isSealed(bundleFormat, code)) return unpackBundle(code, file ?? name);

  const format = chooseFormat(given, code, file);
  const options = readCompileOptions(given, caller);
  const ids = checkEntries(given.constants ?? {}, `${caller}: 'constants'`);
  readSignatures(given.signatures, caller);
  const draft: StoredImage = {
    ...bare,
    name,
    format,
    code,
    linkFlags: readCompileOptions({ flags: given.linkFlags }, caller).words,
    constants: Object.fromEntries(
      ids.map(([key, id]) => [key, checkCount(id, `${caller}: the id of ${key}`)]),
    ),
    requires: readRequirements(given.requires),
    headers: readEmbeddedHeaders(given.headers, caller),
    signatures: (given.signatures ?? {}) as StoredImage['signatures'],
  };
  const includePaths = [...(file ? [dirname(file)] : []), ...options.includePaths];
  const {
    constants = {},
    kernels: shown,
    ...read
  } = await readers[format](draft, { ...options, includePaths });
  const kernels = [...new Set(checkTexts(given.kernels ?? shown, `${caller}: 'kernels'`))];
  return [{ ...draft, ...read, constants, kernels }];
}

/** A native image replaces its like. Of other code, a second version would leave stale binaries behind. */
function withoutRepeats(images: readonly StoredImage[]): StoredImage[] {
  const unique = new Map<string, StoredImage>();
  for (const image of images) {
    const { name, format, kernels, requires } = image;
    const key = JSON.stringify([name, format, kernels.toSorted(), requires]);
    const earlier = unique.get(key);
    const plain = (item: StoredImage): object => ({ ...item, code: Buffer.from(item.code) });
    if (earlier && format !== 'native' && !isDeepStrictEqual(plain(earlier), plain(image)))
      throw invalidBinary(
        `The bundle has two versions of ${titleOf(image)}. Make it anew, from one`,
      );
    unique.set(key, image);
  }
  return [...unique.values()];
}

export async function create(inputs: unknown): Promise<Uint8Array> {
  const list = checkList(inputs, caller);
  if (list.length === 0) throw mismatch(caller, 'at least one image', inputs);
  const read: StoredImage[][] = [];
  for (const [index, input] of list.entries()) read.push(await readImages(input, index));
  const images = withoutRepeats(read.flat());
  // What `registerBundle` would refuse is refused now.
  new Catalog(images, 'The bundle');
  return packBundle(images);
}
