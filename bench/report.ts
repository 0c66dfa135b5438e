/** What the benchmarks print in the same way. */
import type { Contender, Missing } from './contender.js';
import type { Series } from './measure.js';

export function quantile(samples: readonly number[], share: number): number {
  const sorted = samples.toSorted((a, b) => a - b);
  const place = (sorted.length - 1) * share;
  const [below = NaN, above = below] = sorted.slice(Math.floor(place));
  return below + (above - below) * (place % 1);
}

export function median({ samples }: Series): number {
  return quantile(samples, 0.5);
}

export function rounded(value: number): number {
  return Number(value.toFixed(2));
}

/** A row for each series: its median and spread in `unit`, which is seconds times `scale`, then `more`. */
export function tabulate(
  series: readonly Series[],
  { unit, scale }: { readonly unit: string; readonly scale: number },
  more: (row: Series) => Record<string, number>,
): Record<string, Record<string, number>> {
  const shares = { [`median ${unit}`]: 0.5, min: 0, '25%': 0.25, '75%': 0.75, max: 1 };
  const spread = ({ samples }: Series): Record<string, number> =>
    Object.fromEntries(
      Object.entries(shares).map(([column, share]) => [
        column,
        rounded(quantile(samples, share) * scale),
      ]),
    );
  return Object.fromEntries(series.map((row) => [row.name, { ...spread(row), ...more(row) }]));
}

/** The baseline, if it runs here. If not, this says why and gives none. */
export function ifPresent(baseline: Contender | Missing): Contender[] {
  if ('round' in baseline) return [baseline];
  const { name, reason, install } = baseline;
  console.log(`\n${name} is not measured: ${reason}\nTo install it: ${install}`);
  return [];
}

/** A part that fails is reported, and fails the run, but the other parts go on. */
export async function attempt(title: string, part: () => Promise<void> | void): Promise<void> {
  try {
    await part();
  } catch (error) {
    console.error(`\n"${title}" failed:`, error);
    process.exitCode = 1;
  }
}
