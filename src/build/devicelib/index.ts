/**
 * Code that clhost adds to a program: `assert`, C's math and complex functions, and the libraries
 * that users register. A program that includes none of them is left exactly as it is.
 */
import { printfInstrumentation } from '../../runtime/kernel/printf.js';
import type { Instrumentation } from '../../runtime/kernel/instrumentation.js';
import { assertInstrumentation } from './assert-watch.js';

export { DeviceAssertionError } from './assertion-error.js';

export const instrumentations: readonly Instrumentation[] = [
  printfInstrumentation,
  assertInstrumentation,
];
