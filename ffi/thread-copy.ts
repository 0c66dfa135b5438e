/**
 * `memcpy` on several threads, while the caller waits. No JavaScript of the calling thread runs
 * meanwhile, so an array cannot be detached or resized under the helpers.
 */
import { availableParallelism } from 'node:os';
import { isMainThread } from 'node:worker_threads';
import { now } from './clock.js';
import { fromFirstLoad } from './realm.js';
import { systemLibrary } from './system-library.js';
import { copyMemory } from './memory.js';
import { startThread, type ThreadMain } from './thread.js';

/** Threads take a copy piece by piece, so that a slow or absent one holds nobody up. */
const pieceSize = 256 * 1024;
/** A worker gets none: koffi aborts the process if a thread is terminated while loading it. */
const maxHelpers = isMainThread ? Math.min(8, availableParallelism()) - 1 : 0;

/** What the threads share. `job` changes only while no piece is left or being copied. */
interface Board {
  /** The pieces that nobody has taken. It may fall below zero. */
  readonly left: Int32Array;
  readonly copied: Int32Array;
  /** The target, the source and the size. */
  readonly job: BigUint64Array;
  readonly pieceSize: number;
}

/** These two run on the helpers as text too, so they use only their parameters and globals. */
function copyPiece({ left, copied, job, pieceSize }: Board, memcpy: typeof copyMemory): boolean {
  const ticket = Atomics.sub(left, 0, 1);
  if (ticket <= 0) return false;
  const size = Number(job[2]);
  const at = (Math.ceil(size / pieceSize) - ticket) * pieceSize;
  const offset = BigInt(at);
  memcpy((job[0] as bigint) + offset, (job[1] as bigint) + offset, Math.min(pieceSize, size - at));
  Atomics.add(copied, 0, 1);
  Atomics.notify(copied, 0);
  return true;
}

function waitForChange(cell: Int32Array, value: number): void {
  // Waking a thread takes about as long as copying a piece, so it looks for a while before it sleeps.
  for (let looks = 0; looks < 20_000; looks++) if (Atomics.load(cell, 0) !== value) return;
  Atomics.wait(cell, 0, value);
}

type Extras = [Board, bigint, typeof copyPiece, typeof waitForChange];

const help: ThreadMain<Extras> = (koffi, port, _busy, board, address, copyPiece, waitForChange) => {
  koffi.load(null);
  const prototype = koffi.proto('void', ['void *', 'void *', 'size_t']);
  const memcpy = koffi.decode(address, prototype) as typeof copyMemory;
  port.postMessage('ready');
  setImmediate(() => {
    for (;;) {
      const left = Atomics.load(board.left, 0);
      if (left > 0) copyPiece(board, memcpy);
      else waitForChange(board.left, left);
    }
  });
};

const shared = new SharedArrayBuffer(192);
/** Each on a cache line of its own. */
const board: Board = {
  left: new Int32Array(shared, 0, 1),
  copied: new Int32Array(shared, 64, 1),
  job: new BigUint64Array(shared, 128, 3),
  pieceSize,
};
let [helpers, wanted, starting] = [0, 0, false];

/** Starting a thread holds this one up for a moment, so they start one after another. */
function addHelpers(): void {
  if (starting || helpers >= wanted) return;
  starting = true;
  helpers++;
  const memcpy = systemLibrary('ucrtbase.dll').symbol('memcpy') as bigint;
  startThread(help, board, memcpy, copyPiece, waitForChange)
    .on('message', () => {
      starting = false;
      addHelpers();
    })
    // Without more helpers, copies are only slower.
    .on('error', () => undefined)
    .unref();
}

function copyWithHelpers(
  target: bigint,
  source: bigint,
  size: number,
  deadline = Infinity,
): number {
  const { left, copied, job } = board;
  const pieces = Math.ceil(size / pieceSize);
  wanted = Math.min(maxHelpers, Math.max(wanted, Math.floor(pieces / 2) - 1));
  addHelpers();
  job.set([target, source, BigInt(size)]);
  Atomics.store(copied, 0, 0);
  Atomics.store(left, 0, pieces);
  Atomics.notify(left, 0, pieces - 1);
  while (copyPiece(board, copyMemory) && now() < deadline);
  const taken = pieces - Math.max(0, Atomics.exchange(left, 0, 0));
  for (let done; (done = Atomics.load(copied, 0)) < taken;) waitForChange(copied, done);
  return Math.min(size, taken * pieceSize);
}

/** Copies from the start until it is done or `deadline` has passed, and returns how many bytes that was. */
export const copyInParallel = fromFirstLoad('the helpers', copyWithHelpers);
