/** The line that a terminal shows during a search. */
import type { Progress } from './options.js';
import { nameOf } from './space.js';

export function showProgress({ tried, total, best }: Progress): void {
  const leader = best
    ? `, best ${String(best.milliseconds?.toPrecision(3))} ms with ${nameOf(best)}`
    : '';
  showLine(`Tuning: ${tried} of ${total}${leader}`);
}

/** Replaces the line that was shown before. */
export function showLine(text: string): void {
  const { stderr } = process;
  if (stderr.isTTY) stderr.write(`\r${text.slice(0, stderr.columns - 1)}\x1b[K`);
}
