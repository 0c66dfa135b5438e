/** The toolchain that is a shell command, run in the folder of a library entry. */
import { createWriteStream } from 'node:fs';
import { join } from 'node:path';
import { finished } from 'node:stream/promises';
import { CL } from '../../../ffi/index.js';
import { clock } from '../../../ffi/internal.js';
import { readIfThere, withTemporaryFolder, writeFiles } from '../../base/files.js';
import { intelSignatures } from '../../format/intel/index.js';
import { withHeadersOnDisk } from '../../language/embedded.js';
import { sourceName, type CompileRequest, type CompileResult } from '../../language/toolchain.js';
import { binaryNames, names, readBinary } from './files.js';
import { commandLine, externalScript, firstStageScript, type Invocation } from './script.js';
import { runShell } from './shell.js';
import type { Compilation, Toolchain } from './toolchain.js';

export interface ExternalCompiler {
  readonly command: string;
  /** If given, only this runs now, and `command` is left for `build.cmd`. */
  readonly firstStage: string | undefined;
  readonly board: string;
  readonly hash: string;
  readonly binaryName: string;
  /** Tells the signatures where the compiler's output does not. */
  readonly describer: Toolchain | undefined;
}

/** `build.log` has it all. In memory, the end says why a compiler stopped. */
const maxLog = 1024 * 1024;

async function run(
  line: string,
  folder: string,
  compilation: Compilation,
): Promise<{ failure?: string; log: string }> {
  await clock.assertTicks();
  const file = createWriteStream(join(folder, names.log));
  const written = finished(file).catch(() => undefined);
  let log = '';
  const onLog = (text: string): void => {
    file.write(text);
    log = (log + text).slice(-maxLog);
    compilation.onLog?.(text);
  };
  try {
    const failure = await runShell(line, folder, { ...compilation, onLog });
    const renamed = log
      .replaceAll(`${join(folder, names.source)}:`, `${sourceName}:`)
      .replace(/(^|\s)(\.\/)?kernels\.cl:/gm, `$1${sourceName}:`);
    return { failure, log: renamed.trim() };
  } finally {
    file.end();
    await written;
  }
}

export function externalToolchain(compiler: ExternalCompiler): Toolchain {
  const { command, firstStage, board, hash, binaryName, describer } = compiler;

  function lineFor(place: Omit<Invocation, 'board' | 'hash' | 'output'>, stage?: string): string {
    const output = stage ? names.stub : binaryName;
    return commandLine(stage ?? command, { board, hash, output, ...place });
  }

  async function compile(request: CompileRequest, given: Compilation): Promise<CompileResult> {
    const { folder, salt } = given;
    if (!folder) {
      return withTemporaryFolder(async (folder) => {
        await writeFiles(folder, { [names.source]: request.source });
        return compile(request, { ...given, folder });
      });
    }
    const { failure, log } = await run(lineFor({ request, folder }, firstStage), folder, given);
    const refuse = (problem: string): CompileResult => {
      const reason = `\`${firstStage ?? command}\` ${problem}`;
      return { status: CL.BUILD_PROGRAM_FAILURE, log, reason };
    };
    if (failure) return refuse(failure);
    const built = firstStage ? undefined : await readBinary(folder);
    const output = firstStage ? await readIfThere(join(folder, names.stub)) : built?.bytes;
    const expected = firstStage ? names.stub : binaryNames.join(' or ');
    if (!output?.length) return refuse(`left no ${expected} in its working directory`);
    const described = intelSignatures(output) ?? (await describer?.compile(request, { salt }));
    const signatures = Array.isArray(described)
      ? described
      : described && ('status' in described ? undefined : described.signatures);
    if (firstStage && !signatures)
      return refuse(`left a ${names.stub} that does not describe its kernels`);
    return { binary: built?.bytes, file: built?.file, log, signatures };
  }

  return {
    command,
    worksInFolder: true,
    links: false,
    reportsSignatures: false,
    finishes: !firstStage,
    isolated: true,
    compile: (request, given) => withHeadersOnDisk(request, (plain) => compile(plain, given)),
    scripts: (request, headerPaths) =>
      Promise.resolve({
        [names.script]: externalScript(lineFor({ request, headerPaths })),
        ...(firstStage && {
          [names.stubScript]: firstStageScript(lineFor({ request, headerPaths }, firstStage)),
        }),
      }),
  };
}
