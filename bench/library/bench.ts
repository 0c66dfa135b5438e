/** What a library hit costs: beside a cold build, beside C, and in a library that has grown large. */
import { mkdtemp, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { openLibrary, type Device } from 'clhost';
import { startC } from '../baselines/c.js';
import { launch, type Case } from '../cases.js';
import type { Contender } from '../contender.js';
import { measure, type Series } from '../measure.js';
import { rank } from '../ranking.js';
import { ifPresent, median, tabulate } from '../report.js';
import { builder, contextWithLibrary } from './builder.js';
import { fillLibrary } from './fill.js';
import { buildOptions, subjects, writeUniqueSource, type Subject } from './source.js';
import { judge } from './targets.js';

export const libraryTitle = 'program library';

const entryCounts = [10, 10_000] as const;
/** Every program that was built or loaded must then get these launches right. */
const proof: Case = { ...launch, title: libraryTitle, count: 3 };

/** Builds `source` into the library, and gives the number of its kernels. */
async function storeProgram(device: Device, root: string, source: string): Promise<number> {
  await using context = await contextWithLibrary(device, root);
  return Object.keys((await context.buildFile(source, buildOptions)).kernels).length;
}

async function benchSubject(
  device: Device,
  subject: Subject,
  scratch: string,
  rounds: number,
): Promise<void> {
  const firstRoot = join(scratch, 'first');
  // A driver may shut down with its last context, and a round would pay for starting it again.
  const keepAlive = await contextWithLibrary(device, firstRoot);
  const source = await writeUniqueSource(scratch, subject);
  const kernelCount = await storeProgram(device, firstRoot, source);
  const [entry] = await (await openLibrary(firstRoot)).list();
  if (!entry) throw new Error(`The build left no entry in ${firstRoot}.`);
  const binary = join(entry.folder, 'kernels.bin');
  const { size } = await stat(binary);
  console.log(`\n${libraryTitle} (from a file to its kernels, with the drivers' caches off)`);
  console.log(`${subject.description}: a binary of ${size} bytes; kernels: ${kernelCount}`);

  const compiling = builder(device, {
    name: 'cold build',
    libraryRoot: join(scratch, 'cold'),
    origin: 'compiler',
    source: () => writeUniqueSource(scratch, subject),
  });
  const contenders: Contender<Case>[] = [{ ...compiling, every: 3 }];
  for (const count of entryCounts) {
    const libraryRoot = join(scratch, `library-${count}`);
    fillLibrary(libraryRoot, entry, count);
    const name = `hit among ${count.toLocaleString('en')}`;
    contenders.push(
      builder(device, { name, libraryRoot, origin: 'library', source: () => source }),
    );
  }
  try {
    contenders.push(...ifPresent(await startC('load', device, binary)));
    const series = await measure(proof, contenders, rounds);
    const [cold, hit, crowded, inC] = series as [Series, Series, Series, Series?];
    console.table(
      tabulate(series, { unit: 'ms', scale: 1000 }, ({ samples }) => ({ rounds: samples.length })),
    );
    console.table(judge(device, { cold, hit, crowded, inC }));
    if (inC) rank(`${libraryTitle}: ${subject.description}`, median(hit), { C: median(inC) });
  } finally {
    await Promise.all(contenders.map((contender) => contender.close()));
    await keepAlive.close();
  }
}

export async function benchLibrary(device: Device, scratch: string, rounds: number): Promise<void> {
  for (const subject of subjects)
    await benchSubject(device, subject, await mkdtemp(join(scratch, 'library-')), rounds);
}
