/**
 * The conditions that a compiler has answered otherwise than clhost guessed. They are kept in the library, so
 * that no later process compiles a wrong guess. The compiler checks them as it does guesses, so a file that
 * is stale or damaged costs only time.
 */
import { join } from 'node:path';
import { sha256 } from '../../base/checksum.js';
import { readIfThere, replaceFile } from '../../base/files.js';
import { entryOf } from '../../base/maps.js';
import { describeTarget, type Device } from '../../runtime/device/index.js';
import { modeOf, type Settings } from '../../settings/index.js';

export interface Corrections {
  readonly answers: Map<string, boolean>;
  /** All that the compiler has said in this process. It is not kept. */
  readonly checked: Map<string, boolean>;
  save(): Promise<void>;
}

const version = 1;

interface Stored {
  readonly version: unknown;
  readonly answers: object;
}

/** By device, and then by library and options. */
const known = new WeakMap<Device, Map<string, Promise<Corrections>>>();

async function open(folder: string | undefined, subject: string): Promise<Corrections> {
  if (!folder) return { answers: new Map(), checked: new Map(), save: () => Promise.resolve() };
  const path = join(folder, `${(await sha256(subject)).slice(0, 40)}.json`);
  const stored = await readIfThere(path, 2 ** 20)
    .then((text) => JSON.parse(text?.toString() ?? '{}') as Stored)
    .then((file) => (file.version === version ? Object.entries(file.answers) : []))
    .catch(() => []);
  const answers = new Map(stored.map(([condition, answer]) => [condition, answer === true]));
  // The program's own entry is stored next, and tells of a library that cannot be written to.
  const save = (): Promise<void> =>
    replaceFile(path, JSON.stringify({ version, answers: Object.fromEntries(answers) })).catch(
      () => undefined,
    );
  return { answers, checked: new Map(), save };
}

export const rootOf = (settings: Settings): string | false =>
  modeOf(settings).usesLibrary && settings.libraryRoot;

/** `options` are those of the compiler. */
export function correctionsFor(
  settings: Settings,
  device: Device,
  options: string,
): Promise<Corrections> {
  const root = rootOf(settings);
  const folder = root ? join(root, 'answers') : undefined;
  const all = entryOf(known, device, () => new Map<string, Promise<Corrections>>());
  return entryOf(all, JSON.stringify([folder, options]), () =>
    open(folder, `${describeTarget(device)}\n${options}`),
  );
}
