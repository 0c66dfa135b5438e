import { constants } from 'node:fs';
import { systemLibrary } from './system-library.js';

const [F_GETFL, F_SETFL] = [3, 4];

/** Has native writes to standard output wait when its pipe is full, as they always do on Windows. */
export function makeOutputBlocking(): void {
  if (process.platform === 'win32') return;
  // Node opens the stream at its first use, and makes it non-blocking then. In a worker it has no `fd`.
  const { fd = 1 } = process.stdout as { fd?: number };
  const fcntl = systemLibrary(null).func('int fcntl(int, int, ...)');
  const flags = fcntl(fd, F_GETFL) as number;
  if (flags >= 0) fcntl(fd, F_SETFL, 'int', flags & ~constants.O_NONBLOCK);
}
