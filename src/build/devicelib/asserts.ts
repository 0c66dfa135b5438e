/** Which requests use `assert`. The code that rewrites them loads when one does. */
import { basename } from 'node:path';
import { readSpirv } from '../../format/spirv.js';
import type { Inclusion } from '../../language/headers.js';
import type { CompileRequest } from '../../language/toolchain.js';
import { assertLibrary, failureImport } from './assert.js';

const nameMacro = 'CLHOST_SOURCE_NAME';

/** Adds what belongs in the key: the file name that a failure reports, or the record of a module's kernels. */
export async function withAsserts(
  request: CompileRequest,
  inclusions: readonly Inclusion[],
  file: string,
): Promise<CompileRequest> {
  const { spirv, output, defines } = request;
  if (spirv && !output && readSpirv(spirv).imports.includes(failureImport))
    return { ...request, spirv: (await import('./assert-spirv.js')).withAssertModule(spirv) };
  // A header that is in a file is the user's own, or an entry's copy, whose source is ready.
  const isOurs = ({ name, found, stray }: Inclusion): boolean =>
    name.slice(1, -1) === assertLibrary.name && found.length === 0 && !stray;
  if (!inclusions.some(isOurs)) return request;
  return { ...request, defines: [...defines, [nameMacro, JSON.stringify(basename(file))]] };
}

export const asserts = ({ defines }: CompileRequest): boolean =>
  defines.some(([name]) => name === nameMacro);
