/** The one way from source to a program on a device. */
import { OpenCLError } from '../../../ffi/index.js';
import { sha256 } from '../../base/checksum.js';
import { warnOnce } from '../../base/warning.js';
import { assertTakesSpirv, readSpirv } from '../../format/spirv.js';
import { BuildError, compileError, invalidBinary } from '../../language/build-error.js';
import { formatDiagnostics, parseDiagnostics, type Sources } from '../../language/diagnostics.js';
import { headerDifference } from '../../language/headers.js';
import type { TwinOrder } from '../../language/signature.js';
import {
  sourceName,
  withDefine,
  type Compiled,
  type CompileRequest,
} from '../../language/toolchain.js';
import { describeTarget, type Device } from '../../runtime/device/index.js';
import { modeOf, type Guard } from '../../settings/index.js';
import { asserts, withAsserts } from '../devicelib/index.js';
import { Library, recipeFor, type Built, type Compile, type Recipe } from '../library/index.js';
import { toolchainFor, type Compilation, type Toolchain } from '../toolchain/index.js';
import type { Declared } from './device-kernels.js';
import { compileWithLibraries, joinLibraries, withDeviceLibraries } from './device-library.js';
import { canRepeat, mayWait, twinsFor } from './guarding.js';
import { loadKernels, loadProgram, loadResident, loadStub, type Loaded } from './load.js';
import type { ProgramOwner } from './owner.js';
import { share, unlessAborted } from './sharing.js';
import { TwinShop } from './twin-shop.js';

/** One program for one device. */
export interface Build extends Pick<Compilation, 'signal' | 'onLog'> {
  readonly owner: ProgramOwner;
  readonly device: Device;
  /** All that the program is for. They decide together which device libraries it gets. */
  readonly devices: readonly Device[];
  readonly request: CompileRequest;
  /** What messages call the source. */
  readonly file: string;
  readonly declared?: Declared;
  readonly guard?: Guard;
  /** For a source that was given as a string, the stack of that call. */
  readonly calledFrom?: string;
}

/** The key is made of `keyed`, and a compiler gets `request`. Their sources differ if the program asserts. */
interface Job {
  readonly keyed: CompileRequest;
  readonly request: CompileRequest;
  readonly recipe: Recipe;
}

/** In bytes, with its headers. */
const largeSource = 128 * 1024;

export async function buildForDevice(asked: Build): Promise<Loaded> {
  const { owner, device, file } = asked;
  if (modeOf(owner.settings).source !== 'built') return withoutBuilding(asked);
  if (asked.request.spirv) assertTakesSpirv(readSpirv(asked.request.spirv, file), device.info);

  // 1. Key.
  const twins = twinsFor(device, owner.settings, asked.guard ?? false, asked.request);
  const full = await prepare({ ...asked, request: { ...asked.request, twins } });
  const job = mayWait(owner.settings, full.recipe) ? changed(full, { twins: 'on-demand' }) : full;
  const { loaded: found, canCompile } = await obtain(asked, job);
  const loaded =
    canCompile && asserts(job.keyed) && !job.keyed.objects
      ? { ...found, withoutAsserts: () => buildWithoutAsserts(asked, job) }
      : found;
  const isSeparable = loaded.binary.signatures?.some(({ twin }) => twin?.isSeparable);
  if (!isSeparable || !canCompile || !canRepeat(job.recipe.headers)) return loaded;
  return { ...loaded, twinShop: new TwinShop(owner, (order) => buildAgain(asked, job, order)) };
}

interface Obtained {
  readonly loaded: Loaded;
  readonly built: Built;
  readonly canCompile: boolean;
}

async function obtain(asked: Build, { keyed, request, recipe }: Job): Promise<Obtained> {
  const { owner, device, file } = asked;
  const build = { ...asked, request };
  const toolchain = await toolchainFor(owner, device, request, recipe);
  const library = new Library(owner.settings, recipe, file, toolchain);
  const take = async (built: Built, compiler?: Toolchain): Promise<Obtained> => ({
    loaded: await load(build, library, built, compiler),
    built,
    canCompile: !!toolchain?.reportsSignatures,
  });

  // 2. Look up.
  const found = await library.find(take);
  if (found) return found;
  if (!toolchain) throw await library.missError(request, device);

  // 3. Compile, and 4. store.
  const built = await compile(build, library, toolchain, keyed);

  // 5. Load. Step 6, programming the device, follows in assemble.ts once all devices have loaded.
  return take(built, toolchain);
}

function changed({ keyed, request, recipe }: Job, changes: Partial<CompileRequest>): Job {
  return {
    keyed: { ...keyed, ...changes },
    request: { ...request, ...changes },
    recipe: { ...recipe, twins: changes.twins ?? recipe.twins },
  };
}

/** Builds one twin of a program, or else the program with all of them. The headers count as they were at first. */
async function buildAgain(first: Build, job: Job, twinOrder?: TwinOrder): Promise<Obtained> {
  const { owner, device, devices, file } = first;
  const { files: pinnedHeaders, inclusions } = job.recipe.headers;
  const again = changed(job, { twins: 'guard', twinOrder, pinnedHeaders });
  const recipe = await recipeFor(device, again.keyed);
  const difference = headerDifference(inclusions, recipe.headers.inclusions, false);
  if (difference) {
    const message = `The guards of ${file} cannot be compiled, since ${difference}. Build it again`;
    throw new OpenCLError('CL_INVALID_OPERATION', message);
  }
  // The first build has shown any warnings.
  const build = { owner, device, devices, file, request: again.request, onLog: () => undefined };
  return obtain(build, { ...again, recipe });
}

function buildWithoutAsserts(
  { owner, device, devices, file, request }: Build,
  job: Job,
): Promise<Loaded> {
  const quiet = { ...withDefine(request, 'NDEBUG'), pinnedHeaders: job.recipe.headers.files };
  return buildForDevice({ owner, device, devices, file, request: quiet, onLog: () => undefined });
}

function withoutBuilding({ owner, device }: Build): Promise<Loaded> {
  if (modeOf(owner.settings).source === 'ignored') return loadResident(owner, device);
  const message = `Compile mode '${owner.settings.compilerMode}' builds no source. Use loadBinary, or the mode 'offline-use-library' or 'online'`;
  throw new OpenCLError('CL_COMPILER_NOT_AVAILABLE', message);
}

async function prepare(build: Build): Promise<Job> {
  const { owner, device, file, devices } = build;
  const { compileCommand = '' } = owner.settings;
  const plain = await recipeFor(device, build.request, compileCommand);
  const { inclusions } = plain.headers;
  const asserting = await withAsserts(build.request, inclusions, file);
  const keyed = await withDeviceLibraries(asserting, inclusions, devices);
  if (keyed === build.request) return { keyed, request: keyed, recipe: plain };
  const recipe = await recipeFor(device, keyed, compileCommand);
  if (!asserts(keyed)) return { keyed, request: keyed, recipe };
  if (modeOf(owner.settings).compiles && (device.info.compilerAvailable || compileCommand)) {
    // A driver that makes an executable is asked about its macros, and so rewrites the program itself.
    if (!compileCommand && !keyed.output) return { keyed, request: keyed, recipe };
    const { rewrittenBlindly } = await import('../toolchain/prepare.js');
    const unseen = [compileCommand, ...recipe.environment].join(' ');
    return {
      keyed,
      request: await rewrittenBlindly(keyed, owner.settings, device, unseen),
      recipe,
    };
  }
  const { storedRecipe } = await import('../devicelib/assert-migration.js');
  return {
    keyed,
    request: keyed,
    recipe: await storedRecipe(device, keyed, recipe, owner.settings),
  };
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
  const sources = { ...keyed, file, calledFrom: build.calledFrom };
  // An external compiler reads the entry's source. For the driver, `build.cmd` gives that source to
  // clhost again, which must arrive at the same key.
  const stored = toolchain.worksInFolder ? request : keyed;
  const { settings, recipe, refused } = library;
  const id = JSON.stringify([settings, recipe, request.includePaths, [...refused]]);
  const closing = toolchain.isolated ? owner.closing : undefined;
  const signal = AbortSignal.any([build.signal, closing].filter((one) => one !== undefined));
  const compileAll = compileWithLibraries({ ...build, request }, toolchain, buildForDevice);
  const commands = [settings.compileCommand, toolchain.command, ...recipe.environment];
  const sizes = [request.source, ...recipe.headers.files.values()].map(({ length }) => length);
  const isLarge = sizes.reduce((a, b) => a + b) > largeSource;
  const run: Compile = async (compilation) => {
    const result = await compileAll({ ...compilation, isLarge });
    if ('status' in result) return result;
    if (!build.onLog) await showWarnings(withFileName(result.log, file), sources);
    return toolchain.reportsSignatures ? result : withFacts(result, request, commands.join(' '));
  };
  const shared = share(id, { signal, onLog: build.onLog }, (compilation) =>
    library.fill(stored, toolchain, run, compilation),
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
  const { binary: bytes, origin, foreign, headers } = built;
  const { key, headers: current, environment } = library.recipe;
  // An entry that clhost 0.1 stored has no facts. Its source tells them, if its headers are surely the same.
  const isReadable =
    origin === 'library' && !foreign && (!!library.toolchain || current.inclusions.length === 0);
  const lacksFacts = isReadable && built.isOld && built.signatures?.every(({ facts }) => !facts);
  const { signatures } = lacksFacts
    ? await withFacts(built, request, environment.join(' '))
    : built;
  const checksum = await sha256(key + JSON.stringify(headers ?? current.inclusions));
  const about = { origin, request, key, checksum, log: withFileName(built.log, file) };
  if (!bytes || library.toolchain?.finishes === false)
    return { ...loadStub(owner, device, signatures ?? [], origin), ...about };
  const flags = foreign ? [] : [...request.flags, ...(request.linkFlags ?? [])];
  const binary = { bytes, signatures, flags, target: describeTarget(device), foreign };
  if (request.output) {
    // A link reads the source again, and compiles its guards from it.
    const pinned = { ...request, pinnedHeaders: current.files };
    return { device, binary, kernels: new Map(), ...about, request: pinned };
  }
  try {
    if (bytes.length === 0) throw invalidBinary(`${device.name} gives no binary for ${file}`);
    return { ...(await loadProgram(owner, device, binary, { origin, declared })), ...about };
  } catch (error) {
    if (!(error instanceof BuildError)) throw error;
    if (!compiler) owner.notify(`${file}: its library entry cannot be used. ${error.message}`);
    if (modeOf(owner.settings).records) throw error;
    const native = await compiler?.buildNative?.(joinLibraries(request), await library.salt());
    if (!native) throw error;
    const message = `${device.name} cannot load the binaries of its own compiler, so programs are compiled in every run. Update its driver.`;
    warnOnce('CLHOST_BINARY', device.id, message);
    return { ...(await loadKernels(native, binary, { origin, declared })), ...about };
  }
}

/** Adds what the source tells of its kernels. `unseen` is text with more options for the compiler. */
async function withFacts<Result extends Compiled>(
  result: Result,
  request: CompileRequest,
  unseen: string,
): Promise<Result> {
  if (!result.signatures?.length || request.spirv) return result;
  const { readProgram } = await import('../../language/reader/index.js');
  const { describeKernels } = await import('../../language/analysis/description.js');
  const reading = await readProgram(request, { unseen });
  return { ...result, signatures: describeKernels(result.signatures, reading) };
}

/** Drivers print no more than a count of the warnings, if anything. */
async function showWarnings(log: string, main: Sources): Promise<void> {
  // Oclgrind ignores the flag.
  const diagnostics = main.flags?.includes('-w') ? [] : parseDiagnostics(log);
  if (!diagnostics.some(({ severity }) => severity === 'warning')) return;
  const text = await formatDiagnostics(diagnostics, main);
  warnOnce('CLHOST_COMPILER', text, `The compiler warns (the flag -w silences it):\n${text}`);
}
