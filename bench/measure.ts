/** Runs a case in interleaved rounds, so that a machine's changing load hits all contenders alike. */
import { isDeepStrictEqual } from 'node:util';
import type { Case } from './cases.js';
import type { Contender } from './contender.js';

export interface Series {
  readonly name: string;
  /** Microseconds an operation, one figure a round. */
  readonly samples: number[];
}

export const warmUpRounds = 3;

export async function measure(
  benchmark: Case,
  contenders: readonly Contender[],
  rounds: number,
): Promise<Series[]> {
  const expected = benchmark.expected(benchmark.count);
  const entries = contenders.map((contender) => ({ contender, samples: [] as number[] }));
  for (let round = 0; round < warmUpRounds + rounds; round++) {
    const first = round % entries.length;
    for (const { contender, samples } of [...entries.slice(first), ...entries.slice(0, first)]) {
      const { seconds, state } = await contender.round(benchmark);
      if (!isDeepStrictEqual(state, expected)) {
        throw new Error(`${contender.name} gave a wrong result in "${benchmark.title}".`);
      }
      if (round >= warmUpRounds) samples.push((seconds * 1e6) / benchmark.count);
    }
  }
  return entries.map(({ contender, samples }) => ({ name: contender.name, samples }));
}
