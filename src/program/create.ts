/** The four ways to make a program, and what they share: devices, cancelling, and failing as one. */
import { dirname, resolve } from 'node:path';
import { types } from 'node:util';
import { CL, OpenCLError } from '../../ffi/index.js';
import type { Context } from '../context/context.js';
import { backingOf, type Device } from '../device/device.js';
import { checkOptions, mismatch } from '../input.js';
import { internal } from '../lifetime/internal.js';
import { bytesOf } from '../memory/host-array.js';
import { isTrustedBlindly } from '../quirks.js';
import { sourceName } from '../toolchain/toolchain.js';
import { BuildError, type BuildStatus } from './build-error.js';
import { captureSource } from './capture.js';
import { unpack } from './container.js';
import { loadBuiltInKernels, loadImage, type Loaded } from './load.js';
import { compileModes } from './modes.js';
import { checkText, pathText, readCompileOptions, readDevices, readSignatures } from './options.js';
import { buildForDevice } from './pipeline.js';
import { Program, type Provenance } from './program.js';
import type { Caller } from './sharing.js';
import { joinSource, readSource } from './source.js';
import { crashOn } from './trial.js';

const loadOptions = ['signatures', 'devices', 'signal'] as const;
const buildOptions = ['flags', 'defines', 'includePaths', 'onLog', ...loadOptions] as const;

interface Plan extends Provenance {
  readonly forDevice: (device: Device, index: number) => Promise<Loaded>;
}

function failureOf(
  devices: readonly Device[],
  results: readonly PromiseSettledResult<Loaded>[],
): unknown {
  const [first] = results.flatMap((result) =>
    result.status === 'rejected' ? [result.reason as unknown] : [],
  );
  if (!(first instanceof BuildError)) return first;
  first.builds = results.map((result, index): BuildStatus => {
    const outcome =
      result.status === 'rejected' ? (result.reason as Partial<BuildError>) : result.value;
    const code = 'origin' in outcome ? 'CL_SUCCESS' : (outcome.code ?? first.code);
    return { device: devices[index] as Device, code, log: outcome.log ?? '' };
  });
  return first;
}

async function assemble(
  context: Context,
  devices: readonly Device[],
  plan: Plan,
): Promise<Program> {
  const results = await Promise.allSettled(devices.map(plan.forDevice));
  const parts = results.flatMap((result) => (result.status === 'fulfilled' ? [result.value] : []));
  if (parts.length < devices.length) {
    for (const { native } of parts) native?.dispose();
    throw failureOf(devices, results);
  }
  const { compilerMode, eagerProgramming } = context.settings;
  if (eagerProgramming && compileModes[compilerMode].programs === 'eagerly') {
    for (const { device, native } of parts)
      if (native) backingOf(device).board.programBuilt(native.handle);
  }
  return new Program(context, parts, plan);
}

async function create(
  context: Context,
  caller: string,
  options: { readonly devices?: unknown; readonly signal?: unknown },
  prepare: (devices: readonly Device[]) => Plan | Promise<Plan>,
): Promise<Program> {
  const { signal } = options;
  if (signal !== undefined && !(signal instanceof AbortSignal)) {
    throw mismatch(`${caller}: 'signal'`, 'an AbortSignal', signal);
  }
  signal?.throwIfAborted();
  const devices = readDevices(context[internal], options.devices, caller);
  const task = context[internal].run(caller, async () =>
    assemble(context, devices, await prepare(devices)),
  );
  if (!signal) return task;
  return new Promise((fulfil, reject) => {
    const abort = (): void => reject(signal.reason as Error);
    signal.addEventListener('abort', abort, { once: true });
    task
      .then((program) => (signal.aborted ? program.dispose() : fulfil(program)), reject)
      .finally(() => signal.removeEventListener('abort', abort))
      .catch(reject);
  });
}

/** Checks the options now, and gives what plans the build once the source is known. */
function planner(
  context: Context,
  options: Partial<Record<(typeof buildOptions)[number], unknown>>,
  caller: string,
): (source: string, file?: string) => Promise<Plan> {
  const given = readCompileOptions(options, caller);
  const declared = readSignatures(options.signatures, caller);
  const { onLog, signal } = options as Caller;
  if (onLog !== undefined && typeof onLog !== 'function')
    throw mismatch(`${caller}: 'onLog'`, 'a function', onLog);
  return async (source, file) => {
    const { captureSources } = context.settings;
    if (captureSources) await captureSource(captureSources, source);
    const includePaths = file ? [dirname(file), ...given.includePaths] : given.includePaths;
    const job = {
      request: { ...given, source, includePaths },
      file: file ?? sourceName,
      declared,
      onLog,
      signal,
    };
    return {
      source,
      options: given.options,
      forDevice: (device) => buildForDevice(context[internal], device, job),
    };
  };
}

export async function buildSource(
  context: Context,
  text: unknown,
  options: unknown,
): Promise<Program> {
  const checked = checkOptions(options, buildOptions, 'build');
  const source = joinSource(text);
  const plan = planner(context, checked, 'build');
  return create(context, 'build', checked, () => plan(source));
}

export async function buildFile(
  context: Context,
  path: unknown,
  options: unknown,
): Promise<Program> {
  const checked = checkOptions(options, buildOptions, 'buildFile');
  const file = resolve(pathText(path, 'buildFile: the path'));
  const plan = planner(context, checked, 'buildFile');
  return create(context, 'buildFile', checked, async () => plan(await readSource(file), file));
}

export async function loadBinary(
  context: Context,
  input: unknown,
  options: unknown,
): Promise<Program> {
  const checked = checkOptions(options, loadOptions, 'loadBinary');
  const declared = readSignatures(checked.signatures, 'loadBinary');
  const binaries = Array.from(Array.isArray(input) ? input : [input], (item: unknown) => {
    const view = types.isArrayBuffer(item) ? new Uint8Array(item) : item;
    if (!ArrayBuffer.isView(view))
      throw mismatch('loadBinary', 'a Uint8Array, or one for each device', item);
    return bytesOf(view, 'loadBinary').slice();
  });
  return create(context, 'loadBinary', checked, (devices) => {
    if (Array.isArray(input) && binaries.length !== devices.length) {
      const message = `loadBinary: got ${binaries.length} binaries for ${devices.length} devices. Give one each, or choose 'devices'`;
      throw new OpenCLError('CL_INVALID_VALUE', message);
    }
    return {
      forDevice: async (device, index) => {
        const bytes = (binaries[index] ?? binaries[0]) as Uint8Array;
        if (isTrustedBlindly(bytes) && (await crashOn(device, bytes))) {
          const headline = `The binary is damaged: it crashes the driver of ${device.name}. Build it again`;
          throw new BuildError(CL.INVALID_BINARY, headline, '');
        }
        const image = await unpack(bytes);
        return loadImage(context[internal], device, image, 'binary', declared);
      },
    };
  });
}

export async function loadBuiltIn(
  context: Context,
  input: unknown,
  options: unknown,
): Promise<Program> {
  const checked = checkOptions(options, loadOptions, 'builtIn');
  const declared = readSignatures(checked.signatures, 'builtIn');
  const names = [input]
    .flat()
    .flatMap((name) => checkText(name, 'builtIn: a name').match(/[^\s;]+/g) ?? []);
  return create(context, 'builtIn', checked, () => ({
    forDevice: (device) =>
      loadBuiltInKernels(context[internal], device, [...new Set(names)], declared),
  }));
}
