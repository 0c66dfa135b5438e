/** Makes a driver's compiler find the headers that the user meant. */
import { mkdtemp, rm, stat, symlink } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { isAbsolute, join } from 'node:path';
import { isSafeInOptions } from '../base/quirks.js';
import type { CompileRequest } from './toolchain.js';

export interface Includes {
  readonly source: string;
  readonly flags: readonly string[];
  /** Puts the real folders back into a log. */
  readonly restore: (log: string) => string;
}

const include = /^([ \t]*#[ \t]*include[ \t]*)(["<][^"<>\n]+[">])/gm;

const isFile = (path: string): Promise<boolean> =>
  stat(path).then(
    (stats) => stats.isFile(),
    () => false,
  );

/**
 * PoCL searches the working directory before the include paths, so a stray `config.h` there would
 * beat the one beside the source. Such an `#include` gets the full path. A header has its `ownFolder`.
 */
export async function pinIncludes(
  source: string,
  folders: readonly string[],
  ownFolder?: string,
): Promise<string> {
  const pinned = new Map<string, string>();
  for (const [, , operand = ''] of source.matchAll(include)) {
    const name = operand.slice(1, -1);
    if (isAbsolute(name) || !(await isFile(name))) continue;
    const beside = ownFolder && operand.startsWith('"') ? [ownFolder] : [];
    const paths = [...beside, ...folders].map((folder) => `${folder}/${name}`);
    const path = paths[(await Promise.all(paths.map(isFile))).indexOf(true)];
    if (path) pinned.set(operand, path);
  }
  return source.replace(include, (whole, lead: string, operand: string) => {
    const path = pinned.get(operand);
    return path ? `${lead}"${path}"` : whole;
  });
}

/** A folder whose name a driver would misread gets a link for the time of `use`. */
export async function withIncludePaths<Result>(
  { source, includePaths: folders }: CompileRequest,
  use: (includes: Includes) => Promise<Result>,
): Promise<Result> {
  const parent = isSafeInOptions(tmpdir()) || process.platform === 'win32' ? tmpdir() : '/tmp';
  const links = folders.every(isSafeInOptions) ? undefined : await mkdtemp(join(parent, 'clhost-'));
  try {
    const aliases = await Promise.all(
      folders.map(async (folder, index) => {
        if (!links || isSafeInOptions(folder)) return folder;
        const alias = join(links, `${index}.d`);
        await symlink(folder, alias, 'junction');
        return alias;
      }),
    );
    return await use({
      source: await pinIncludes(source, aliases),
      flags: aliases.flatMap((alias) => ['-I', isSafeInOptions(alias) ? alias : `"${alias}"`]),
      restore: (log) =>
        aliases.reduce(
          (text, alias, index) => text.replaceAll(alias, () => folders[index] ?? alias),
          log,
        ),
    });
  } finally {
    if (links) await rm(links, { recursive: true, force: true });
  }
}
