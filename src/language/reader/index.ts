/**
 * clhost's one reader of OpenCL C. Its stages give plain data: tokens with their places, the
 * preprocessor's output with the headers read, and the typed tree of that output.
 *
 * A condition that depends on a macro of the driver's is put to an oracle. Without one, all branches
 * are kept. What it cannot read at all is undefined, so that each caller can take the safe side.
 * It takes linear time, and gives up after `maxTokens`. Load it with `import()`.
 */
export { kernelNames } from './outline.js';
export type { Oracle } from './preprocessor.js';
export { readHeaders, readProgram, type Reading } from './reading.js';
export { Source, type Token } from './tokens.js';
