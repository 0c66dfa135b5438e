import { CL, OpenCLError } from '../../ffi/index.js';
import type { CompileFailure } from './toolchain.js';
import {
  formatDiagnostics,
  parseDiagnostics,
  type Diagnostic,
  type Sources,
} from './diagnostics.js';

/** How a build went on one device. */
export interface BuildStatus {
  // This layer knows no devices, so build/program/program.ts adds the field `device`.
  /** `'CL_SUCCESS'`, or the name of the failure. */
  readonly code: string;
  readonly log: string;
}

/** A compiler or a driver refused a program. */
export class BuildError extends OpenCLError {
  override name = 'BuildError';
  readonly diagnostics: readonly Diagnostic[];
  /** Every device that the program was for, also those that took it. */
  declare builds: readonly BuildStatus[];

  /** `details` follow the first line of the message. */
  constructor(
    status: number,
    headline: string,
    readonly log: string,
    details: string = log,
  ) {
    super(status, `${headline}\n${details}`.trim());
    this.diagnostics = parseDiagnostics(log);
    // Node prints an uncaught error's fields in full, and a device has over a hundred.
    Object.defineProperty(this, 'builds', { value: [], writable: true });
  }
}

export function invalidBinary(headline: string): BuildError {
  return new BuildError(CL.INVALID_BINARY, headline, '');
}

/** A program that is in no library yet, where none may be compiled. */
export class LibraryMiss extends BuildError {}

/** The statuses that blame the program itself, each with what a message says of it. */
const verdicts = new Map<number, string>([
  [CL.BUILD_PROGRAM_FAILURE, 'did not build for'],
  [CL.COMPILE_PROGRAM_FAILURE, 'did not compile for'],
  [CL.LINK_PROGRAM_FAILURE, 'did not link for'],
  [CL.INVALID_BINARY, 'was refused by'],
  [CL.INVALID_BUILD_OPTIONS, 'has flags that were refused by'],
  [CL.INVALID_COMPILER_OPTIONS, 'has flags that were refused by'],
  [CL.INVALID_LINKER_OPTIONS, 'has link flags that were refused by'],
]);

/** Whether the same build would only fail again, as it need not after a lack of memory. */
export function isLasting(error: unknown): boolean {
  return (
    error instanceof BuildError && !(error instanceof LibraryMiss) && verdicts.has(error.status)
  );
}

export async function compileError(
  { status, log, reason }: CompileFailure,
  device: { readonly name: string },
  main: Sources,
): Promise<BuildError> {
  const diagnostics = parseDiagnostics(log);
  // A linker's complaint has no line, and only the log has it.
  const located = diagnostics.some(({ severity }) => severity === 'error');
  const details = located ? await formatDiagnostics(diagnostics, main) : log;
  const silent = status === CL.LINK_PROGRAM_FAILURE && !log;
  const cause =
    reason ??
    (status === CL.LINKER_NOT_AVAILABLE
      ? 'it has no linker. Build the sources as one program'
      : silent && 'its driver does not say why. Is each function defined exactly once?');
  return new BuildError(
    status,
    `${main.file} ${verdicts.get(status) ?? 'did not build for'} ${device.name}${cause ? `: ${cause}` : ''}`,
    log,
    details,
  );
}

/** As `kernel.guarded` gives it, from the log of a build that failed for its twins. */
export const guardRefusal = (log: string): string =>
  `the compiler refuses its guards: ${/error:? .*/i.exec(log)?.[0] ?? log.slice(0, 200)}`;
