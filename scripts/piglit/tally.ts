/** Sets clhost's outcomes beside the reference's, case by case. */
import type { Case } from './header.js';
import type { Run } from './isolate.js';
import type { Reference } from './reference.js';

const labels = {
  files: 'files',
  cases: 'cases',
  skipped: 'skipped by the reference',
  referenceFails: 'reference fails',
  referencePasses: 'reference passes',
  bothPass: 'of those, clhost passes',
  retyped: '  with arguments retyped or padded',
  waived: '  with a NaN or infinity waived',
  onlyClhostPasses: 'only clhost passes',
  shortfalls: 'shortfalls',
} as const;

type Count = keyof typeof labels;

export class Tally {
  readonly counts = Object.fromEntries(Object.keys(labels).map((key) => [key, 0])) as Record<
    Count,
    number
  >;

  /** Counts one file. Returns a line for each case that did not simply pass in both. */
  add(cases: readonly Case[], reference: Reference, run: Run): string[] {
    const { counts } = this;
    const notes: string[] = [];
    counts.files++;
    for (const [index, test] of cases.entries()) {
      counts.cases++;
      const { failure, refusal, waived } = run.outcomes[index] ?? {
        failure: run.abort ?? 'not run',
      };
      const verdict = reference.cases[index] ?? reference.overall;
      const note = (count: Count, text: string): void => {
        counts[count]++;
        notes.push(`${test.name}: ${text}`);
      };
      if (verdict === 'skip') counts.skipped++;
      else if (verdict !== 'pass') {
        counts.referenceFails++;
        if (failure) notes.push(`${test.name}: reference: ${verdict}; clhost: ${failure}`);
        else note('onlyClhostPasses', `reference: ${verdict}; clhost passes`);
      } else {
        counts.referencePasses++;
        if (failure) note('shortfalls', `SHORTFALL: ${failure}`);
        else counts.bothPass++;
        if (!failure && refusal) note('retyped', `retyped after ${refusal}`);
        if (!failure && waived) note('waived', `waived, as in the reference: ${waived}`);
      }
    }
    if (run.abort && reference.overall === 'pass' && run.outcomes.length === cases.length) {
      counts.shortfalls++;
      notes.push(`SHORTFALL after the last case: ${run.abort}`);
    }
    return notes;
  }

  /** A run that compared nothing shows nothing. */
  get succeeded(): boolean {
    return this.counts.shortfalls === 0 && this.counts.referencePasses > 0;
  }

  get table(): Record<string, { count: number }> {
    const rows = Object.entries(labels).map(
      ([key, label]) => [label, { count: this.counts[key as Count] }] as const,
    );
    return Object.fromEntries(rows);
  }
}
