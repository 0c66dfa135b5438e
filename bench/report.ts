/** The table for one case. */
import type { Series } from './measure.js';

function quantile(samples: readonly number[], share: number): number {
  const sorted = samples.toSorted((a, b) => a - b);
  const place = (sorted.length - 1) * share;
  const [below = NaN, above = below] = sorted.slice(Math.floor(place));
  return below + (above - below) * (place % 1);
}

/** The first series is clhost's. */
export function tabulate(series: readonly Series[]): Record<string, Record<string, number>> {
  const own = quantile(series[0]?.samples ?? [], 0.5);
  const rounded = (value: number): number => Number(value.toFixed(2));
  return Object.fromEntries(
    series.map(({ name, samples }) => [
      name,
      {
        'median µs': rounded(quantile(samples, 0.5)),
        min: rounded(quantile(samples, 0)),
        '25%': rounded(quantile(samples, 0.25)),
        '75%': rounded(quantile(samples, 0.75)),
        max: rounded(quantile(samples, 1)),
        'clhost / this': rounded(own / quantile(samples, 0.5)),
      },
    ]),
  );
}
