/** Whether memory stays flat over a million launches, and over 100,000 buffers that are forgotten. */
import { spawnSync } from 'node:child_process';
import { isDeepStrictEqual } from 'node:util';
import { createContext, type Device } from 'clhost';
import { factor, mixedIn, width, type Fixture } from './cases.js';
import { kernelsPath } from './contender.js';
import { rounded } from './report.js';
import { createFixture } from './runtime.js';

const parts = 10;
const MiB = 1024 ** 2;

/** What the driver itself says is in use, where NVIDIA's tool is installed. */
function driverMiB(): number {
  const query = ['--query-gpu=memory.used', '--format=csv,noheader,nounits'];
  return parseInt(spawnSync('nvidia-smi', query, { encoding: 'utf8' }).stdout);
}

async function soak(
  title: string,
  { context, state }: Fixture,
  count: number,
  step: (step: number) => void,
): Promise<void> {
  await state.fill(0);
  const peaks: Record<string, number>[] = [];
  for (let done = 0; done < count;) {
    let [resident, heap, buffers] = [0, 0, 0];
    for (const end = done + count / parts; done < end;) {
      step(++done);
      if (done % 100 !== 0) continue;
      await context.queue.ready;
      const { rss, heapUsed } = process.memoryUsage();
      resident = Math.max(resident, rss / MiB);
      heap = Math.max(heap, heapUsed / MiB);
      buffers = Math.max(buffers, context.liveBytes / MiB);
    }
    const driver = driverMiB();
    peaks.push({ resident, heap, buffers, ...(driver >= 0 && { driver }) });
  }
  if (!isDeepStrictEqual([...(await state.read())], mixedIn(count))) {
    throw new Error(`The soak of ${title} gave a wrong result.`);
  }
  const most = (name: string, from: number, to: number): number =>
    Math.max(...peaks.slice(from, to).map((peak) => peak[name] ?? 0));
  const rows = Object.keys(peaks[0] ?? {}).map((name) => {
    const [early, late] = [most(name, 0, parts / 2), most(name, parts / 2, parts)];
    const halves = { 'first half': rounded(early), 'second half': rounded(late) };
    return [name, { ...halves, ratio: rounded(late / early), flat: late <= 1.1 * early }];
  });
  console.log(`\nsoak: ${count.toLocaleString('en')} ${title} (peak MiB)`);
  console.table(Object.fromEntries(rows));
}

export async function benchSoak(device: Device): Promise<void> {
  await using context = await createContext({ devices: [device], libraryRoot: false });
  const fixture = await createFixture(context, await context.buildFile(kernelsPath));
  const { mixIn, state, weights } = fixture;
  await soak('launches', fixture, 1_000_000, (step) => {
    mixIn({ global: width }, state, weights, step, factor);
  });
  const forget = (length: number, step: number): void => {
    const forgotten = context.allocate(Uint32Array, length);
    weights.copyTo(forgotten);
    mixIn({ global: width }, state, forgotten, step, factor);
  };
  await soak('buffers of 256 KiB, used and forgotten', fixture, 100_000, (step) => {
    forget(64 * 1024, step);
  });
  // The pool can serve none of these.
  await soak('buffers of different sizes, used and forgotten', fixture, 100_000, (step) => {
    forget(width + ((step * 7919) % 100_003), step);
  });
}
