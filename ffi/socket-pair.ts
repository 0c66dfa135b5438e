import { koffi } from './koffi.js';
import { systemLibrary } from './system-library.js';

const AF_UNIX = 1;
const SOCK_STREAM = 1;
const SOCK_CLOEXEC = 0o2000000;

/** Two connected descriptors, on Linux. Unlike those of Node's own pipes, a read on them blocks. */
export function socketPair(): [number, number] {
  const pair = new Int32Array(2);
  const socketpair = systemLibrary(null).func('int socketpair(int, int, int, void *)');
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair) !== 0) {
    throw new Error(`Could not open a pair of sockets (errno ${koffi.errno()}).`);
  }
  return [...pair] as [number, number];
}
