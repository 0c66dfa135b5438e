import { dirname, join } from 'node:path';
import { findInstalled } from '../ffi/internal.js';

/** A file of `dist/`. It is found through the package, since a bundler may have moved this module. */
export function packageFile(path: string): string {
  const manifest = findInstalled('clhost/package.json');
  if (!manifest) throw new Error("Cannot find the package 'clhost'.");
  return join(dirname(manifest), 'dist', path);
}
