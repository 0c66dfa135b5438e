/**
 * OpenCL C, with no driver: its types and how the host lays them out, what a kernel takes, what a
 * compiler is asked and what it answers.
 *
 * `reader/` is the one place that reads source text, and `bounds/` finds the accesses that are sure
 * to overrun a buffer. A program from the library needs no reading, so the reader loads with `import()`.
 */
export type { Signature, Parameter, KernelFacts } from './signature.js';
export type { CompileRequest, CompileResult } from './toolchain.js';
