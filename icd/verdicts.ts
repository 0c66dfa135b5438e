/** Remembers how each driver took its probe, for as long as its files stay the same. */
import { createHash } from 'node:crypto';
import { mkdir, readFile, stat, writeFile } from 'node:fs/promises';
import { uptime } from 'node:os';
import { join } from 'node:path';
import { debuglog } from 'node:util';
import envPaths from 'env-paths';
import { clock } from '../ffi/internal.js';
import type { Candidate } from './candidates.js';
import { reinstall, type Fault } from './fault.js';
import { fileNameOf } from './known.js';
import { createLocator } from './locate.js';
import { findVendors } from './vendors.js';

export interface Verdict {
  /** What the child died of, or null if it lived. */
  readonly cause: string | null;
  /** The milliseconds that the driver was given. */
  readonly timeout: number;
  /** The libraries that had started in the child before it died, and may share the blame. */
  readonly beside?: readonly string[];
}

export interface StoredVerdict extends Verdict {
  /** Whether it is too old to be held against the driver. */
  readonly expired: boolean;
}

/** The place of one driver's verdict. Neither function fails. */
export interface VerdictSlot {
  readonly candidate: Candidate;
  readonly recall: () => Promise<StoredVerdict | undefined>;
  readonly remember: (verdict: Verdict) => Promise<void>;
}

const version = 1;
/** In milliseconds. A bad verdict lasts this long, and never past a restart of the machine. */
const lifetime = 60 * 60 * 1000;
const debug = debuglog('clhost');

/** Every file that loading it might map, as far as names tell. */
async function filesOf({ library, loader }: Candidate): Promise<unknown[]> {
  const vendors = loader === 'system' ? await findVendors() : [];
  const libraries = [library, ...vendors.flatMap((vendor) => vendor.library ?? [])];
  const names = new Set(libraries.flatMap((path) => [path, fileNameOf(path)]));
  const paths = (await Promise.all([...names].map(createLocator()))).flat();
  return Promise.all(
    paths.map(async (path) => {
      const { size, mtimeMs, ctimeMs } = (await stat(path).catch(() => undefined)) ?? {};
      return { path, size, modified: mtimeMs, changed: ctimeMs };
    }),
  );
}

/** The files are looked at now, so a driver that is replaced during its probe is probed again. */
export async function slotFor(candidate: Candidate): Promise<VerdictSlot> {
  const { library, parameters } = candidate;
  const { LD_LIBRARY_PATH, LD_PRELOAD } = process.env;
  const circumstances = [library, parameters, process.arch, LD_LIBRARY_PATH, LD_PRELOAD];
  const key = createHash('sha256').update(JSON.stringify(circumstances)).digest('hex');
  const folder = join(envPaths('clhost', { suffix: '' }).cache, 'drivers');
  const path = join(folder, `${key}.json`);
  const subject = { version, library, files: await filesOf(candidate) };
  const textOf = ({ cause, timeout, beside }: Verdict): string =>
    JSON.stringify({ ...subject, cause, timeout, beside });

  async function recall(): Promise<StoredVerdict | undefined> {
    const text = await readFile(path, 'utf8');
    const verdict = JSON.parse(text) as Verdict;
    const isWhole = 'cause' in verdict && Array.isArray(verdict.beside ?? []);
    if (!isWhole || textOf(verdict) !== text) return undefined;
    // A clock that was set back must not prolong a verdict.
    const age = verdict.cause ? Math.abs(clock.wallTime() - (await stat(path)).mtimeMs) : 0;
    return { ...verdict, expired: age > Math.min(lifetime, uptime() * 1000) };
  }

  /** `recall` takes a file that is not whole for none, so the worst that a clash costs is another probe. */
  async function remember(verdict: Verdict): Promise<void> {
    await mkdir(folder, { recursive: true });
    await writeFile(path, textOf(verdict));
  }

  return {
    candidate,
    recall: () => recall().catch(() => undefined),
    remember: (verdict) => remember(verdict).catch((error: unknown) => debug('%s', error)),
  };
}

/** A bad verdict, in words. */
export function faultOf(candidate: Candidate, verdict: Verdict): Fault {
  const { name, source, library, loader } = candidate;
  const hangs = verdict.cause === 'timeout';
  const symptom = hangs
    ? `It hangs as it starts: no answer in ${verdict.timeout / 1000} s.`
    : `It crashes as it starts (${String(verdict.cause)}).`;
  const memory = 'expired' in verdict ? ' That is remembered; clhost doctor tries it again.' : '';
  const repair =
    loader === 'system'
      ? 'Repair or remove the faulty drivers, since it starts every registered one.'
      : reinstall(name);
  const patience = hangs ? ' If it is only slow, raise CLHOST_PROBE_TIMEOUT.' : '';
  return { source, library, reason: symptom + memory, fix: repair + patience, fatal: true };
}
