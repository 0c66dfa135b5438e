/** Functions that some devices have and others need linked in: which of them a program uses, and how they get into it. */
import { CL } from '../../../ffi/index.js';
import { sha256 } from '../../base/checksum.js';
import { checkOptions, checkText, checkTexts, mismatch } from '../../base/input.js';
import { entryOf } from '../../base/maps.js';
import { readSpirv } from '../../format/spirv.js';
import { embed, isHeaderName } from '../../language/embedded.js';
import type { Inclusion } from '../../language/headers.js';
import { isWholeSource, membersOf } from '../../language/toolchain.js';
import type { CompileRequest, DeviceLibrary } from '../../language/toolchain.js';
import type { Device } from '../../runtime/device/index.js';
import { variable } from '../../settings/index.js';
import type { Compile } from '../library/index.js';
import type { Toolchain } from '../toolchain/index.js';
import type { Loaded } from './load.js';
import { readCompileOptions } from './options.js';
import type { Build } from './pipeline.js';
import { Once } from './sharing.js';

export type { DeviceLibrary };

export interface Registration extends Disposable {
  /** What was built stays usable. Unregistering twice is harmless. */
  unregister(): void;
}

const registered = new Map<string, DeviceLibrary>();
/** What was compiled of a library is good until another is registered, whose header it may include. */
let registrations = 0;
const ownPrefix = 'clhost/';
/** Among a request's embedded headers. */
const folder = '.libraries';

/** Makes a library available to every later build of this thread. */
export function registerDeviceLibrary(library: DeviceLibrary): Registration {
  const caller = 'registerDeviceLibrary';
  const given = checkOptions(
    library,
    ['name', 'header', 'source', 'extension', 'requires'],
    caller,
  );
  const text = (key: keyof typeof given): string =>
    checkText(given[key], `${caller}: '${key}'`).replace(/^\uFEFF/, '');
  const name = text('name');
  if (!isHeaderName(name) || name.startsWith(ownPrefix))
    throw mismatch(`${caller}: 'name'`, `a relative path outside ${ownPrefix}`, name);
  if (registered.has(name))
    throw new TypeError(`${caller}: ${name} is registered already. Unregister it, or rename one.`);
  const copy = {
    name,
    header: text('header'),
    source: text('source'),
    extension: given.extension === undefined ? undefined : text('extension'),
    requires: checkTexts(given.requires ?? [], `${caller}: 'requires'`),
  };
  registered.set(name, copy);
  registrations++;
  const unregister = (): void => {
    if (registered.get(name) === copy) registered.delete(name);
  };
  return { unregister, [Symbol.dispose]: unregister };
}

/** A C++ name such as `_Z3fooi` counts as `foo`. */
function plainName(symbol: string): string {
  const [, length, rest = ''] = /^_Z(\d+)(.*)/.exec(symbol) ?? [];
  return length ? rest.slice(0, Number(length)) : symbol;
}

/** A user's file of the same name comes first, unless it is a copy, as an entry of the library has. */
async function isHidden(
  { name, header }: DeviceLibrary,
  inclusions: readonly Inclusion[],
): Promise<boolean> {
  const files = inclusions
    .filter((inclusion) => inclusion.name.slice(1, -1) === name)
    .flatMap(({ found, stray }) => found[0] ?? stray ?? []);
  return files.length > 0 && !files.includes(await sha256(header));
}

/** Those that a request includes or imports, and those that they include. */
async function librariesUsed(
  { spirv, objects = [], output }: CompileRequest,
  inclusions: readonly Inclusion[],
): Promise<DeviceLibrary[]> {
  // An object only notes its libraries, so that each is linked once, into the executable.
  const noted = membersOf(output ? [] : objects).flatMap(({ origin }) => origin?.libraries ?? []);
  const included = new Set([
    ...inclusions.map(({ name }) => name.slice(1, -1)),
    ...noted.map(({ name }) => name),
  ]);
  const imports = new Set(spirv && readSpirv(spirv).imports.map(plainName));
  if (
    imports.size === 0 &&
    ![...included].some((name) => name.startsWith(ownPrefix) || registered.has(name))
  )
    return [];
  const { builtInLibraries } = await import('../devicelib/built-in.js');
  for (const library of builtInLibraries)
    if (await isHidden(library, inclusions)) included.delete(library.name);
  const all = [...builtInLibraries, ...registered.values()];
  const { readHeaders, readProgram } = await import('../../language/reader/index.js');
  const alone = (source: string): Parameters<typeof readProgram>[0] => ({
    source,
    defines: [],
    flags: [],
    includePaths: [],
  });
  const used = new Set(all.filter(({ name }) => included.has(name)));
  for (const library of imports.size > 0 ? all : []) {
    const { outline } = await readProgram(alone(library.header), { specializable: true });
    if (outline?.functions.some(({ name }) => imports.has(name))) used.add(library);
  }
  for (const { header, source } of used) {
    const own = await readHeaders(alone(`${header}\n${source}`), { specializable: true });
    const names = own.inclusions.map(({ name }) => name.slice(1, -1));
    for (const other of all) if (names.includes(other.name)) used.add(other);
  }
  return all.filter((library) => used.has(library));
}

function isLinked(
  { source, extension, requires = [] }: DeviceLibrary,
  devices: readonly Device[],
): boolean {
  const allHave = (name: string): boolean =>
    devices.every(({ info }) => info.extensions.includes(name));
  const inhibited = variable('CLHOST_DEVICELIB_INHIBIT_NATIVE')?.match(/\w+/g) ?? [];
  const native =
    extension !== undefined &&
    allHave(extension) &&
    !inhibited.some((word) => word === extension || /^(1|true|all)$/i.test(word));
  return source !== '' && requires.every(allHave) && !native;
}

/** The request with the headers of the libraries that it uses, and those that `devices` need linked. */
export async function withDeviceLibraries(
  request: CompileRequest,
  inclusions: readonly Inclusion[],
  devices: readonly Device[],
): Promise<CompileRequest> {
  const used = await librariesUsed(request, inclusions);
  if (used.length === 0) return request;
  const headers = Object.fromEntries(used.map(({ name, header }) => [`${folder}/${name}`, header]));
  const libraries = used.filter((library) => isLinked(library, devices));
  return { ...embed(request, headers, [folder]), ...(libraries.length > 0 && { libraries }) };
}

const libraryObjects = (): Map<string, Once<Loaded>> => new Map();
const linkFailures: number[] = [
  CL.LINK_PROGRAM_FAILURE,
  CL.INVALID_BINARY,
  CL.LINKER_NOT_AVAILABLE,
];

/** Where nothing can link, the libraries' code follows the program's own source. */
export function joinLibraries(request: CompileRequest): CompileRequest {
  if (!request.libraries || !isWholeSource(request)) return request;
  const texts = request.libraries.map(({ name, source }) => `#line 1 "${name}"\n${source}`);
  return { ...request, libraries: undefined, source: [request.source, ...texts].join('\n\n') };
}

/** Each library is compiled once for a context's device, by `buildObject`. */
export function compileWithLibraries(
  { owner, device, request }: Build,
  toolchain: Toolchain,
  buildObject: (build: Build) => Promise<Loaded>,
): Compile {
  const { libraries, objects = [], output } = request;
  return async (compilation) => {
    if (!libraries || output) return toolchain.compile(request, compilation);
    const compiled = libraries.map(async ({ name: file, source }) => {
      const id = [owner.devices.indexOf(device), registrations, file].join();
      const once = entryOf(owner.slot(libraryObjects), id, () => new Once<Loaded>());
      const request = { ...readCompileOptions({}, file), source, output: 'object' as const };
      const { binary } = await once.get(compilation.signal, (signal) =>
        buildObject({ owner, device, devices: [device], request, file, signal }),
      );
      return { binary: binary.bytes };
    });
    const linking = { ...request, objects: [...objects, ...(await Promise.all(compiled))] };
    const linked = await toolchain.compile(linking, compilation);
    if (!('status' in linked && linkFailures.includes(linked.status) && isWholeSource(request)))
      return linked;
    // Some drivers have a linker that fails on sound objects.
    const joined = await toolchain.compile(joinLibraries(request), compilation);
    return 'status' in joined ? linked : joined;
  };
}
