/** Winners in the program library. Each is a file in the entry of the first candidate's program. */
import { join } from 'node:path';
import { readIfThere, replaceFile } from '../base/files.js';
import { internal } from '../base/internal.js';
import { entryFolder } from '../build/library/root.js';
import { orWarn, searchedRoots } from '../build/library/root.js';
import type { Device, Program, ProgramBuild, Settings } from '../index.js';
import { scanHeaders } from '../language/headers.js';

const version = 1;

export interface Winner {
  /** As `nameOf` spells it. */
  readonly candidate: string;
  readonly milliseconds: number;
  /** That of its build, which changes with the source, the headers, the options and the driver. */
  readonly checksum: string | undefined;
  /** The checksums of other candidates' builds, by their defines. Together they read every header that any did. */
  readonly rivals?: Readonly<Record<string, string | undefined>>;
}

export function buildFor(device: Device, program: Program): ProgramBuild | undefined {
  return program.builds.find((build) => build.device === device);
}

/** The names in the `#include`s that its build reached. */
export async function headersOf(device: Device, program: Program): Promise<string[]> {
  const request = program[internal].parts.find((part) => part.device === device)?.request;
  const inclusions = request ? (await scanHeaders(request)).inclusions : [];
  return inclusions.map(({ from, name }) => from + name);
}

function parse(bytes: Buffer | undefined): Winner | undefined {
  try {
    const stored = JSON.parse(String(bytes)) as Winner & { readonly version: unknown };
    return stored.version === version && Number.isFinite(stored.milliseconds) ? stored : undefined;
  } catch {
    return undefined;
  }
}

export class Store {
  readonly #file: string;

  /** `key` is that of the entry, and `space` is the checksum of the search. */
  constructor(
    private readonly settings: Settings,
    private readonly key: string,
    space: string,
  ) {
    this.#file = `tuned-${space.slice(0, 16)}.json`;
  }

  /** From each library that has one, the context's own first. A damaged file counts as none. */
  async read(): Promise<Winner[]> {
    const files = searchedRoots(this.settings)
      .toReversed()
      .map((root) =>
        readIfThere(join(entryFolder(root, this.key), this.#file), 2 ** 20).catch(() => undefined),
      );
    return (await Promise.all(files)).flatMap((bytes) => parse(bytes) ?? []);
  }

  async write(winner: Winner): Promise<void> {
    const { libraryRoot } = this.settings;
    if (!libraryRoot) return;
    const text = `${JSON.stringify({ version, ...winner }, null, 2)}\n`;
    const path = join(entryFolder(libraryRoot, this.key), this.#file);
    await orWarn(this.settings, () => replaceFile(path, text));
  }
}
