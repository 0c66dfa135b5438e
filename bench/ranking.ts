/** The ranking that ends a run: every row that has a peer, the worst first. */
import { rounded } from './report.js';

/** A row above this ratio needs a fix, or a profile that says why there is none. */
const tolerated = 1.1;

const rows: { readonly title: string; readonly peer: string; readonly ratio: number }[] = [];

/** Enters clhost's time, beside the least of its peers' times by name. Any one unit will do. */
export function rank(title: string, own: number, peers: Readonly<Record<string, number>>): void {
  const [best] = Object.entries(peers).sort((a, b) => a[1] - b[1]);
  if (best) rows.push({ title, peer: best[0], ratio: own / best[1] });
}

export function printRanking(): void {
  if (rows.length === 0) return;
  const over = rows.filter(({ ratio }) => rounded(ratio) > tolerated).length;
  const width = Math.max(...rows.map(({ title }) => title.length));
  console.log(
    `\nRanking by clhost's time over its peer's. Above ${tolerated}: ${over} of ${rows.length}`,
  );
  for (const { title, peer, ratio } of rows.toSorted((a, b) => b.ratio - a.ratio)) {
    console.log(`${ratio.toFixed(2).padStart(7)}  ${title.padEnd(width)}  ${peer}`);
  }
}
