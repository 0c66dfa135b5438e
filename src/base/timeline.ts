/** Spans on named tracks, as events of Chrome's trace event format. */
import { basename } from 'node:path';
import { threadId } from 'node:worker_threads';
import { clock } from '../../ffi/internal.js';
import { TraceFile } from './trace-file.js';

export type Details = Readonly<
  Record<string, string | number | boolean | readonly number[] | undefined>
>;

export interface Span {
  readonly category: string;
  readonly name: string;
  /** By the clock of `now`. */
  readonly start: bigint;
  readonly end: bigint;
  readonly details: Details;
}

export type Track = (span: Span) => void;

/** Nanoseconds, on a clock that all threads and processes of a machine share. */
export const now = clock.nanoseconds;

export const microseconds = (nanoseconds: bigint): number => Number(nanoseconds) / 1000;

/** Each thread numbers its rows within a range of this size. Viewers take 32 bits. */
const rowsPerThread = 100_000;

export class Timeline {
  readonly #file: TraceFile;
  #rows = 0;

  constructor(path: string) {
    this.#file = new TraceFile(path);
  }

  /** The format forbids spans of one row to overlap, so a track has as many rows as it needs. */
  track(title: string): Track {
    const rows: { readonly tid: number; end: bigint }[] = [];
    return ({ category, name, start, end, details }) => {
      let row = rows.find((row) => row.end <= start);
      if (!row) rows.push((row = { tid: this.#addRow(title), end }));
      row.end = end;
      const times = { ts: microseconds(start), dur: microseconds(end - start) };
      this.#add({ ph: 'X', cat: category, name, tid: row.tid, ...times, args: details });
    };
  }

  #addRow(title: string): number {
    const tid = (threadId * rowsPerThread + ++this.#rows) % 2 ** 31;
    const label = (kind: string, name: string): void =>
      this.#add({ ph: 'M', name: kind, tid, ts: 0, args: { name } });
    if (this.#rows === 1 && threadId === 0) {
      label('process_name', basename(process.argv[1] ?? process.execPath));
    }
    label('thread_name', threadId === 0 ? title : `Worker ${threadId}: ${title}`);
    return tid;
  }

  #add(event: object): void {
    this.#file.add(JSON.stringify({ ...event, pid: process.pid }));
  }
}
