/** The seam between the runtime and a compiler. Requests and results are plain data. */
import type { Signature } from '../kernel/signature.js';

export type Define = readonly [name: string, value: string];

export interface CompileRequest {
  readonly source: string;
  /** Options other than defines and include paths, a word each. */
  readonly flags: readonly string[];
  readonly defines: readonly Define[];
  /** Absolute. */
  readonly includePaths: readonly string[];
}

export interface Compiled {
  readonly binary: Uint8Array;
  /** Calls the request's source `sourceName`, and counts its lines from its start. */
  readonly log: string;
  readonly signatures: readonly Signature[];
}

export interface CompileFailure {
  readonly status: number;
  readonly log: string;
}

export type CompileResult = Compiled | CompileFailure;

export interface Toolchain {
  compile(request: CompileRequest): Promise<CompileResult>;
}

export const sourceName = '<source>';
