/**
 * Launches. A call checks its range and every argument before anything reaches the driver, and keeps no
 * value that the caller could still change. Without `local`, the range runs in good work-groups at any
 * size, as one command. A launch that repeats the last one redoes none of this work.
 */
export type { Argument } from './argument.js';
export { checking, loadChecker } from './checking.js';
export type { Sources } from './fault.js';
export type { Attachment, LaunchHook } from './hook.js';
export { recordHook } from './record-hook.js';
export { DeviceKernel, type KernelHome, type LaunchHooks } from './launch.js';
export type { TwinCode } from './twin.js';
export { inOrder } from './named.js';
export { rangeOptions, type CoveringRange, type Range } from './range.js';
