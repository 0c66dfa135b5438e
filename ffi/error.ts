import { statuses } from './generated/constants.js';

export type StatusName = keyof typeof statuses;

export interface OpenCLErrorOptions extends ErrorOptions {
  /** The C function that failed. */
  readonly call?: string;
}

function nameOf(status: number): string {
  const entry = Object.entries(statuses).find(([, value]) => value === status);
  return entry?.[0] ?? 'CL_UNKNOWN_ERROR';
}

/** A failure with an OpenCL status, from a driver or from clhost's own checks. */
export class OpenCLError extends Error {
  override name = 'OpenCLError';
  /** The status by name, such as `'CL_INVALID_VALUE'`. */
  readonly code: string;
  readonly status: number;
  /** The C function that failed, if one did. */
  readonly call: string | undefined;

  /** The status goes at the end of the first line of `message`. */
  constructor(status: number | StatusName, message: string, options: OpenCLErrorOptions = {}) {
    const number = typeof status === 'number' ? status : statuses[status];
    const code = nameOf(number);
    super(message.replace(/$/m, ` (${code}, ${number})`), options);
    this.code = code;
    this.status = number;
    this.call = options.call;
  }
}
