/** What it costs to ask a bundle for a kernel that is built, among few kernels and among many. */
import { createBundle, createContext, registerBundle, type Context, type Device } from 'clhost';
import { warmUpRounds, type Series } from '../measure.js';
import { median, rounded, tabulate } from '../report.js';

export const bundleTitle = 'bundle look-up';

const kernelCounts = [10, 10_000] as const;
const requests = 50_000;

interface Subject extends Series {
  readonly ask: () => Promise<unknown>;
}

/** Each kernel is an image of its own, and the last is the one that is asked for. */
async function subjectOf(context: Context, count: number): Promise<Subject> {
  const images = Array.from({ length: count }, (_, n) => ({
    code: `kernel void k${n}(global int *out) { *out = ${n}; }`,
  }));
  const bytes = await createBundle(images);
  const start = performance.now();
  const bundle = await registerBundle(bytes);
  const among = count.toLocaleString('en');
  console.log(`Registering ${among} images took ${rounded(performance.now() - start)} ms.`);
  const name = `k${count - 1}`;
  const out = context.allocate(Int32Array, 1);
  (await bundle.kernel(context, name))({ global: 1 }, out);
  if ((await out.read())[0] !== count - 1) throw new Error(`${name} gave a wrong result.`);
  return { name: `among ${among}`, samples: [], ask: () => bundle.kernel(context, name) };
}

export async function benchBundle(device: Device, rounds: number): Promise<void> {
  console.log(`\n${bundleTitle} (await bundle.kernel(context, name), once it is built)`);
  await using context = await createContext({ devices: [device], libraryRoot: false });
  const subjects: Subject[] = [];
  for (const count of kernelCounts) subjects.push(await subjectOf(context, count));
  for (let round = -warmUpRounds; round < rounds; round++) {
    for (const { ask, samples } of round % 2 ? subjects : subjects.toReversed()) {
      const start = performance.now();
      for (let request = 0; request < requests; request++) await ask();
      if (round >= 0) samples.push((performance.now() - start) / 1000 / requests);
    }
  }
  const baseline = median(subjects[0] as Subject);
  console.table(
    tabulate(subjects, { unit: 'ns', scale: 1e9 }, (row) => ({
      'ratio to the first': rounded(median(row) / baseline),
    })),
  );
}
