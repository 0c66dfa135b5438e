/** The registry: it starts the wanted drivers at the first request, and holds them until it is shut down. */
import { debuglog } from 'node:util';
import {
  clock,
  OpenCLError,
  prepareToOpenLibraries,
  withProcessLock,
  type cl_platform_id,
} from '../ffi/internal.js';
import {
  loaderCandidate,
  takeRoster,
  usesLoader,
  type Candidate,
  type Entry,
} from './candidates.js';
import { clashOf } from './copies.js';
import { isFatal, withoutFix, type Fault } from './fault.js';
import { useParameters } from './parameters.js';
import type { Loader } from './routes.js';
import { readDriverSettings, type DriverSettings, type Variables } from './settings.js';
import { startDriver, type DriverPlatform, type Started } from './start.js';
import { createScreen, type Screen } from './screening.js';
import { needSpare } from './spare.js';
import type { Skipped } from './vendors.js';

export interface Discovery {
  readonly platforms: readonly DriverPlatform[];
  readonly skipped: readonly Skipped[];
}

/** From the first request until the shutdown. */
interface Session {
  readonly settings: DriverSettings;
  /** What has to end before a driver is loaded. */
  readonly prelude: Promise<unknown>;
  readonly screen: Screen;
  readonly warned: Set<string>;
  readonly scans: Map<Loader | `driver ${string}` | undefined, Promise<Started>>;
  /** Of all drivers that started. They stay set, as a driver may read one at any time. */
  parameters: Variables;
}

const debug = debuglog('clhost');
const nothing: Started = { platforms: [], faults: [] };

/** By `info`, which a platform shares with a copy of it that has another function table. */
const origins = new WeakMap<DriverPlatform['info'], Candidate>();
// These two outlast a shutdown, as the libraries do.
const loaded = new Map<string, Candidate>();
const firstParameters = new Map<cl_platform_id, Variables>();
let options: Partial<DriverSettings> = {};
let session: Session | undefined;
let latest: Promise<unknown> = Promise.resolve();

function warnOfRace(reason: string): void {
  process.emitWarning(
    `This thread starts its drivers without the lock that makes threads take turns (${reason}), so it may miss a device. Let one thread get its devices before the next begins.`,
    { code: 'CLHOST_DRIVER_LOCK' },
  );
}

/**
 * One at a time, across threads too: a driver that is still starting tells a second caller that it
 * has no device, or gives out one that is half made.
 */
function inTurn(task: () => Promise<void> | void): Promise<void> {
  const result = latest.then(() => withProcessLock(async () => task(), warnOfRace));
  latest = result.catch(() => undefined);
  return result;
}

function waitForDebugger(seconds: number): Promise<void> {
  console.error(`clhost: process ${process.pid} waits ${seconds} s before it loads any driver.`);
  return clock.sleep(seconds * 1000);
}

function begin(): Session {
  const settings = driverSettings();
  const delay = settings.startupDelay ? waitForDebugger(settings.startupDelay) : undefined;
  // The thread that loads drivers starts while they are looked for. If it cannot, each load says so.
  const prelude = Promise.allSettled([delay, prepareToOpenLibraries()]);
  return {
    settings,
    prelude,
    screen: createScreen(settings),
    warned: new Set(),
    scans: new Map(),
    parameters: {},
  };
}

function warnIfTooLate({ handle, info }: DriverPlatform, parameters: Variables): void {
  const first = firstParameters.get(handle) ?? parameters;
  firstParameters.set(handle, first);
  if (Object.entries(parameters).every(([name, value]) => first[name] === value)) return;
  process.emitWarning(
    `${info.name} has started before, with other parameters, and may not read the new ones. Start a new process to be sure.`,
    { code: 'CLHOST_PARAMETERS' },
  );
}

function report({ warned }: Session, { library, source, reason, fix, fatal }: Fault): void {
  const message = `Skipped ${library ?? source}: ${reason}`;
  debug('%s', message);
  if (!fatal || warned.has(message)) return;
  warned.add(message);
  process.emitWarning(message, { code: 'CLHOST_DRIVER_SKIPPED', detail: fix });
}

async function start(
  current: Session,
  entry: Entry,
  known: readonly DriverPlatform[],
): Promise<Started> {
  if ('reason' in entry) return { platforms: [], faults: [entry] };
  const clash = await clashOf(entry, loaded.values());
  if (clash) return { platforms: [], faults: [clash] };
  const started = await startDriver(entry, known);
  if (started.faults.length === 0) loaded.set(entry.library, entry);
  for (const platform of started.platforms) {
    origins.set(platform.info, entry);
    warnIfTooLate(platform, entry.parameters);
    current.parameters = { ...entry.parameters, ...current.parameters };
  }
  return started;
}

async function startAll(
  current: Session,
  entries: readonly Entry[],
  earlier: Started,
): Promise<Started> {
  const screened = await current.screen(entries);
  await current.prelude;
  const [platforms, faults] = [[...earlier.platforms], [...earlier.faults]];
  await inTurn(async () => {
    for (const entry of screened) {
      const started = await start(current, entry, platforms);
      platforms.push(...started.platforms);
      faults.push(...started.faults);
      for (const fault of started.faults) report(current, fault);
    }
    useParameters(current.parameters);
  });
  return { platforms, faults };
}

async function startLoader(current: Session, wanted: readonly Entry[]): Promise<Started> {
  // Together, so that one child tries them all.
  const [system, ...vendors] = await current.screen([loaderCandidate(current.settings), ...wanted]);
  // Where the loader dies of a driver, that driver is the one to report.
  return isFatal(system) && vendors.some(isFatal) ? nothing : scan('system');
}

async function scanRoute(current: Session, loader: Loader | undefined): Promise<Started> {
  const { settings } = current;
  const throughLoader = loader !== 'direct' && usesLoader(settings, loader);
  if (loader === 'system') {
    const candidate = loaderCandidate(settings);
    const reason = 'It would load drivers that are not selected.';
    const fix = "Leave out loader: 'system', or add 'system' to the selection.";
    return startAll(current, [throughLoader ? candidate : { ...candidate, reason, fix }], nothing);
  }
  const { wanted, spares } = await takeRoster(settings);
  const earlier = throughLoader ? await startLoader(current, wanted) : nothing;
  let started = await startAll(current, wanted, earlier);
  for (const spare of spares) {
    const devices = started.platforms.flatMap(({ devices }) => devices.map(({ info }) => info));
    if (needSpare(devices)) started = await startAll(current, [spare], started);
  }
  return started;
}

/** `discover`, with the fix for each fault. */
export async function scan(loader?: Loader): Promise<Started> {
  const current = (session ??= begin());
  const started = current.scans.get(loader) ?? scanRoute(current, loader);
  current.scans.set(loader, started);
  return started;
}

/** Starts one driver by its name, selected or not. Other scans do not list it because of this. */
export function scanDriver(name: string): Promise<Started> {
  const current = (session ??= begin());
  const started =
    current.scans.get(`driver ${name}`) ??
    takeRoster({ ...current.settings, drivers: [...(current.settings.drivers ?? []), name] }).then(
      ({ wanted }) =>
        startAll(
          current,
          wanted.filter((entry) => entry.name === name),
          nothing,
        ),
    );
  current.scans.set(`driver ${name}`, started);
  return started;
}

/**
 * Finds the platforms of the selected drivers, once for each route. With no `loader` it takes both
 * routes, and a platform that both find is reached through the system's loader.
 */
export async function discover(loader?: Loader): Promise<Discovery> {
  const { platforms, faults } = await scan(loader);
  return { platforms, skipped: faults.map(withoutFix) };
}

export function driverSettings(): DriverSettings {
  return session?.settings ?? readDriverSettings(options);
}

/** Replaces the options that the next start-up takes. */
export function configure(given: Partial<DriverSettings>): void {
  if (session) {
    const message =
      'The drivers have started. Configure them before the first request for devices, or after `await shutDownDrivers()`';
    throw new OpenCLError('CL_INVALID_OPERATION', message);
  }
  options = given;
}

/** Lets go of the drivers. Their libraries stay mapped, since few survive unloading. */
export async function shutDown(): Promise<void> {
  const scans = [...(session?.scans.values() ?? [])];
  session = undefined;
  await Promise.allSettled(scans);
  // By now the next session may have begun.
  await inTurn(() => useParameters(session?.parameters ?? {}));
}

/** The options with which another process reaches this platform, by the same library. */
export function optionsToReach(platform: DriverPlatform): Partial<DriverSettings> | undefined {
  const origin = origins.get(platform.info);
  return origin && optionsFor(origin);
}

export function optionsFor({
  name,
  library,
  loader,
  parameters,
}: Candidate): Partial<DriverSettings> {
  const drivers = [loader === 'system' ? name : library];
  return { drivers, paths: [], parameters: { [library]: parameters }, probe: false };
}
