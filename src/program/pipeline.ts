/** The one way from source to a program on a device: key, look up, compile, store, load, program. */
import { basename } from 'node:path';
import { debuglog } from 'node:util';
import { OpenCLError } from '../../ffi/index.js';
import { intelSignatures } from '../board/intel-binary.js';
import type { ContextState } from '../context/state.js';
import { backingOf, describeTarget, type Device } from '../device/device.js';
import { noteUse } from '../library/cache.js';
import { lookUp, type Stored } from '../library/entry.js';
import { missError, type Miss } from '../library/miss.js';
import { recipeFor, type Recipe } from '../library/recipe.js';
import { driverToolchain } from '../toolchain/driver.js';
import { externalToolchain } from '../toolchain/external.js';
import {
  sourceName,
  type Compiled,
  type CompileRequest,
  type Toolchain,
} from '../toolchain/toolchain.js';
import { BuildError, compileError } from './build-error.js';
import { compileAndStore } from './compile.js';
import type { Declared } from './kernels.js';
import { loadImage, loadResident, loadStub, type Loaded, type Origin } from './load.js';
import { compileModes } from './modes.js';
import { share, type Caller } from './sharing.js';

export interface Job extends Caller {
  readonly request: CompileRequest;
  /** What messages call the source. */
  readonly file: string;
  readonly declared: Declared;
}

const debug = debuglog('clhost');

function toolchainFor(
  owner: ContextState,
  device: Device,
  { board, key }: Recipe,
): Toolchain | undefined {
  const { compilerMode, compileCommand, finishCommand } = owner.settings;
  const { compiles } = compileModes[compilerMode];
  if (!compiles) return undefined;
  const driver = device.info.compilerAvailable ? driverToolchain(owner, device) : undefined;
  if (!compileCommand) return driver;
  const intel = backingOf(device).board.intelName !== undefined;
  const [command, firstStage] =
    compiles === 'fully' ? [compileCommand] : [finishCommand, compileCommand];
  return externalToolchain({
    command,
    firstStage,
    board,
    hash: key,
    intel,
    describer: intel ? undefined : driver,
  });
}

async function fromEntry({ binary, manifest }: Stored): Promise<Compiled> {
  return {
    binary,
    log: manifest?.log ?? '',
    signatures: manifest?.signatures ?? (await intelSignatures(binary)),
  };
}

export async function buildForDevice(
  owner: ContextState,
  device: Device,
  job: Job,
): Promise<Loaded> {
  const { request, file, declared } = job;
  const { settings } = owner;
  const { compilerMode, libraryRoot } = settings;
  const mode = compileModes[compilerMode];
  if (mode.source === 'ignored') return loadResident(owner, device);
  if (mode.source === 'refused') {
    const message = `Compile mode '${compilerMode}' builds no source. Use loadBinary, or the mode 'offline-use-library' or 'online'`;
    throw new OpenCLError('CL_COMPILER_NOT_AVAILABLE', message);
  }

  // Key.
  const recipe = await recipeFor(device, request, settings.compileCommand);
  const toolchain = toolchainFor(owner, device, recipe);
  const recording = mode.compiles === 'first-stage';
  const stubbed = recording && !!toolchain?.command;
  const standard = { canCompile: !!toolchain, command: stubbed ? undefined : toolchain?.command };
  const named = (log: string): string => log.replaceAll(`${sourceName}:`, () => `${file}:`);

  // Load. A program that an external compiler made may differ from what its source says.
  const load = async (
    { binary, signatures, log }: Compiled,
    origin: Origin,
    foreign: boolean,
  ): Promise<Loaded> => {
    const image = {
      signatures,
      flags: foreign ? [] : request.flags,
      target: describeTarget(device),
      foreign,
    };
    const loaded =
      binary && !stubbed
        ? await loadImage(owner, device, { ...image, binary }, origin, declared)
        : loadStub(owner, device, signatures ?? [], origin);
    return { ...loaded, log: named(log) };
  };
  const loadEntry = async (entry: Stored): Promise<Loaded> =>
    load(await fromEntry(entry), 'library', entry.manifest?.command !== null);

  // Look up.
  const misses: Miss[] = [];
  const refused = new Set<string>();
  for (const root of [
    ...(recording ? [] : settings.shippedLibraries),
    ...(libraryRoot ? [libraryRoot] : []),
  ]) {
    const entry = await lookUp(root, recipe, standard);
    debug(
      '%s: %s in %s %s',
      file,
      recipe.key,
      root,
      entry.state === 'built' ? 'is there' : entry.problem,
    );
    if (entry.state !== 'built') {
      misses.push({ ...entry, root });
      continue;
    }
    try {
      const used = toolchain && root === libraryRoot && noteUse(root, recipe.key);
      return (await Promise.all([loadEntry(entry), used]))[0];
    } catch (error) {
      if (!(error instanceof BuildError)) throw error;
      refused.add(entry.checksum);
      misses.push({ root, state: 'damaged', problem: `was refused by the driver (${error.code})` });
    }
  }
  if (!toolchain) {
    const [first, ...rest] = misses;
    if (first) throw await missError([first, ...rest], recipe, { file, request, device });
    const message = `${device.name} has no compiler. Set compileCommand, or use a library or loadBinary`;
    throw new OpenCLError('CL_COMPILER_NOT_AVAILABLE', message);
  }

  // Compile and store.
  const id = JSON.stringify([settings, recipe, request.includePaths, [...refused]]);
  const order = { request, name: basename(file), recipe, toolchain, settings, standard, refused };
  const { result, first } = await share(id, job, (control) => compileAndStore(order, control));
  if ('state' in result) return loadEntry(result);
  if ('status' in result) {
    throw await compileError({ ...result, log: named(result.log) }, device, {
      file,
      source: request.source,
    });
  }
  return load(result, first || !libraryRoot ? 'compiler' : 'library', toolchain.command !== null);
}
