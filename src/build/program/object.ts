import { description } from '../../base/input.js';
import { internal, showAs } from '../../base/internal.js';
import { parseDiagnostics, type Diagnostic } from '../../language/diagnostics.js';
import type { ObjectCode } from '../../language/toolchain.js';
import type { Device } from '../../runtime/device/index.js';
import type { Loaded } from './load.js';
import { joinLogs, type ProgramBuild } from './program.js';

/** Compiled code that is yet to be linked. It holds nothing of the driver's, so it needs no disposing. */
export class ProgramObject {
  readonly [internal]: ReadonlyMap<Device, ObjectCode>;
  /** One for each of `devices`, with its log. */
  readonly builds: readonly ProgramBuild[];

  constructor(
    /** A library is several objects, linked into one. */
    readonly type: 'object' | 'library',
    parts: readonly Loaded[],
  ) {
    this[internal] = new Map(
      parts.map(({ device, binary, request }) => [
        device,
        { binary: binary.bytes, origin: request },
      ]),
    );
    this.builds = parts.map(({ device, origin, log }) => {
      return { device, code: 'CL_SUCCESS', log, origin, binaryType: type };
    });
  }

  get devices(): Device[] {
    return this.builds.map(({ device }) => device);
  }

  /** The compiler's log; where devices differ, all of theirs. */
  get log(): string {
    return joinLogs(this.builds);
  }

  /** The warnings in the log. */
  get diagnostics(): Diagnostic[] {
    return parseDiagnostics(this.log);
  }

  get [description](): string {
    return this.type === 'object' ? 'a compiled object' : 'a library';
  }
}

showAs(ProgramObject.prototype, 'ProgramObject', ['type', 'devices']);
