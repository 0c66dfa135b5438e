/** Runs a case in interleaved rounds, so that a machine's changing load hits all contenders alike. */
import { randomInt } from 'node:crypto';
import { isDeepStrictEqual } from 'node:util';
import type { Trial } from './cases.js';
import type { Contender } from './contender.js';

export interface Series {
  readonly name: string;
  /** Seconds, one figure a round. */
  readonly samples: number[];
}

export const warmUpRounds = 3;

/** In a fixed order, one contender would always inherit the state that a certain other leaves. */
function shuffled<Item>(items: readonly Item[]): Item[] {
  const rest = [...items];
  return items.flatMap(() => rest.splice(randomInt(rest.length), 1));
}

export async function measure<Asked extends Trial>(
  benchmark: Asked,
  contenders: readonly Contender<Asked>[],
  rounds: number,
  warmUps = warmUpRounds,
): Promise<Series[]> {
  const expected = benchmark.expected(benchmark.count);
  const entries = contenders.map((contender) => ({ contender, samples: [] as number[] }));
  for (let round = -warmUps; round < rounds; round++) {
    for (const { contender, samples } of shuffled(entries)) {
      if (round % (contender.every ?? 1) !== 0) continue;
      const { seconds, state } = await contender.round(benchmark);
      if (!isDeepStrictEqual(state, expected)) {
        throw new Error(`${contender.name} gave a wrong result in "${benchmark.title}".`);
      }
      if (round >= 0) samples.push(seconds);
    }
  }
  return entries.map(({ contender, samples }) => ({ name: contender.name, samples }));
}
