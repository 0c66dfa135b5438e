/**
 * Bounds both ways, found when a kernel is built and checked at each launch.
 *
 * - Sure to stay inside: `prover.ts` makes a proof, and `launch.ts` evaluates it. Such a launch needs no guard,
 *   and any other needs one only for the claims that it leaves in doubt.
 * - Sure to overrun: `accesses.ts` finds the accesses, and `overruns.ts` looks for a work-item that strays.
 *
 * What neither can tell is left to the guard.
 */
export type { Proof } from './ranges.js';
export type { Access } from './terms.js';
