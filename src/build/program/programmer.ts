/** What it takes to put a program on a device: the seam between the build pipeline and boards. */
import { clock } from '../../../ffi/internal.js';
import { internal } from '../../base/internal.js';
import { now } from '../../base/timeline.js';
import type { ProgramBinary } from '../../format/program-binary.js';
import type { Device } from '../../runtime/device/index.js';
import type { Parent } from '../../runtime/lifetime/index.js';
import type { Profile } from '../../runtime/queue/index.js';
import { modeOf, type CompileMode } from '../../settings/index.js';
import type { ProgramSource } from './assemble.js';
import type { Declared } from './device-kernels.js';
import { loadBuiltInKernels, loadInDriver, type Loaded, type LoadHow } from './load.js';
import type { ProgramOwner } from './owner.js';
import type { Program } from './program.js';
import { warmQueue } from './warm-queue.js';

/** A device has loaded a program. */
export interface Programmed {
  readonly device: Device;
  readonly program: Program;
  /** False if the buffers had to be saved and restored. Intel's runtime does not tell. */
  readonly preservedMemory: boolean | undefined;
  /** By `process.hrtime`: asked for, taken up, the device idle, and done. */
  readonly profile: Profile;
}

/** Each context has one. The ordinary one is below, and board/ has the others. */
export interface Programmer {
  /** From a binary to kernels. */
  load(device: Device, binary: ProgramBinary, how: LoadHow): Promise<Loaded>;
  builtIn(device: Device, names: readonly string[], declared: Declared): Promise<Loaded>;
  /** When the device is programmed. */
  programs(device: Device): CompileMode['programs'];
  /** Learns of each new program, before any of its kernels can be launched. */
  register?(program: Program): Promise<void>;
  /** Programs the part's device if that is `demanded`, or if the device has no program yet. */
  program(program: Program, part: Loaded, demanded: boolean): Promise<Programmed | undefined>;
  /** What `loadBinary` gives in place of its bytes, where each kernel has a file of its own. */
  splitKernels?(
    context: Parent<ProgramOwner>,
    devices: readonly Device[],
    options: { readonly signatures?: unknown; readonly structs?: unknown },
  ): ProgramSource;
}

/** For devices that hold any number of programs. */
export function ordinaryProgrammer(owner: ProgramOwner): Programmer {
  const warmed = new Set<Device>();
  return {
    load: (device, binary, how) => loadInDriver(owner, device, binary, how),
    builtIn: (device, names, declared) => loadBuiltInKernels(owner, device, names, declared),
    programs: () => modeOf(owner.settings).programs,
    async program(program, { device, native }, demanded) {
      if (!native || (warmed.has(device) && !demanded)) return undefined;
      warmed.add(device);
      const started = now();
      await warmQueue(owner, device);
      const profile = { queued: started, submitted: started, started, ended: now() };
      const event = { device, program, preservedMemory: true, profile };
      owner.emit('programmed', event);
      return event;
    },
  };
}

/** What `program.ready` gives. */
export const loadings = new WeakMap<object, Promise<Programmed[]>>();

/** Waits for all, so that nothing is left running, and then rejects as the first that failed. */
export async function allEnded<Result>(tasks: readonly PromiseLike<Result>[]): Promise<Result[]> {
  await Promise.allSettled(tasks);
  return Promise.all(tasks);
}

/** Starts the eager programming. With `demanded`, every device loads the program, and this waits. */
export async function programDevices(program: Program, demanded = false): Promise<void> {
  const resource = program[internal];
  const { owner, parts } = resource;
  const { programmer, settings } = owner;
  await programmer.register?.(program);
  if (owner.closed) return;
  const due = parts.filter(
    ({ device }) =>
      demanded || (settings.eagerProgramming && programmer.programs(device) === 'eagerly'),
  );
  resource.hold();
  const start = (): Promise<(Programmed | undefined)[]> =>
    allEnded(due.map((part) => programmer.program(program, part, demanded)));
  const loading = owner
    .run('build', () => start().finally(() => resource.drop()))
    .then((events) => events.filter((event) => event !== undefined));
  loadings.set(program, loading);
  owner.loading = Promise.allSettled([owner.loading, loading]).then(() => undefined);
  loading.catch((error: unknown) => {
    if (demanded) program.dispose();
    else owner.notify((error as Error).message);
  });
  // One turn lets a board begin, in case the caller is about to block the event loop.
  await (demanded ? loading : owner.gate && clock.nextTurn());
}
