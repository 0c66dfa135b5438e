/** Remembers how each driver took its probe, for as long as its files stay the same. */
import { createHash, randomUUID } from 'node:crypto';
import { mkdir, readFile, rename, stat, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { debuglog } from 'node:util';
import envPaths from 'env-paths';
import type { Candidate } from './candidates.js';
import { fileNameOf } from './known.js';
import { createLocator } from './locate.js';
import { findVendors } from './vendors.js';

export interface Verdict {
  /** As a child's death has it, or null if the driver let it live. */
  readonly cause: string | null;
  /** The milliseconds that it was given. */
  readonly timeout: number;
}

export interface VerdictSlot {
  readonly recall: () => Promise<Verdict | undefined>;
  readonly remember: (verdict: Verdict) => Promise<void>;
}

const version = 1;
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
  const textOf = ({ cause, timeout }: Verdict): string =>
    JSON.stringify({ ...subject, cause, timeout });

  async function recall(): Promise<Verdict | undefined> {
    const text = await readFile(path, 'utf8');
    const verdict = JSON.parse(text) as Verdict;
    return textOf(verdict) === text && 'cause' in verdict ? verdict : undefined;
  }

  async function remember(verdict: Verdict): Promise<void> {
    const draft = join(folder, `.${randomUUID()}`);
    await mkdir(folder, { recursive: true });
    await writeFile(draft, textOf(verdict));
    await rename(draft, path);
  }

  return {
    recall: () => recall().catch(() => undefined),
    remember: (verdict) => remember(verdict).catch((error: unknown) => debug('%s', error)),
  };
}
