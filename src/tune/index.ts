/**
 * `clhost/tune`: finds the fastest defines and work-group size for a kernel on a device. It promises
 * that the winner gave the right result, that the caller's buffers hold afterwards what they held
 * before, and that a winner which the program library has kept is never timed again.
 */
export type { Output, Reference } from './compare.js';
export type { Candidate, Choices, DefinesOf, DefineValue } from './space.js';
export { findTuned, tune } from './tune.js';
export type { Progress, Setup, Trial, Tuned, TuneOptions } from './options.js';
