/**
 * What a driver's compiler is given: one text, with the defines ahead of it and the headers inside it.
 * So every driver compiles the headers that the library tracks, on whichever machine it runs, and
 * whatever folders it would search by itself.
 */
import { symlink } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { CL } from '../../../ffi/index.js';
import { readIfThere, withTemporaryFolder } from '../../base/files.js';
import { isSafeInOptions } from '../../base/quirks.js';
import { embeddedName, withHeadersOnDisk } from '../../language/embedded.js';
import type { Reading } from '../../language/reader/index.js';
import type { CompileRequest, CompileResult } from '../../language/toolchain.js';

type Compile = (request: CompileRequest) => Promise<CompileResult>;

const refusal = (reason: string): CompileResult => ({
  status: CL.BUILD_PROGRAM_FAILURE,
  log: '',
  reason,
});

/** Why the driver cannot be left to find the headers, if it cannot. */
async function obstacle({ headers }: Reading, isRemote: boolean): Promise<string | undefined> {
  const advice = 'Write the name of each header out in its #include';
  if (isRemote && headers.files.size > 0)
    return `its headers cannot be traced, so they cannot be sent to the server. ${advice}`;
  for (const { name, found } of headers.inclusions) {
    const here = resolve(name.slice(1, -1));
    if (
      found.length > 0 &&
      !embeddedName(here) &&
      !headers.files.has(here) &&
      (await readIfThere(here))
    )
      return `some drivers would take ${here} for the header ${name}. Move that file, or ${advice.toLowerCase()}`;
  }
  return undefined;
}

/** A folder whose name a driver would misread gets a link while `compile` runs. */
function withIncludeFlags(request: CompileRequest, compile: Compile): Promise<CompileResult> {
  const { includePaths: folders } = request;
  const compileWith = (paths: readonly string[]): Promise<CompileResult> => {
    const added = paths.flatMap((path) => ['-I', isSafeInOptions(path) ? path : `"${path}"`]);
    return compile({ ...request, flags: [...request.flags, ...added] });
  };
  if (folders.every(isSafeInOptions)) return compileWith(folders);
  return withTemporaryFolder(async (links) => {
    const aliases = folders.map((_, index) => join(links, `${index}.d`));
    for (const [index, folder] of folders.entries()) {
      const linking = symlink(folder, aliases[index] as string, 'junction');
      const failure = await linking.catch((error: unknown) => error as NodeJS.ErrnoException);
      if (!failure) continue;
      return refusal(
        `a driver would misread the name of the folder ${folder}, and no link to it can be made (${String(failure.code)}). Move the headers to a folder without spaces or accents`,
      );
    }
    const result = await compileWith(aliases);
    const restore = (log: string, alias: string, index: number): string =>
      log.replaceAll(alias, () => folders[index] as string);
    return { ...result, log: aliases.reduce(restore, result.log) };
  });
}

/** `source` has the headers in it. Only where the reader cannot tell which are meant does the driver get include paths. */
export async function withHeaders(
  request: CompileRequest,
  source: string | undefined,
  reading: Reading,
  isRemote: boolean,
  compile: Compile,
): Promise<CompileResult> {
  if (source !== undefined) return compile({ ...request, source });
  const reason = await obstacle(reading, isRemote);
  if (reason) return refusal(reason);
  return withHeadersOnDisk(request, (plain) => withIncludeFlags(plain, compile));
}
