/**
 * clhost's one reader of OpenCL C. Its three stages give plain data: tokens with their places, the
 * preprocessor's output with the headers read, and an outline of the functions in that output.
 *
 * It never guesses. Where a condition depends on a macro that only the driver knows, all branches
 * are kept, and what it cannot read at all is undefined, so that each caller can take the safe side.
 * It takes linear time, and gives up after `maxTokens`. Load it with `import()`.
 */
export { Code, type Type, type Types, type Variable } from './declarations.js';
export { describeKernels } from './description.js';
export { assertFunction, factsOfKernels } from './facts.js';
export { spellingHandles } from './handles.js';
export { edited, type Edit, type Edits } from './inline.js';
export { callersOf, closure, kernelNames } from './outline.js';
export type { FunctionOutline, Outline } from './outline.js';
export { readHeaders, readProgram, type Reading } from './reading.js';
export { isMarker, Source, spell, type Token } from './tokens.js';
