/** What all ways to make a program share: devices, cancelling, and failing as one. */
import { checkSignal } from '../../base/input.js';
import { internal } from '../../base/internal.js';
import { BuildError, type BuildStatus } from '../../language/build-error.js';
import type { Device } from '../../runtime/device/index.js';
import type { Sources } from '../../runtime/kernel/index.js';
import { readStructs, structMismatch } from '../../runtime/kernel/structs.js';
import type { Parent } from '../../runtime/lifetime/index.js';
import { traced } from '../../settings/index.js';
import { readGuard } from './guarding.js';
import type { Kernel } from './kernel.js';
import type { Loaded } from './load.js';
import { ProgramObject } from './object.js';
import { readDevices } from './options.js';
import type { ProgramOwner } from './owner.js';
import { Program } from './program.js';
import { programDevices } from './programmer.js';
import { unlessAborted } from './sharing.js';

/** Where a program comes from. */
export interface ProgramSource extends Sources {
  /** What a trace calls the code. */
  readonly name?: string;
  /** As `program.options` gives them. */
  readonly options?: string;
  /** Gives a kernel that is not among the program's yet. */
  readonly fetchKernel?: (name: string) => Promise<Kernel>;
  /** Whether the devices are programmed before the program is given out. */
  readonly programNow?: boolean;
  readonly forDevice: (device: Device, index: number) => Promise<Loaded>;
}

export type OpenSource = (devices: readonly Device[]) => ProgramSource | Promise<ProgramSource>;
type Options = Partial<Record<'devices' | 'signal' | 'structs' | 'guard', unknown>>;

function discard(parts: readonly Loaded[]): void {
  for (const { native } of parts) native?.dispose();
}

/** If any device fails, the first error tells how the build went on each. */
async function loadAll(
  { name = '', forDevice }: ProgramSource,
  devices: readonly Device[],
  caller: string,
): Promise<Loaded[]> {
  const results = await Promise.allSettled(
    devices.map((device, index) =>
      traced(
        'build',
        `${caller} ${name}`.trim(),
        () => forDevice(device, index),
        ({ origin }) => ({ device: device.name, origin }),
      ),
    ),
  );
  const parts = results.flatMap((result) => (result.status === 'fulfilled' ? [result.value] : []));
  if (parts.length === devices.length) return parts;
  discard(parts);
  const first: unknown = results.find((result) => result.status === 'rejected')?.reason;
  if (!(first instanceof BuildError)) throw first;
  first.builds = results.map((result, index): BuildStatus => {
    const { code = first.code, log = '' } =
      result.status === 'rejected'
        ? (result.reason as Partial<BuildError>)
        : { code: 'CL_SUCCESS', log: result.value.log };
    return { device: devices[index] as Device, code, log };
  });
  throw first;
}

function assemble<Result>(
  owner: ProgramOwner,
  caller: string,
  options: Options,
  open: OpenSource,
  finish: (parts: readonly Loaded[], source: ProgramSource) => Result | Promise<Result>,
): Promise<Result> {
  const signal = checkSignal(options.signal, caller);
  const devices = readDevices(owner, options.devices, caller);
  const task = owner.run(caller, async () => {
    try {
      const source = await open(devices);
      return await finish(await loadAll(source, devices, caller), source);
    } catch (error) {
      if (error instanceof BuildError) owner.notify(error.message);
      throw error;
    }
  });
  return unlessAborted(task, signal, (result) => result instanceof Program && result.dispose());
}

export function createProgram(
  context: Parent<ProgramOwner>,
  caller: string,
  options: Options,
  open: OpenSource,
): Promise<Program> {
  const structs = readStructs(options.structs, caller);
  const guard = readGuard(options.guard, context[internal].settings, caller);
  return assemble(context[internal], caller, options, open, async (parts, source) => {
    const misfit = parts
      .flatMap(({ kernels }) => [...kernels.values()])
      .map(({ signature }) => structMismatch(signature, structs))
      .find(Boolean);
    if (misfit) {
      discard(parts);
      throw misfit;
    }
    const program = new Program(context, parts, source, structs, guard);
    await programDevices(program, source.programNow);
    return program;
  });
}

export function createObject(
  owner: ProgramOwner,
  caller: string,
  type: ProgramObject['type'],
  options: Options,
  open: OpenSource,
): Promise<ProgramObject> {
  return assemble(owner, caller, options, open, (parts) => new ProgramObject(type, parts));
}
