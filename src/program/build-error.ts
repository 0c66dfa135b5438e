import { CL, OpenCLError } from '../../ffi/index.js';
import type { Device } from '../device/device.js';
import type { CompileFailure } from '../toolchain/toolchain.js';
import { formatDiagnostics, parseDiagnostics, type Diagnostic } from './diagnostics.js';

/** How a build went on one device. */
export interface BuildStatus {
  readonly device: Device;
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

export async function compileError(
  { status, log, reason }: CompileFailure,
  device: Device,
  main: { readonly file: string; readonly source: string },
): Promise<BuildError> {
  const diagnostics = parseDiagnostics(log);
  // A linker's complaint has no line, and only the log has it.
  const located = diagnostics.some(({ severity }) => severity === 'error');
  const problem =
    status === CL.INVALID_BUILD_OPTIONS ? 'has flags that were refused by' : 'did not build for';
  const details = located ? await formatDiagnostics(diagnostics, main) : log;
  return new BuildError(
    status,
    `${main.file} ${problem} ${device.name}${reason ? `: ${reason}` : ''}`,
    log,
    details,
  );
}
