/** The one way from source to a program on a device. */
import { OpenCLError } from '../../../ffi/index.js';
import { sha256 } from '../../base/checksum.js';
import { warnOnce } from '../../base/warning.js';
import { assertTakesSpirv, readSpirv } from '../../format/spirv.js';
import { BuildError, compileError } from '../../language/build-error.js';
import { sourceName, type CompileRequest } from '../../language/toolchain.js';
import { describeTarget, type Device } from '../../runtime/device/index.js';
import { modeOf } from '../../settings/index.js';
import { Library, type Built, type Compile } from '../library/index.js';
import { toolchainFor, type Toolchain } from '../toolchain/index.js';
import { showWarnings, withFacts } from './describe.js';
import { compileWithLibraries, joinLibraries } from './device-library-link.js';
import type { Declared } from './kernels.js';
import { invalidBinary, loadKernels, loadProgram, loadResident, loadStub } from './load.js';
import type { Loaded } from './load.js';
import type { ProgramOwner } from './owner.js';
import { prepare } from './prepare.js';
import { share, unlessAborted, type Caller } from './sharing.js';

/** One program for one device. */
export interface Build extends Caller {
  readonly owner: ProgramOwner;
  readonly device: Device;
  /** All that the program is for. They decide together which device libraries it gets. */
  readonly devices: readonly Device[];
  readonly request: CompileRequest;
  /** What messages call the source. */
  readonly file: string;
  readonly declared?: Declared;
  /** For a source that was given as a string, where that happened. */
  readonly caller?: { readonly stack?: string };
}

export async function buildForDevice(asked: Build): Promise<Loaded> {
  const { owner, device, file } = asked;
  if (modeOf(owner.settings).source !== 'built') return withoutBuilding(asked);
  if (asked.request.spirv) assertTakesSpirv(readSpirv(asked.request.spirv, file), device.info);

  // 1. Key.
  const { keyed, request, recipe } = await prepare(asked);
  const build = { ...asked, request };
  const toolchain = await toolchainFor(owner, device, request, recipe);
  const library = new Library(owner.settings, recipe, file, toolchain);

  // 2. Look up.
  const found = await library.find((built) => load(build, library, built));
  if (found) return found;
  if (!toolchain) throw await library.missError(request, device);

  // 3. Compile, and 4. store.
  const built = await compile(build, library, toolchain, keyed);

  // 5. Load. Step 6, programming the device, follows in assemble.ts once all devices have loaded.
  return load(build, library, built, toolchain);
}

function withoutBuilding({ owner, device }: Build): Promise<Loaded> {
  if (modeOf(owner.settings).source === 'ignored') return loadResident(owner, device);
  const message = `Compile mode '${owner.settings.compilerMode}' builds no source. Use loadBinary, or the mode 'offline-use-library' or 'online'`;
  throw new OpenCLError('CL_COMPILER_NOT_AVAILABLE', message);
}

function withFileName(log: string, file: string): string {
  return log.replaceAll(`${sourceName}:`, () => `${file}:`);
}

/** Builds of this thread that want the same entry at the same time share one compilation. */
async function compile(
  build: Build,
  library: Library,
  toolchain: Toolchain,
  keyed: CompileRequest,
): Promise<Built> {
  const { owner, device, file } = build;
  const request = toolchain.links ? build.request : joinLibraries(build.request);
  const sources = { ...keyed, file, caller: build.caller };
  // An external compiler reads the entry's source. Otherwise that is built again by clhost, under the same key.
  const stored = toolchain.worksInFolder ? request : keyed;
  const { settings, recipe, refused } = library;
  const id = JSON.stringify([settings, recipe, request.includePaths, [...refused]]);
  const closing = toolchain.isolated ? owner.closing : undefined;
  const signal = AbortSignal.any([build.signal, closing].filter((one) => one !== undefined));
  const compileAll = compileWithLibraries({ ...build, request }, toolchain, buildForDevice);
  const commands = toolchain.reportsSignatures ? [] : [settings.compileCommand, toolchain.command];
  const run: Compile = async (compilation) => {
    const result = await compileAll(compilation);
    if ('status' in result) return result;
    if (!build.onLog) await showWarnings(withFileName(result.log, file), sources);
    return withFacts(result, request, [...commands, ...recipe.environment].join(' '));
  };
  const shared = share(id, { signal, onLog: build.onLog }, (caller) =>
    library.fill(stored, toolchain, run, caller),
  );
  const { result, first } = await unlessAborted(shared, closing);
  if (!('status' in result))
    return first || !settings.libraryRoot ? result : { ...result, origin: 'library' };
  const failure = { ...result, log: withFileName(result.log, file) };
  throw await compileError(failure, device, sources);
}

/** `compiler` has just built it. Some drivers run what they compile, yet refuse its binary or give none. */
async function load(
  build: Build,
  library: Library,
  built: Built,
  compiler?: Toolchain,
): Promise<Loaded> {
  const { owner, device, request, file, declared } = build;
  const { binary, origin, foreign, headers } = built;
  const { headers: current, environment } = library.recipe;
  // An entry of an earlier release has no facts. Its source tells them, if its headers are surely the same.
  const isReadable =
    origin === 'library' && !foreign && (!!library.toolchain || current.inclusions.length === 0);
  const lacksFacts = isReadable && built.signatures?.every(({ facts }) => !facts);
  const { signatures } = lacksFacts
    ? await withFacts(built, request, environment.join(' '))
    : built;
  const { key } = library.recipe;
  const checksum = await sha256(key + JSON.stringify(headers ?? library.recipe.headers.inclusions));
  const about = { origin, request, file, key, checksum, log: withFileName(built.log, file) };
  if (!binary || library.toolchain?.finishes === false)
    return { ...loadStub(owner, device, signatures ?? [], origin), ...about };
  const flags = foreign ? [] : [...request.flags, ...(request.linkFlags ?? [])];
  const image = { binary, signatures, flags, target: describeTarget(device), foreign };
  if (request.output) return { device, image, kernels: new Map(), ...about };
  try {
    if (binary.length === 0) throw invalidBinary(`${device.name} gives no binary for ${file}`);
    return { ...(await loadProgram(owner, device, image, { origin, declared })), ...about };
  } catch (error) {
    if (!(error instanceof BuildError)) throw error;
    if (!compiler) owner.notify(`${file}: its library entry cannot be used. ${error.message}`);
    if (modeOf(owner.settings).records) throw error;
    const native = await compiler?.buildNative?.(joinLibraries(request), await library.salt());
    if (!native) throw error;
    const message = `${device.name} cannot load the binaries of its own compiler, so programs are compiled in every run. Update its driver.`;
    warnOnce('CLHOST_BINARY', device.id, message);
    return { ...(await loadKernels(native, image, { origin, declared })), ...about };
  }
}
