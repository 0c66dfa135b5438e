/**
 * Toolchains: a request goes in and a result comes out, both plain data. There are two kinds, the
 * driver's compiler and a shell command, and callers tell them apart only by what they can do.
 */
export * from './files.js';
export * from './native.js';
export * from './toolchain.js';
