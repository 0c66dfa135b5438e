import type { Failure } from './failure.js';

/** Bytes of an allocation, `end` excluded. */
export interface Span {
  readonly start: number;
  readonly end: number;
}

/** A span, or only some rows of it. */
export interface Area extends Span {
  /** Ascending and disjoint. It is called only when there is a failure. */
  readonly rows?: () => Iterable<Span>;
}

interface Spoiled extends Span {
  readonly failure: Failure;
}

const rowsOf = (area: Area): Iterable<Span> => area.rows?.() ?? [area];

/** Which bytes of one allocation are spoiled, and by which failure. */
export class SpoiledBytes {
  /** Ascending, disjoint, and none of them empty. */
  #spans: Spoiled[] = [];

  get isEmpty(): boolean {
    return this.#spans.length === 0;
  }

  /** The failure of the first spoiled byte of `area`. */
  failureIn(area: Area): Failure | undefined {
    if (!this.#firstIn(area)) return undefined;
    for (const row of rowsOf(area)) {
      const spoiled = this.#firstIn(row);
      if (spoiled) return spoiled.failure;
    }
    return undefined;
  }

  /** Gives the bytes of `area` to `failure`, or without one, makes them good. */
  set(area: Area, failure: Failure | undefined): void {
    const spans = this.#spans;
    const first = this.#indexAfter(area.start);
    const replacement: Spoiled[] = [];
    let next = first;
    /** All bytes before this one are dealt with. */
    let done = 0;
    const keepUpTo = (limit: number): void => {
      for (let span; (span = spans[next]) && span.start < limit; next++) {
        const [start, end] = [Math.max(span.start, done), Math.min(span.end, limit)];
        if (start < end) replacement.push({ start, end, failure: span.failure });
        if (span.end > limit) break;
      }
    };
    for (const { start, end } of rowsOf(area)) {
      if (start === end) continue;
      keepUpTo(start);
      if (failure) replacement.push({ start, end, failure });
      done = end;
    }
    keepUpTo(done);
    const cut = spans[next];
    if (cut && cut.start < done) keepUpTo(cut.end);
    // A call takes only so many arguments.
    if (replacement.length < 1000) spans.splice(first, next - first, ...replacement);
    else this.#spans = spans.slice(0, first).concat(replacement, spans.slice(next));
  }

  #firstIn({ start, end }: Span): Spoiled | undefined {
    const span = this.#spans[this.#indexAfter(start)];
    return span && start < end && span.start < end ? span : undefined;
  }

  /** The index of the first span that ends after `position`. */
  #indexAfter(position: number): number {
    let [low, high] = [0, this.#spans.length];
    while (low < high) {
      const middle = (low + high) >>> 1;
      if ((this.#spans[middle] as Spoiled).end > position) high = middle;
      else low = middle + 1;
    }
    return low;
  }
}
