/**
 * Keeps drivers that crash or hang as they start out of this process. A stored verdict decides, so
 * only a machine's first start, or the first after a driver has changed, pays for a child process.
 */
import { debuglog } from 'node:util';
import type { Candidate, Entry } from './candidates.js';
import type { DriverSettings } from './settings.js';
import { findVendors } from './vendors.js';
import { faultOf, slotFor, type StoredVerdict, type Verdict } from './verdicts.js';

/** Gives the entries back, each bad driver with its fault. */
export type Screen = (entries: readonly Entry[]) => Promise<Entry[]>;

/** By library. */
type Verdicts = Map<string, Verdict | undefined>;

const debug = debuglog('clhost');

/** A bad verdict stands until it expires, the driver is given more time, or its company changes. */
function stands(verdict: StoredVerdict, timeout: number, company: readonly Candidate[]): boolean {
  if (!verdict.cause) return true;
  if (verdict.expired || (verdict.cause === 'timeout' && verdict.timeout < timeout)) return false;
  const { beside = [] } = verdict;
  return beside.every((other) => company.some(({ library }) => library === other));
}

/** The loader starts every registered driver, so it would die of the same one. */
async function inheritedByLoader(verdicts: Verdicts): Promise<Verdict | undefined> {
  const registered = (await findVendors()).map(({ library = '' }) => verdicts.get(library));
  return registered.find((verdict) => verdict?.cause);
}

/** Adds a verdict for each candidate. One child tries them all; after a death, another tries the rest. */
async function judge(
  candidates: readonly Candidate[],
  verdicts: Verdicts,
  { probe: demand, probeTimeout: timeout }: DriverSettings,
): Promise<void> {
  const slots = await Promise.all(candidates.map(slotFor));
  const stored = await Promise.all(slots.map((slot) => slot.recall()));
  for (const [index, { library }] of candidates.entries()) {
    const verdict = stored[index];
    if (verdict && stands(verdict, timeout, candidates)) verdicts.set(library, verdict);
  }
  const isOpen = ({ library }: Candidate): boolean => !verdicts.has(library);
  const loader = candidates.find((candidate) => candidate.loader === 'system' && isOpen(candidate));
  const inherited = loader && (await inheritedByLoader(verdicts));
  if (loader && inherited) verdicts.set(loader.library, inherited);

  try {
    while (candidates.some(isOpen)) {
      // Those that passed before take part too, since two drivers may clash.
      const trial = slots.filter(({ candidate }) => !verdicts.get(candidate.library)?.cause);
      const outcome = await (await import('./probe.js')).probe(trial, timeout);
      const { cause = null, steps = trial.length } = 'cause' in outcome ? outcome : {};
      for (const [index, { candidate }] of trial.slice(0, steps + 1).entries())
        verdicts.set(candidate.library, { cause: index === steps ? cause : null, timeout });
    }
  } catch (error) {
    if (demand === true) throw error;
    debug('The drivers start unprobed: %s', error);
    // An old verdict is better than none.
    for (const [index, candidate] of candidates.entries())
      if (isOpen(candidate)) verdicts.set(candidate.library, stored[index]);
    if (loader && !verdicts.get(loader.library))
      verdicts.set(loader.library, await inheritedByLoader(verdicts));
  }
}

/** Each driver is judged once for as long as the screen is used, even if no verdict can be stored. */
export function createScreen(settings: DriverSettings): Screen {
  const verdicts: Verdicts = new Map();
  let latest: Promise<unknown> = Promise.resolve();

  async function screen(entries: readonly Entry[]): Promise<Entry[]> {
    const candidates = entries.flatMap((entry) => ('reason' in entry ? [] : entry));
    if (settings.probe && candidates.some(({ library }) => !verdicts.has(library)))
      await judge(candidates, verdicts, settings);
    return entries.map((entry) => {
      if ('reason' in entry) return entry;
      const verdict = verdicts.get(entry.library);
      return verdict?.cause ? { name: entry.name, ...faultOf(entry, verdict) } : entry;
    });
  }

  return (entries) => {
    const result = latest.then(() => screen(entries));
    latest = result.catch(() => undefined);
    return result;
  };
}
