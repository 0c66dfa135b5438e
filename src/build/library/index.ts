/**
 * The program library: binaries on disk, by a key over all that decides them. Nothing comes out that
 * is stale or damaged, a killed writer leaves a miss, and a library that cannot be written to costs
 * only the caching. docs/formats.md describes an entry.
 */
export type { Built } from './entry.js';
export * from './library.js';
export * from './recipe.js';
export * from './root.js';
