/**
 * Jest, and Vitest's VM pools, run each test file in a realm of its own, and load clhost again for
 * it. What belongs to the whole thread is found outside that realm.
 */
import { runInThisContext } from 'node:vm';
import { whereabouts } from './installed.js';

const outside = runInThisContext('globalThis') as typeof globalThis & Record<symbol, unknown>;

/** Jest's `process` is a copy, which has fake ticks and never hears of an exit. */
export const realProcess = outside.process;

/** Gives what the first load of this file gave, so that a thousand loads need no more threads than one. */
export function fromFirstLoad<Value>(name: string, own: Value): Value {
  return (outside[Symbol.for(`clhost: ${name} of ${String(whereabouts[0])}`)] ??= own) as Value;
}
