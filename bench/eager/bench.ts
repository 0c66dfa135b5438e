/** What eager programming hides, and what saving and restoring a board's memory costs. */
import { execFileSync } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { attachBoard, createContext, type Device } from 'clhost';
import { withAllDrivers } from '../baselines/drivers.js';
import { withCaches } from '../caches.js';
import { launch, type Case } from '../cases.js';
import type { Contender, Round } from '../contender.js';
import { measure, type Series } from '../measure.js';
import { median, quantile, rounded, tabulate } from '../report.js';

const script = fileURLToPath(new URL('first-result.js', import.meta.url));
const numbers = [0, 1, 2, 3];
const proof: Case = { ...launch, title: 'eager programming', expected: () => numbers };
const sourceOf = (name: string): string =>
  `kernel void ${name}(global int *x) { x[get_global_id(0)] = get_global_id(0); }`;
const inMilliseconds = { unit: 'ms', scale: 1000 };
const MiB = 1024 * 1024;

/** In milliseconds. */
interface Timing {
  readonly hostWork: number;
  readonly programmingTime?: number;
}

function contender(name: string, round: () => Promise<Round>): Contender {
  return { name, round, close: () => Promise.resolve() };
}

async function compare(
  title: string,
  pair: Contender[],
  rounds: number,
): Promise<[Series, Series]> {
  const series = await measure(proof, pair, rounds);
  console.log(`\n${title}`);
  console.table(tabulate(series, inMilliseconds, () => ({})));
  return series as [Series, Series];
}

/** A process for each round, since a driver pays its first-use costs once in each. */
function firstResult(device: Device, binary: Uint8Array, timing: Timing): Contender[] {
  const env = { ...withAllDrivers(withCaches(process.env)), CLHOST_DEVICE: device.id };
  return [false, true].map((eagerProgramming) =>
    contender(eagerProgramming ? 'eager' : 'not eager', () => {
      const args = [script, JSON.stringify({ eagerProgramming, ...timing })];
      const output = execFileSync(process.execPath, args, { env, input: binary, encoding: 'utf8' });
      return Promise.resolve(JSON.parse(output) as Round);
    }),
  );
}

async function saveAndRestore(host: Device, rounds: number): Promise<[Series, Series]> {
  const bank = { start: 0, end: 1024 * MiB };
  const description = {
    name: 'instant',
    memories: [{ name: 'DDR', ...bank, banks: [bank] }],
    kernels: [],
  };
  // Programming it takes no time, so all the time that a change of image takes is clhost's.
  const board = await attachBoard({ description, program: () => Promise.resolve() }, { host });
  await using context = await createContext({ devices: [board], eagerProgramming: false });
  const kernels = await Promise.all(
    ['a', 'b'].map(async (name) => (await context.build(sourceOf(name))).kernel(name)),
  );
  const buffers = [64, 32, 16, 16].map((size) => context.allocate(Uint8Array, size * MiB));
  const values = context.allocate(Int32Array, numbers.length);
  let seconds = NaN;
  context.on(
    'programmed',
    ({ profile }) => (seconds = Number(profile.ended - profile.started) / 1e9),
  );
  const outcome = async (): Promise<Round> => ({ seconds, state: [...(await values.read())] });
  const reprogram = async (): Promise<Round> => {
    await kernels.reverse()[0]?.({ global: numbers.length }, values);
    return outcome();
  };
  await reprogram();

  const byHand = async (): Promise<Round> => {
    const start = performance.now();
    const copies = await Promise.all(
      buffers.map(async (buffer) => [buffer, await buffer.read()] as const),
    );
    await Promise.all(copies.map(([buffer, copy]) => buffer.write(copy)));
    seconds = (performance.now() - start) / 1000;
    return outcome();
  };
  const pair = [contender('read and write', byHand), contender('save and restore', reprogram)];
  return await compare('changing the image of a board with 128 MiB of buffers', pair, rounds);
}

export async function benchEager(device: Device, rounds: number): Promise<void> {
  await using context = await createContext({ devices: [device] });
  const [binary] = (await (await context.build(sourceOf('number'))).binaries()) as [Uint8Array];
  const few = Math.ceil(rounds / 4);

  const [off, on] = await compare(
    'loading a binary, 30 ms of waiting, and the first result',
    firstResult(device, binary, { hostWork: 30 }),
    few,
  );
  const slow = { programmingTime: 150, hostWork: 200 };
  const [boardOff, boardOn] = await compare(
    `the same on a simulated board: ${slow.programmingTime} ms to program, ${slow.hostWork} ms of blocking host work`,
    firstResult(device, binary, slow),
    few,
  );
  const [plain, saving] = await saveAndRestore(device, few);

  const extra = rounded((median(on) - median(off)) * 1000);
  const noise = rounded((quantile(off.samples, 0.75) - quantile(off.samples, 0.25)) * 1000);
  const hidden = rounded(((median(boardOff) - median(boardOn)) * 1000) / slow.programmingTime);
  const ratio = rounded(median(saving) / median(plain));
  console.table({
    'eager - not eager, ms': {
      measured: extra,
      target: `at most 0, within the 25–75% range (${noise})`,
      met: extra <= noise,
    },
    "share of the board's programming hidden": {
      measured: hidden,
      target: 'at least 0.9',
      met: hidden >= 0.9,
    },
    'save and restore / read and write': {
      measured: ratio,
      target: 'at most 1.2',
      met: ratio <= 1.2,
    },
  });
}
