import { makeOutputBlocking } from '../../../ffi/internal.js';
import type { Instrumentation } from './instrumentation.js';

/**
 * Node makes a piped standard output non-blocking, and drivers then drop whatever `printf` output
 * does not fit in the pipe. So a kernel that may print makes it blocking, as a file or a terminal is.
 */
export const printfInstrumentation: Instrumentation = ({ facts }) => {
  if (!facts || facts.uses.includes('printf')) makeOutputBlocking();
  return undefined;
};
