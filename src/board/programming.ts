/** The last step of a build: telling the devices of a program, and loading it eagerly. */
import { clock, OpenCLError } from '../../ffi/internal.js';
import { sha256 } from '../base/checksum.js';
import type { Parent } from '../runtime/lifetime/owner.js';
import type { ProgramOwner } from '../build/program/owner.js';
import { backingOf, type Device } from '../runtime/device/device.js';
import type { DeviceKernel } from '../runtime/kernel/launch.js';
import { internal } from '../base/internal.js';
import { entryOf } from '../base/maps.js';
import { now } from '../base/timeline.js';
import type { Loaded } from '../build/program/load.js';
import { compileModes } from '../settings/modes.js';
import type { Program } from '../build/program/program.js';
import { announce, type Programmed } from './events.js';
import { notPresent } from './fit.js';
import { rehearse } from '../build/program/warm-queue.js';
import type { ImageSource, Occupant, Residency } from './residency.js';
import { allEnded, Tenant, type Occupants } from './tenant.js';

/** Where the image of each split kernel is. */
export const splitSources = new WeakMap<DeviceKernel, ImageSource>();

const loadings = new WeakMap<object, Promise<Programmed[]>>();
/** A board's events name the program, so its context keeps it until it is freed. */
const kept = new WeakMap<Parent<ProgramOwner>, Set<Program>>();
const rehearsed = new WeakMap<ProgramOwner, Set<Device>>();

/** `program.ready` */
export function loadingOf(program: object): Promise<Programmed[]> {
  return loadings.get(program) ?? Promise.resolve([]);
}

function programsIn(
  { settings }: ProgramOwner,
  residency?: Residency,
): 'eagerly' | 'on-demand' | false {
  const { programs } = compileModes[settings.compilerMode];
  return programs || (residency?.traits.alwaysProgrammed ? 'eagerly' : false);
}

/** For `loadBinary` with `program: true`, before any driver sees the binary. */
export function assertProgrammable(owner: ProgramOwner, devices: readonly Device[]): void {
  for (const device of devices) {
    if (device.offline) throw notPresent('loadBinary', device);
    if (programsIn(owner, backingOf(device).residency) === 'eagerly') continue;
    const message = `loadBinary: the compile mode '${owner.settings.compilerMode}' does not program a device with a whole binary. Leave out 'program'`;
    throw new OpenCLError('CL_INVALID_OPERATION', message);
  }
}

function keep(program: Program): void {
  const programs = entryOf(kept, program.context, () => new Set());
  const { resources } = program[internal].owner;
  for (const other of programs) if (!resources.has(other[internal])) programs.delete(other);
  programs.add(program);
}

/** It must not lead to the program, which a board would then keep from the collector. */
function occupantOf(
  weak: WeakRef<Program>,
  residency: Residency,
  source: ImageSource,
  kernels: readonly string[],
): Occupant {
  const resource = (weak.deref() as Program)[internal];
  const { owner } = resource;
  const { device } = residency;
  const { compilerMode } = owner.settings;
  return {
    ...source,
    title: `the image of ${kernels.join(', ') || 'no kernels'}`,
    isAlive: () => owner.resources.has(resource),
    refusal: programsIn(owner, residency)
      ? undefined
      : `${device.name} holds another image, and the compile mode '${compilerMode}' never programs it. Use its built-in kernels, or another mode`,
    onProgrammed(outcome) {
      const event = { device, program: weak.deref() as Program, ...outcome };
      announce(owner, 'programmed', event);
      return event;
    },
  };
}

async function sourceOf({ image }: Loaded): Promise<ImageSource> {
  return { key: await sha256(image.binary), read: () => Promise.resolve(image) };
}

/** The image that each kernel of a part needs. The whole part's comes under no name. */
async function occupantsOf(
  program: Program,
  part: Loaded,
  residency: Residency,
): Promise<Map<string, Occupant>> {
  const occupants = new Map<string, Occupant>();
  const weak = new WeakRef(program);
  // With the driver's compiler, the mode that fills a library runs kernels, yet programs nothing.
  const { compilerMode } = program.context.settings;
  const { simulated, alwaysProgrammed } = residency.traits;
  if (compileModes[compilerMode].records && simulated && !alwaysProgrammed) return occupants;
  const whole = part.native && (await sourceOf(part));
  const kernelsBySource = new Map<ImageSource, string[]>(whole ? [[whole, []]] : []);
  for (const [name, kernel] of part.kernels) {
    const source = splitSources.get(kernel) ?? whole;
    if (source) entryOf(kernelsBySource, source, () => []).push(name);
  }
  for (const [source, names] of kernelsBySource) {
    const occupant = occupantOf(weak, residency, source, names);
    for (const name of source === whole ? ['', ...names] : names) occupants.set(name, occupant);
  }
  return occupants;
}

function lookUp(all: ReadonlyMap<Device, ReadonlyMap<string, Occupant>>): Occupants {
  return (device, kernel) => all.get(device)?.get(kernel);
}

async function rehearseOn(
  program: Program,
  { device, native }: Loaded,
  demanded: boolean,
): Promise<Programmed | undefined> {
  const { owner } = program[internal];
  const done = entryOf(rehearsed, owner, () => new Set());
  // Intel's driver loads its first program by itself.
  if (!native || backingOf(device).intelName || (done.has(device) && !demanded)) return undefined;
  done.add(device);
  const started = now();
  await rehearse(owner, device);
  const profile = { queued: started, submitted: started, started, ended: now() };
  const event = { device, program, preservedMemory: true, profile };
  announce(owner, 'programmed', event);
  return event;
}

/** With `demanded`, every device loads the program now, and this waits for that. */
export async function programDevices(
  program: Program,
  parts: readonly Loaded[],
  demanded = false,
): Promise<void> {
  const resource = program[internal];
  const { owner } = resource;
  const tenant = owner.gate instanceof Tenant ? owner.gate : undefined;
  const occupants = new Map<Device, Map<string, Occupant>>();
  if (tenant) {
    keep(program);
    for (const part of parts) {
      occupants.set(
        part.device,
        await occupantsOf(program, part, tenant.residencies.get(part.device) as Residency),
      );
    }
    tenant.programs.set(resource, lookUp(occupants));
  }
  if (owner.closed) return;

  const load = async (part: Loaded): Promise<Programmed | undefined> => {
    const residency = tenant?.residencies.get(part.device);
    const eager = owner.settings.eagerProgramming && programsIn(owner, residency) === 'eagerly';
    if (!eager && !demanded) return undefined;
    if (!residency) return rehearseOn(program, part, demanded);
    const occupant = occupants.get(part.device)?.get('');
    return occupant && (demanded || residency.isVacant) ? residency.request(occupant) : undefined;
  };
  resource.hold();
  const loading = owner
    .run('build', () => allEnded(parts.map(load)).finally(() => resource.drop()))
    .then((events) => events.filter((event) => event !== undefined));
  loadings.set(program, loading);
  owner.loading = Promise.allSettled([owner.loading, loading]).then(() => undefined);
  loading.catch((error: unknown) => {
    if (demanded) program.dispose();
    else announce(owner, 'notify', (error as Error).message);
  });
  // One turn lets a board begin, in case the caller is about to block the event loop.
  await (demanded ? loading : tenant && clock.nextTurn());
}
