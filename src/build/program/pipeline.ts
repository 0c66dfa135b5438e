/** The one way from source to a program on a device: key, look up, compile, store, load, program. */
import { basename } from 'node:path';
import { debuglog } from 'node:util';
import { OpenCLError } from '../../../ffi/index.js';
import { intelSignatures } from '../../format/intel/binary.js';
import type { ProgramOwner } from './owner.js';
import { describeTarget, type Device } from '../../runtime/device/device.js';
import { withAsserts } from '../devicelib/assert-source.js';
import { prepareForPrintf } from '../../runtime/kernel/printf.js';
import { noteUse } from '../library/cache.js';
import { lookUp, type Standard, type Stored } from '../library/entry.js';
import { missError, type Miss } from '../library/miss.js';
import { recipeFor, type Recipe } from '../library/recipe.js';
import { traced } from '../../settings/trace.js';
import { toolchainFor } from './toolchain-choice.js';
import {
  sourceName,
  type Compiled,
  type CompileRequest,
  type Toolchain,
} from '../../language/toolchain.js';
import { BuildError, compileError } from '../../language/build-error.js';
import { compileAndStore } from './compile.js';
import { withDeviceLibraries } from './device-library.js';
import type { Declared } from './kernels.js';
import { withLibraryCode } from './device-library-link.js';
import { loadImage, loadResident, loadStub, type Loaded, type Origin } from './load.js';
import { compileModes } from '../../settings/modes.js';
import { share, type Caller } from './sharing.js';
import { assertTakesSpirv, readSpirv } from '../../format/spirv.js';

export interface Job extends Caller {
  readonly request: CompileRequest;
  /** What messages call the source. */
  readonly file: string;
  readonly declared: Declared;
  /** All that the program is for. They decide together which device libraries it gets. */
  readonly devices: readonly Device[];
}

const debug = debuglog('clhost');

/** One build for one device, after its key is known. */
interface Build extends Job {
  readonly owner: ProgramOwner;
  readonly device: Device;
  readonly recipe: Recipe;
  /** None if this build may not compile, or cannot. */
  readonly toolchain: Toolchain | undefined;
  readonly standard: Standard;
  /** Whether the program is only recorded for an external compiler, and gets kernels that do nothing. */
  readonly stubbed: boolean;
  /** What the look-up finds: why each library missed, and the binaries that the driver refused. */
  readonly misses: Miss[];
  readonly refused: Set<string>;
}

async function key(owner: ProgramOwner, device: Device, job: Job): Promise<Build> {
  const { compilerMode, compileCommand } = owner.settings;
  const plain = await recipeFor(device, job.request, compileCommand);
  const { inclusions } = plain.headers;
  const asserting = withAsserts(job.request, inclusions, job.file);
  const request = await withDeviceLibraries(asserting, inclusions, job.devices);
  const recipe = request === job.request ? plain : await recipeFor(device, request, compileCommand);
  const toolchain = toolchainFor(owner, device, recipe, request);
  const stubbed = compileModes[compilerMode].records && !!toolchain?.command;
  const standard = { canCompile: !!toolchain, command: stubbed ? undefined : toolchain?.command };
  return {
    ...job,
    request,
    owner,
    device,
    recipe,
    toolchain,
    standard,
    stubbed,
    misses: [],
    refused: new Set(),
  };
}

function withFileName(log: string, file: string): string {
  return log.replaceAll(`${sourceName}:`, () => `${file}:`);
}

/** `foreign`: an external compiler made it, so it may differ from what its source says. */
async function load(
  build: Build,
  { binary, signatures, log }: Compiled,
  origin: Origin,
  foreign: boolean,
): Promise<Loaded> {
  const { owner, device, request, declared } = build;
  const image = {
    signatures,
    flags: foreign ? [] : [...request.flags, ...(request.linkFlags ?? [])],
    target: describeTarget(device),
    foreign,
  };
  const named = { origin, log: withFileName(log, build.file) };
  if (!binary || build.stubbed)
    return { ...loadStub(owner, device, signatures ?? [], origin), ...named };
  if (request.output)
    return { device, image: { ...image, binary }, kernels: new Map(), request, ...named };
  return { ...(await loadImage(owner, device, { ...image, binary }, origin, declared)), ...named };
}

async function loadEntry(build: Build, { binary, manifest }: Stored): Promise<Loaded> {
  const signatures = manifest?.signatures ?? intelSignatures(binary);
  return load(
    build,
    { binary, signatures, log: manifest?.log ?? '' },
    'library',
    manifest?.command !== null,
  );
}

/** An entry counts as found only once the driver has taken it. */
async function loadFromLibrary(build: Build, root: string): Promise<Loaded | undefined> {
  const { recipe, misses } = build;
  const entry = await lookUp(root, recipe, build.standard);
  debug(
    '%s: %s in %s %s',
    build.file,
    recipe.key,
    root,
    'problem' in entry ? entry.problem : 'is there',
  );
  if (entry.state !== 'built') return void misses.push({ ...entry, root });
  try {
    const used =
      build.toolchain && root === build.owner.settings.libraryRoot && noteUse(root, recipe.key);
    return (await Promise.all([loadEntry(build, entry), used]))[0];
  } catch (error) {
    if (!(error instanceof BuildError)) throw error;
    build.refused.add(entry.checksum);
    misses.push({ root, state: 'damaged', problem: `was refused by the driver (${error.code})` });
    return undefined;
  }
}

async function loadFromLibraries(build: Build): Promise<Loaded | undefined> {
  const { compilerMode, libraryRoot, shippedLibraries } = build.owner.settings;
  // A mode whose purpose is to fill one library takes no other for an answer.
  const shipped = compileModes[compilerMode].records ? [] : shippedLibraries;
  for (const root of libraryRoot ? [...shipped, libraryRoot] : shipped) {
    const loaded = await traced(
      'library',
      'library look-up',
      () => loadFromLibrary(build, root),
      (hit) => ({
        name: `library ${hit ? 'hit' : 'miss'}`,
        file: build.file,
        root,
        key: build.recipe.key,
      }),
    );
    if (loaded) return loaded;
  }
  return undefined;
}

async function cannotCompile(build: Build): Promise<OpenCLError> {
  const [first, ...rest] = build.misses;
  if (first) return missError([first, ...rest], build.recipe, build);
  const message = `${build.device.name} has no compiler. Set compileCommand, or use a library or loadBinary`;
  return new OpenCLError('CL_COMPILER_NOT_AVAILABLE', message);
}

async function compileAndLoad(build: Build, toolchain: Toolchain): Promise<Loaded> {
  const { owner, device, request, file, recipe, refused } = build;
  const { settings } = owner;
  const compileLibrary = (request: CompileRequest, file: string): Promise<Loaded> =>
    buildForDevice(owner, device, { request, file, declared: new Map(), devices: [device] });
  const id = JSON.stringify([settings, recipe, request.includePaths, [...refused]]);
  const order = {
    ...build,
    request: await withLibraryCode(build, toolchain, compileLibrary),
    name: basename(file),
    toolchain,
    settings,
  };
  const { result, first } = await share(id, build, (control) => compileAndStore(order, control));
  if ('state' in result) return loadEntry(build, result);
  if ('status' in result) {
    const failure = { ...result, log: withFileName(result.log, file) };
    throw await compileError(failure, device, { ...request, file });
  }
  const origin = first || !settings.libraryRoot ? 'compiler' : 'library';
  return load(build, result, origin, toolchain.command !== null);
}

/** The last step, programming the device, follows in assemble.ts once all devices have their program. */
export async function buildForDevice(
  owner: ProgramOwner,
  device: Device,
  job: Job,
): Promise<Loaded> {
  const { compilerMode } = owner.settings;
  const mode = compileModes[compilerMode];
  if (mode.source === 'ignored') return loadResident(owner, device);
  if (mode.source === 'refused') {
    const message = `Compile mode '${compilerMode}' builds no source. Use loadBinary, or the mode 'offline-use-library' or 'online'`;
    throw new OpenCLError('CL_COMPILER_NOT_AVAILABLE', message);
  }

  if (job.request.spirv) assertTakesSpirv(readSpirv(job.request.spirv, job.file), device);

  prepareForPrintf(job.request.source);
  const build = await key(owner, device, job);
  const stored = await loadFromLibraries(build);
  if (stored) return stored;
  if (!build.toolchain) throw await cannotCompile(build);
  return compileAndLoad(build, build.toolchain);
}
