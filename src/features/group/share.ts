/**
 * Deals out a range to workers that ask for more when they are done. Pieces start small, grow with
 * a worker's measured share of the speed, and shrink towards the end, so that all finish together.
 */
import { clock } from '../../../ffi/internal.js';

/** A part of a range. */
export interface Piece {
  readonly offset: number;
  readonly length: number;
}

export interface Range {
  readonly length: number;
  /** Each piece starts at a multiple of this, and only the last is not as long as one. */
  readonly multipleOf: number;
  readonly maxLength: number;
  readonly signal: AbortSignal | undefined;
}

export interface Work<Worker, Result> {
  readonly run: (piece: Piece, worker: Worker) => Promise<Result>;
  /** Returns to have the others take over the worker's part, or throws to end it all, as it must for the last. */
  readonly onError: (error: unknown, worker: Worker) => void;
}

interface Pace {
  /** The piece that it runs. */
  running: number;
  last: number;
  /** Over all pieces but the first, for which a driver may still have been compiling. */
  length: number;
  time: number;
}

/** The first piece is this part of an even share, so a very slow worker holds up little. */
const probeShare = 1 / 256;
const growth = 4;

const speedOf = ({ length, time }: Pace): number => (length > 0 ? length / time : 0);
const sum = (values: readonly number[]): number => values.reduce((a, b) => a + b, 0);

/** The results in the order of their pieces. Whatever happens, it ends after its running pieces. */
export async function share<Worker, Result>(
  workers: readonly Worker[],
  range: Range,
  work: Work<Worker, Result>,
): Promise<Result[]> {
  const { multipleOf, maxLength, signal } = range;
  const paces = new Map(workers.map((w) => [w, { running: 0, last: 0, length: 0, time: 0 }]));
  const open: Piece[] = range.length > 0 ? [{ offset: 0, length: range.length }] : [];
  const results: [offset: number, result: Result][] = [];
  let running = 0;
  const errors: unknown[] = [];
  // Each piece has a cost, so a lone worker takes all at once, unless it may be told to stop.
  const isLone = workers.length === 1 && !signal;
  const probe = isLone ? range.length : (range.length / workers.length) * probeShare;

  /** Zero if faster workers would be done with everything before this one is with its least. */
  function lengthFor(pace: Pace): number {
    const all = [...paces.values()];
    const left = sum(open.map(({ length }) => length));
    const speed = speedOf(pace);
    // Half of its share leaves room to correct a wrong measure.
    const fair = speed && (left * speed) / sum(all.map(speedOf)) / 2;
    const wanted = Math.min(Math.max(Math.min(fair, growth * pace.last), probe), maxLength, left);
    const length = Math.max(Math.floor(wanted / multipleOf), 1) * multipleOf;
    const faster = all.filter((other) => speed > 0 && speedOf(other) > speed);
    const theirs = (left + sum(faster.map((other) => other.running))) / sum(faster.map(speedOf));
    return faster.length > 0 && theirs < Math.min(length, left) / speed ? 0 : length;
  }

  function take(most: number): Piece {
    const { offset, length } = open.pop() as Piece;
    if (length > most) open.push({ offset: offset + most, length: length - most });
    return { offset, length: Math.min(length, most) };
  }

  async function run(worker: Worker, pace: Pace, piece: Piece): Promise<void> {
    const start = clock.now();
    pace.running = piece.length;
    try {
      results.push([piece.offset, await work.run({ ...piece }, worker)]);
    } catch (error) {
      paces.delete(worker);
      open.push(piece);
      work.onError(error, worker);
    }
    if (pace.last > 0) {
      pace.length += piece.length;
      pace.time += Math.max(clock.now() - start, 0.001);
    }
    pace.last = piece.length;
    pace.running = 0;
  }

  await new Promise<void>((resolve) => {
    function deal(): void {
      for (const [worker, pace] of paces) {
        if (open.length === 0 || errors.length > 0 || signal?.aborted) break;
        const length = pace.running ? 0 : lengthFor(pace);
        if (length === 0) continue;
        running++;
        void run(worker, pace, take(length))
          .catch((error: unknown) => errors.push(error))
          .then(() => {
            running--;
            deal();
          });
      }
      if (running === 0) resolve();
    }
    deal();
  });
  if (errors.length > 0) throw errors[0];
  signal?.throwIfAborted();
  return results.sort(([a], [b]) => a - b).map(([, result]) => result);
}
