/** Which drivers there are, and which of them are wanted. Nothing here loads one. */
import { dirname, join, resolve } from 'node:path';
import type { Fault } from './fault.js';
import { driverName, fileNameOf, knownDrivers, productOf, type KnownDriver } from './known.js';
import { createLocator, type Locate } from './locate.js';
import { systemLoader, type Loader } from './routes.js';
import type { DriverSettings, Variables } from './settings.js';
import { readSpare, usersSpareFolder } from './spare.js';
import { findVendors, fromPath, libraryName, type Skipped, type Vendor } from './vendors.js';

/** A library to load: a vendor's, or the system's loader. */
export interface Candidate extends Vendor {
  readonly name: string;
  readonly loader: Loader;
  readonly parameters: Variables;
}

/** What names no library is a fault already. */
export type Entry = Candidate | (Fault & { readonly name: string });

export interface Roster {
  /** In order. */
  readonly wanted: readonly Entry[];
  /** To be tried in turn if those have no device. */
  readonly spares: readonly Entry[];
  readonly unwanted: readonly Entry[];
}

const isPath = (word: string): boolean => fileNameOf(word) !== word;

/** A driver goes by its name, and by the file name or path of its library or `.icd` file. */
function isCalled({ name, library, source }: Omit<Entry, 'parameters'>, word: string): boolean {
  const icdFile = /\.icd$/i.test(source) ? source : undefined;
  if (isPath(word)) return [library, icdFile].includes(resolve(word));
  const files = [library, icdFile, icdFile?.slice(0, -4)].map((path) => path && fileNameOf(path));
  return [name, ...files].some((alias) => alias?.toLowerCase() === word.toLowerCase());
}

function entryFor(found: Vendor | Skipped, settings: DriverSettings): Entry {
  const named = { ...found, name: driverName(found.library ?? found.source) };
  if ('reason' in named) {
    const isVariable = found.source === process.env.OCL_ICD_VENDORS;
    const fix = isVariable
      ? 'Correct or unset OCL_ICD_VENDORS.'
      : `Repair or remove ${found.source}.`;
    return { ...named, fix };
  }
  const parameters = Object.entries(settings.parameters)
    .filter(([word]) => isCalled(named, word))
    .flatMap(([, variables]) => Object.entries(variables));
  return {
    ...named,
    loader: 'direct',
    parameters: { ...named.parameters, ...Object.fromEntries(parameters) },
  };
}

/** It starts all registered drivers in one call, so it gets the parameters of all. */
export function loaderCandidate({ parameters }: DriverSettings): Candidate {
  return {
    name: 'system',
    source: 'the system loader',
    library: systemLoader,
    loader: 'system',
    parameters: Object.fromEntries(Object.values(parameters).flatMap(Object.entries<string>)),
  };
}

/** The loader loads every registered driver, so it cannot serve where they must be told apart. */
export function usesLoader({ drivers, parameters }: DriverSettings, only?: Loader): boolean {
  if (drivers) return drivers.some((word) => word.toLowerCase() === 'system');
  if (only === 'system' || process.platform === 'darwin') return true;
  return Object.keys(parameters).length === 0;
}

async function findUnregistered(
  { libraries, beside }: KnownDriver,
  others: readonly Entry[],
  locate: Locate,
): Promise<Vendor[]> {
  const neighbour = others.find(({ name, library }) => library && name === beside)?.library;
  const [file] = neighbour ? await locate(neighbour) : [];
  for (const name of libraries) {
    const library = file ? join(dirname(file), name) : name;
    if ((await locate(library)).length > 0)
      return [{ source: 'the well-known libraries', library }];
  }
  return [];
}

function unknownName(word: string, all: readonly Entry[]): Entry {
  const names = [...new Set(['system', ...all.map(({ name }) => name)])].join(', ');
  return {
    name: word,
    source: `the selected driver '${word}'`,
    reason: `No driver has that name. There are: ${names}.`,
    fix: `Install ${productOf(word.toLowerCase())}, give the path of its library, or correct CLHOST_DRIVERS or the option 'drivers'.`,
  };
}

function withoutRepeats(entries: readonly Entry[]): Entry[] {
  const first = new Map<string, Entry>();
  for (const entry of entries) {
    const key = entry.library ?? entry.source;
    if (!first.has(key)) first.set(key, entry);
  }
  return [...first.values()];
}

/** The vendors' drivers. Those that could never be wanted are looked for only if `thorough`. */
export async function takeRoster(settings: DriverSettings, thorough = false): Promise<Roster> {
  const { drivers, paths } = settings;
  const entriesOf = async (...lists: Promise<(Vendor | Skipped)[]>[]): Promise<Entry[]> =>
    (await Promise.all(lists)).flat().map((found) => entryFor(found, settings));
  const given = paths.map((path) => fromPath(resolve(path), "the application's driver paths"));
  const own = readSpare(usersSpareFolder()).then((spare) => (spare ? [spare] : []));
  const found = await entriesOf(findVendors(), ...given, own);
  const spares = found.filter((entry) => 'spare' in entry);
  const registered = found.filter((entry) => !('spare' in entry));

  // OCL_ICD_VENDORS is how users hide drivers, from any program.
  const isImplied = ({ emulator }: KnownDriver): boolean =>
    !emulator && !process.env.OCL_ICD_VENDORS;
  const isRegistered = (known: KnownDriver): boolean =>
    registered.some(({ name, library }) => library && name === known.name);
  const locate = createLocator();
  const findable = process.platform === 'linux' ? knownDrivers : [];
  const unregistered = (sought: (known: KnownDriver) => boolean): Promise<Entry[]> =>
    entriesOf(
      ...findable
        .filter((known) => sought(known) && !isRegistered(known))
        .map((known) => findUnregistered(known, registered, locate)),
    );
  const usual = [...registered, ...(await unregistered(isImplied))];
  const others = drivers || thorough ? await unregistered((known) => !isImplied(known)) : [];
  const all = withoutRepeats([...usual, ...others]);

  const select = async (word: string): Promise<Entry[]> => {
    const called = (entry: Entry): boolean => isCalled(entry, word);
    const matches = all.some(called) ? all.filter(called) : spares.filter(called).slice(0, 1);
    if (matches.length > 0 || word.toLowerCase() === 'system') return matches;
    if (!isPath(word) && !libraryName.test(word)) return [unknownName(word, all)];
    return entriesOf(fromPath(isPath(word) ? resolve(word) : word, 'the selected drivers'));
  };
  const wanted = withoutRepeats(drivers ? (await Promise.all(drivers.map(select))).flat() : usual);
  const isWanted = (entry: Entry): boolean =>
    wanted.some((other) => (other.library ?? other.source) === (entry.library ?? entry.source));
  return {
    wanted,
    spares: drivers ? [] : spares,
    unwanted: all.filter((entry) => !isWanted(entry)),
  };
}
