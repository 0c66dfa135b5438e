/**
 * Overruns that are certain before a kernel runs. `accesses.ts` finds a kernel's accesses when it is
 * built, and `overruns.ts` checks a launch against them. It refuses a launch only if it has found a
 * work-item that is sure to go outside an argument. What it does not understand, it lets pass.
 */
export type { Access } from './terms.js';
