/** What all ways to make a program share: devices, cancelling, and failing as one. */
import { programDevices } from '../../board/programming.js';
import type { Parent } from '../../runtime/lifetime/owner.js';
import type { ProgramOwner } from './owner.js';
import type { Device } from '../../runtime/device/device.js';
import { checkSignal } from '../../base/input.js';
import { readStructs, sizeMismatch } from '../../runtime/kernel/structs.js';
import { internal } from '../../base/internal.js';
import { traced } from '../../settings/trace.js';
import { BuildError, type BuildStatus } from '../../language/build-error.js';
import type { Loaded } from './load.js';
import { ProgramObject } from './object.js';
import { readDevices } from './options.js';
import { Program, type Provenance } from './program.js';
import { unlessAborted } from './sharing.js';

export interface Plan extends Provenance {
  /** What a trace calls the code. */
  readonly name?: string;
  /** Whether the devices are programmed before the program is given out. */
  readonly programNow?: boolean;
  readonly forDevice: (device: Device, index: number) => Promise<Loaded>;
}

export type Planner = (devices: readonly Device[]) => Plan | Promise<Plan>;
type Options = Partial<Record<'devices' | 'signal' | 'structs', unknown>>;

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

function discard(parts: readonly Loaded[]): void {
  for (const { native } of parts) native?.dispose();
}

async function partsOf(plan: Plan, devices: readonly Device[], caller: string): Promise<Loaded[]> {
  const results = await Promise.allSettled(
    devices.map((device, index) =>
      traced(
        'build',
        `${caller} ${plan.name ?? ''}`.trim(),
        () => plan.forDevice(device, index),
        ({ origin }) => ({ device: device.name, origin }),
      ),
    ),
  );
  const parts = results.flatMap((result) => (result.status === 'fulfilled' ? [result.value] : []));
  if (parts.length === devices.length) return parts;
  discard(parts);
  throw failureOf(devices, results);
}

function assemble<Result>(
  context: Parent<ProgramOwner>,
  caller: string,
  options: Options,
  prepare: Planner,
  finish: (parts: readonly Loaded[], plan: Plan) => Result | Promise<Result>,
): Promise<Result> {
  const signal = checkSignal(options.signal, caller);
  const devices = readDevices(context[internal], options.devices, caller);
  const task = context[internal].run(caller, async () => {
    const plan = await prepare(devices);
    return finish(await partsOf(plan, devices, caller), plan);
  });
  return unlessAborted(task, signal, (result) => result instanceof Program && result.dispose());
}

export function createProgram(
  context: Parent<ProgramOwner>,
  caller: string,
  options: Options,
  prepare: Planner,
): Promise<Program> {
  const structs = readStructs(options.structs, caller);
  return assemble(context, caller, options, prepare, async (parts, plan) => {
    const misfit = parts
      .flatMap(({ kernels }) => [...kernels.values()])
      .map(({ signature }) => sizeMismatch(signature, structs))
      .find(Boolean);
    if (misfit) {
      discard(parts);
      throw misfit;
    }
    const program = new Program(context, parts, plan, structs);
    await programDevices(program, parts, plan.programNow);
    return program;
  });
}

export function createObject(
  context: Parent<ProgramOwner>,
  caller: string,
  type: ProgramObject['type'],
  options: Options,
  prepare: Planner,
): Promise<ProgramObject> {
  return assemble(context, caller, options, prepare, (parts) => new ProgramObject(type, parts));
}
