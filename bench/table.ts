/** A section's table: a row for each case, with clhost's series first. Its rows also enter the ranking. */
import type { Series } from './measure.js';
import { rank } from './ranking.js';
import { median, rounded } from './report.js';

const scales = { µs: 1e6, ms: 1e3 };

export class Table {
  readonly #rows: Record<string, Record<string, number>> = {};

  constructor(private readonly unit: keyof typeof scales) {}

  /** A sample is the time of `count` operations. */
  add(title: string, series: readonly Series[], count = 1): void {
    const timeOf = (each: Series): number => (median(each) * scales[this.unit]) / count;
    const [own, ...peers] = series as [Series, ...Series[]];
    const row: Record<string, number> = { clhost: rounded(timeOf(own)) };
    for (const peer of peers) {
      row[peer.name] = rounded(timeOf(peer));
      row[`clhost / ${peer.name}`] = rounded(timeOf(own) / timeOf(peer));
    }
    this.#rows[title] = row;
    rank(title, timeOf(own), Object.fromEntries(peers.map((peer) => [peer.name, timeOf(peer)])));
  }

  print(heading: string): void {
    console.log(`\n${heading}: the median ${this.unit} of each`);
    console.table(this.#rows);
  }
}
