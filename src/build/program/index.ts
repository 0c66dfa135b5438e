/**
 * Programs: one pipeline from source or a binary to kernels (pipeline.ts). The compile mode, the
 * toolchain and the `Programmer` are given to it, so it knows of no vendor and no board.
 */
export * from './assemble.js';
export * from './device-kernels.js';
export * from './load.js';
export * from './options.js';
export type * from './owner.js';
export * from './pipeline.js';
export * from './program.js';
export * from './programmer.js';
export { Once } from './sharing.js';
