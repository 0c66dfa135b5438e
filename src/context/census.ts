import { openOwners } from '../runtime/lifetime/index.js';
import { NativeProgram } from '../build/toolchain/native.js';

/** What the open contexts of this thread hold. */
export interface LiveObjects {
  /** By kind. `context`, `queue`, `buffer` and `program` are always there. */
  readonly counts: Readonly<Record<string, number>>;
  /** The sum of the contexts' `liveBytes`. */
  readonly bytes: number;
}

/** Counts the objects that are not disposed, or that commands still use. It helps to find a leak. */
export function getLiveObjects(): LiveObjects {
  const counts: Record<string, number> = {
    context: openOwners.size,
    queue: 0,
    buffer: 0,
    program: 0,
  };
  let bytes = 0;
  for (const { resources, liveBytes } of openOwners) {
    bytes += liveBytes;
    for (const resource of resources) {
      // That is one device's part of a program, which is counted itself.
      if (resource instanceof NativeProgram) continue;
      // What clhost keeps for speed is bounded, and nobody's leak.
      if (resource.noun === 'cache') continue;
      counts[resource.noun] = (counts[resource.noun] ?? 0) + 1;
    }
  }
  return { counts, bytes };
}
