import { mkdtemp, rm, symlink } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { isSafeInOptions } from '../quirks.js';

export interface IncludeOptions {
  readonly flags: readonly string[];
  /** Puts the real folders back into a log. */
  readonly restore: (log: string) => string;
}

/** Gives `use` the `-I` options for `folders`. One whose name a driver would misread gets a link. */
export async function withIncludePaths<Result>(
  folders: readonly string[],
  use: (options: IncludeOptions) => Promise<Result>,
): Promise<Result> {
  const parent = isSafeInOptions(tmpdir()) || process.platform === 'win32' ? tmpdir() : '/tmp';
  const links = folders.every(isSafeInOptions) ? undefined : await mkdtemp(join(parent, 'clhost-'));
  try {
    const aliases = await Promise.all(
      folders.map(async (folder, index) => {
        if (!links || isSafeInOptions(folder)) return { folder, alias: folder };
        const alias = join(links, `${index}.d`);
        await symlink(folder, alias, 'junction');
        return { folder, alias };
      }),
    );
    return await use({
      flags: aliases.flatMap(({ alias }) => ['-I', isSafeInOptions(alias) ? alias : `"${alias}"`]),
      restore: (log) =>
        aliases.reduce((text, { folder, alias }) => text.replaceAll(alias, () => folder), log),
    });
  } finally {
    if (links) await rm(links, { recursive: true, force: true });
  }
}
