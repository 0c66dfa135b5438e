/** What a guard or the checked mode found in a launch. */

export interface KernelFault {
  /** `other` is such as a misaligned pointer, or an instruction that Oclgrind cannot run. */
  readonly kind: 'out-of-bounds' | 'data-race' | 'divergence' | 'other';
  /** The path of the source or of a header, the name of an embedded header, or `'<source>'`. */
  readonly file: string | undefined;
  readonly line: number | undefined;
  /** The text of that line, if the source is at hand. */
  readonly source: string | undefined;
  /** The name of the parameter whose memory was misused. */
  readonly parameter: string | undefined;
  /** The work-item, in all three dimensions. None if the fault is a whole work-group's. */
  readonly globalId: readonly number[] | undefined;
  /** How many faults the whole launch had. */
  readonly count: number;
  /** In the checked mode, Oclgrind's own words. */
  readonly report: string;
}

/** A launch did what OpenCL leaves undefined. It tells of the first such fault. */
export class KernelCheckError extends Error implements KernelFault {
  override name = 'KernelCheckError';
  readonly code = 'CLHOST_CHECK';
  declare readonly kind: KernelFault['kind'];
  declare readonly file: string | undefined;
  declare readonly line: number | undefined;
  declare readonly source: string | undefined;
  declare readonly parameter: string | undefined;
  declare readonly globalId: readonly number[] | undefined;
  declare readonly count: number;
  declare readonly report: string;

  /** @internal */
  constructor(
    readonly kernel: string,
    message: string,
    fault: KernelFault,
  ) {
    super(`${kernel}: ${message}`);
    Object.assign(this, fault);
    Object.defineProperty(this, 'report', { enumerable: false });
  }
}
