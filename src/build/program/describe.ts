/** What a build learns from its source, on top of what the compiler says. The reader loads on first use. */
import { warnOnce } from '../../base/warning.js';
import { formatDiagnostics, parseDiagnostics, type Sources } from '../../language/diagnostics.js';
import type { Compiled, CompileRequest } from '../../language/toolchain.js';

/** `unseen` is text with more options for the compiler. */
export async function withFacts<Result extends Compiled>(
  result: Result,
  request: CompileRequest,
  unseen: string,
): Promise<Result> {
  if (!result.signatures?.length || request.spirv) return result;
  const { describeKernels, readProgram } = await import('../../language/reader/index.js');
  const reading = await readProgram(request, { unseen });
  return { ...result, signatures: describeKernels(result.signatures, reading) };
}

/** Drivers print no more than a count of the warnings, if anything. */
export async function showWarnings(log: string, main: Sources): Promise<void> {
  // Oclgrind ignores the flag.
  const diagnostics = main.flags?.includes('-w') ? [] : parseDiagnostics(log);
  if (!diagnostics.some(({ severity }) => severity === 'warning')) return;
  const text = await formatDiagnostics(diagnostics, main);
  warnOnce('CLHOST_COMPILER', text, `The compiler warns (the flag -w silences it):\n${text}`);
}
