/**
 * File formats: bytes go in and plain data comes out, with no driver involved. Damaged input gives an
 * error that names the cause, in time and memory that are linear in its size. Other folders import
 * each format's own file, so that a program loads only those that it meets.
 */
export { inspectBinary } from './inspect.js';
export { parseBoardDescription } from './intel/index.js';
