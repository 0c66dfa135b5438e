/** The toolchain that is a shell command, run in the folder of a library entry. */
import { createWriteStream } from 'node:fs';
import { join } from 'node:path';
import { finished } from 'node:stream/promises';
import { CL } from '../../../ffi/index.js';
import { intelSignatures } from '../../format/intel/binary.js';
import { readBinary } from '../library/entry.js';
import { binaryNames, names, readIfThere } from '../library/files.js';
import { commandLine, externalScript, firstStageScript, type Invocation } from './script.js';
import { runShell } from './shell.js';
import {
  sourceName,
  type Compiled,
  type CompileRequest,
  type CompileResult,
  type Control,
  type Toolchain,
} from '../../language/toolchain.js';

export interface ExternalCompiler {
  readonly command: string;
  /** If given, only this runs now, and `command` is left for `build.cmd`. */
  readonly firstStage: string | undefined;
  readonly board: string;
  readonly hash: string;
  readonly intel: boolean;
  /** Tells the signatures where the compiler's output does not. */
  readonly describer: Toolchain | undefined;
}

/** `build.log` has it all. In memory, the end says why a compiler stopped. */
const maxLog = 1024 * 1024;

async function run(
  line: string,
  folder: string,
  control: Control,
): Promise<{ failure?: string; log: string }> {
  const file = createWriteStream(join(folder, names.log));
  const written = finished(file).catch(() => undefined);
  let log = '';
  const onLog = (text: string): void => {
    file.write(text);
    log = (log + text).slice(-maxLog);
    control.onLog?.(text);
  };
  try {
    const failure = await runShell(line, folder, { ...control, onLog });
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
  const { command, firstStage, board, hash, intel, describer } = compiler;
  const binaryName = binaryNames[intel ? 0 : 1];

  function lineFor(
    request: CompileRequest,
    place: Pick<Invocation, 'folder' | 'headerPaths'>,
    stage?: string,
  ): string {
    return commandLine(stage ?? command, {
      board,
      hash,
      request,
      output: stage ? names.stub : binaryName,
      ...place,
    });
  }

  async function compile(request: CompileRequest, control: Control): Promise<CompileResult> {
    const folder = control.folder as string;
    const { failure, log } = await run(lineFor(request, { folder }, firstStage), folder, control);
    const refuse = (problem: string): CompileResult => {
      return {
        status: CL.BUILD_PROGRAM_FAILURE,
        log,
        reason: `\`${firstStage ?? command}\` ${problem}`,
      };
    };
    if (failure) return refuse(failure);
    const built = firstStage ? undefined : await readBinary(folder);
    const output = firstStage ? await readIfThere(join(folder, names.stub)) : built?.bytes;
    if (!output?.length)
      return refuse(
        `left no ${firstStage ? names.stub : binaryNames.join(' or ')} in its working directory`,
      );
    let signatures: Compiled['signatures'] = intelSignatures(output);
    if (!signatures && describer) {
      const described = await describer.compile(request, { salt: control.salt });
      signatures = 'status' in described ? undefined : described.signatures;
    }
    if (firstStage && !signatures)
      return refuse(`left a ${names.stub} that does not describe its kernels`);
    return { binary: built?.bytes, file: built?.file, log, signatures };
  }

  return {
    command,
    compile,
    scripts: (request, headerPaths) => ({
      [names.script]: externalScript(lineFor(request, { headerPaths })),
      ...(firstStage && {
        [names.stubScript]: firstStageScript(lineFor(request, { headerPaths }, firstStage)),
      }),
    }),
  };
}
