/** `npm run piglit:guards -- [pattern]`: piglit's programs must give the same bytes with guards as without. */
import { relative } from 'node:path';
import { createContext, type Guard } from 'clhost';
import { inCheckout } from '../setup/checkout.js';
import { runFile, type Ran } from './file.js';
import { programsIn, providePiglit } from './package.js';

async function outcomesOf(file: string, guard: Guard): Promise<Ran[]> {
  await using context = await createContext({ guard, libraryRoot: false });
  const outcomes = [];
  for await (const outcome of runFile(context, file)) outcomes.push(outcome);
  return outcomes;
}

/** These copy eight elements out of a buffer that has seven. */
const overrunning = /^vector load(_half)? (local|private) offset \w+3$/;

function verdictOn(plain: Ran | undefined, ran: Ran): keyof typeof counts {
  const { name, digest, guarded, failure } = ran;
  if (overrunning.test(name) && failure?.includes('reads in[7], but in has 7')) return 'stray';
  if (digest !== plain?.digest) return 'differ';
  if (!digest) return 'run in neither way';
  return guarded === true ? 'same' : 'not guarded';
}

const root = providePiglit(inCheckout('.cache/piglit'));
const counts = { same: 0, differ: 0, stray: 0, 'not guarded': 0, 'run in neither way': 0 };
for (const file of programsIn(root, true, new RegExp(process.argv[2] ?? ''))) {
  const plain = await outcomesOf(file, false);
  for (const [index, ran] of (await outcomesOf(file, true)).entries()) {
    const verdict = verdictOn(plain[index], ran);
    counts[verdict]++;
    if (verdict === 'same') continue;
    const why = verdict === 'not guarded' ? ran.guarded : (ran.failure ?? plain[index]?.failure);
    console.log(
      `${relative(root, file)}: ${ran.name}: ${verdict}: ${String(why).split('\n', 1).join()}`,
    );
  }
}
console.table(counts);
process.exitCode = counts.differ > 0 || counts.same === 0 ? 1 : 0;
