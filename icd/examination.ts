/** Every driver that is considered, each tried in a child process. None is loaded into this one. */
import { loaderCandidate, takeRoster, usesLoader, type Entry } from './candidates.js';
import { clashOf } from './copies.js';
import { driverSettings, optionsFor } from './discovery.js';
import { fixForNoDevice, isFatal } from './fault.js';
import { knownAs } from './known.js';
import { realFileOf } from './locate.js';
import { probe, type Findings } from './probe.js';
import type { DriverSettings } from './settings.js';
import { needSpare } from './spare.js';
import { faultOf, slotFor } from './verdicts.js';

export type DriverStatus = 'started' | 'skipped' | 'crashed' | 'hung' | 'duplicate' | 'unused';

export interface Examined extends Findings {
  readonly name: string;
  readonly source: string;
  readonly library?: string;
  readonly status: DriverStatus;
  /** Why it was not tried, or its last words. */
  readonly note?: string;
  /** With these, a process loads this driver alone. */
  readonly options?: Partial<DriverSettings>;
}

function untried({ name, source, library }: Entry, status: DriverStatus, note?: string): Examined {
  return { name, source, library, status, note, platforms: [], faults: [] };
}

async function examine(entry: Entry, timeout: number): Promise<Examined> {
  if ('reason' in entry) return { ...untried(entry, 'skipped'), faults: [entry] };
  const outcome = await probe([await slotFor(entry)], timeout);
  if ('cause' in outcome) {
    const status = outcome.cause === 'timeout' ? 'hung' : 'crashed';
    const faults = [faultOf(entry, { cause: outcome.cause, timeout })];
    return { ...untried(entry, status, outcome.log || undefined), faults };
  }
  const { platforms, faults } = outcome.result[0] as Findings;
  const empty = faults.length === 0 && platforms.every(({ devices }) => devices.length === 0);
  const fix = entry.loader === 'direct' ? fixForNoDevice(entry.name) : undefined;
  return {
    ...untried(entry, platforms.length > 0 ? 'started' : 'skipped'),
    platforms,
    faults: empty ? [{ source: entry.source, reason: 'It has no device.', fix }] : faults,
    options: optionsFor(entry),
  };
}

/** The loader comes last, with only those platforms that it alone finds. */
async function examineLoader(settings: DriverSettings, vendors: Examined[]): Promise<Examined> {
  const loader = loaderCandidate(settings);
  if (!usesLoader(settings))
    return untried(
      loader,
      'unused',
      'It is left out where drivers are selected or given parameters.',
    );
  if (vendors.some(({ faults }) => faults.some(isFatal)))
    return untried(loader, 'unused', 'It was not tried, as a driver crashes or hangs.');
  const examined = await examine(loader, settings.probeTimeout);
  const known = vendors.flatMap(({ platforms }) => platforms);
  const platforms = examined.platforms.filter(
    ({ info: { name, version } }) =>
      !known.some(({ info }) => info.name === name && info.version === version),
  );
  return { ...examined, platforms };
}

export async function examineDrivers(): Promise<Examined[]> {
  const settings = driverSettings();
  const { wanted, spares, unwanted } = await takeRoster(settings, true);
  const files = await Promise.all(
    wanted.map(async ({ library, source }) =>
      library ? ((await realFileOf(library)) ?? library) : source,
    ),
  );
  const vendors = await Promise.all(
    wanted.map(async (entry, index) => {
      const first = wanted[files.indexOf(files[index] as string)] as Entry;
      if (first === entry) return examine(entry, settings.probeTimeout);
      return untried(entry, 'duplicate', `It is the same library as that of ${first.source}.`);
    }),
  );
  for (const [index, driver] of vendors.entries()) {
    const earlier = vendors.slice(0, index).filter(({ status }) => status === 'started');
    const clash = driver.status === 'started' && (await clashOf(driver, earlier));
    if (clash) vendors[index] = { ...driver, status: 'skipped', platforms: [], faults: [clash] };
  }
  const rest = unwanted.map((entry) => {
    const hidden = !settings.drivers && !knownAs(entry.name)?.emulator;
    const why = hidden ? 'OCL_ICD_VENDORS hides it' : 'It is not selected';
    return untried(entry, 'unused', `${why}. To load it, name ${entry.name} in CLHOST_DRIVERS.`);
  });
  const loader = await examineLoader(settings, vendors);
  for (const spare of spares) {
    const platforms = [...vendors, loader].flatMap((driver) => driver.platforms);
    vendors.push(
      needSpare(platforms.flatMap(({ devices }) => devices))
        ? await examine(spare, settings.probeTimeout)
        : untried(spare, 'unused', 'It is used only where no other driver has a device.'),
    );
  }
  return [...vendors, ...rest, loader];
}
