/** The device libraries that come with clhost. They are text in JavaScript, so that they need no files. */
import type { DeviceLibrary } from '../../language/toolchain.js';
import { assertFailureLibrary, assertLibrary } from './assert.js';
import { complexLibrary } from './complex.js';
import { mathLibrary } from './math.js';
import { precisions } from './precision.js';

export const builtInLibraries: readonly DeviceLibrary[] = [
  assertLibrary,
  assertFailureLibrary,
  ...precisions.map(mathLibrary),
  ...precisions.map(complexLibrary),
];
