import { fileURLToPath } from 'node:url';

/** The absolute form of a path that is relative to the root of the repository. */
export function inCheckout(path: string): string {
  return fileURLToPath(new URL(`../../${path}`, import.meta.url));
}
