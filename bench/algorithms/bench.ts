/**
 * Sweeps `clhost/algorithms` over functions, types, sizes, axes and distributions, beside PyTorch and CuPy
 * on an NVIDIA GPU and NumPy elsewhere. Each run draws new ones. `SEED` repeats a run, `CASES` is a regular
 * expression for the names to run, `SIZES` lists the sizes, and `DRAWS` says how often each is drawn at each.
 */
import { execFileSync } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { createHash, randomInt } from 'node:crypto';
import { createContext, type Context, type Device, type DeviceBuffer, type Queue } from 'clhost';
import { rank } from '../ranking.js';
import { quantile, rounded } from '../report.js';
import { cases, jobs, type Case } from './cases.js';
import { createData, distributions, type Data, type Input } from './data.js';
import { startPeers, type Peer, type Request, type Timing } from './peers.js';

interface Trial extends Omit<Request, 'count'> {
  readonly size: number;
}

const firstCalls = fileURLToPath(new URL('first-calls.js', import.meta.url));
const everything: Record<string, Case> = { ...cases, ...jobs };

/** Within a quarter of `size`, and as a matrix, with rows of 8 to 16,000 elements. */
function draw(name: string, size: number, key: string): Trial {
  const { types, axes, isSensitive } = everything[name] as Case;
  const bytes = createHash('sha256').update(`${key} ${name} ${size}`).digest();
  const share = (turn: number): number => bytes.readUInt32LE(4 * turn) / 2 ** 32;
  const pick = <Item>(items: readonly Item[], turn: number): Item =>
    items[Math.floor(share(turn) * items.length)] as Item;
  const length = size * (1 + share(0) / 4);
  const columns = axes ? Math.round(8 * Math.min(2000, length / 64) ** share(1)) : 1;
  const distribution = isSensitive ? pick(Object.keys(distributions), 2) : 'uniform';
  const input = {
    type: pick(types, 3),
    shape: [Math.round(length / columns), columns],
    distribution,
  };
  return { name, size, axis: pick(axes ?? [0], 4), input: input as unknown as Input };
}

function free(result: unknown): void {
  if (Array.isArray(result)) result.forEach(free);
  else if (typeof result === 'object') (result as DeviceBuffer).dispose();
}

export async function time(
  data: Data,
  { name, axis, count }: Omit<Request, 'input'>,
): Promise<Timing> {
  const chosen = everything[name] as Case;
  let result: unknown;
  await data.x.context.finish();
  const start = performance.now();
  for (let turn = 0; turn < count; turn++) {
    free(result);
    result = chosen.run(data, axis);
    if (result instanceof Promise) result = await result;
  }
  await data.x.context.queue.finish();
  const seconds = (performance.now() - start) / 1000;
  const last = (Array.isArray(result) ? result.at(-1) : result) as DeviceBuffer | number | bigint;
  const element =
    typeof last === 'object'
      ? (await last.read({ offset: Math.floor(last.length / 2), length: 1 }))[0]
      : last;
  free(result);
  return { seconds, element: Number(element) };
}

/** The kernels of one call, each with its launches and its µs by the device's clock. The rest of a call's time is the host's. */
async function profile(data: Data, { name, axis }: Trial, queue: Queue): Promise<string> {
  const { context } = queue;
  const [arrays, calls] = [Object.values(data).filter((value) => typeof value === 'object'), 3];
  for (let turn = 0; turn < calls; turn++) {
    let result: unknown;
    await context.defer(Promise.resolve(), { queue, reads: arrays as DeviceBuffer[] }, () => {
      result = everything[name]?.run(data, axis);
    });
    free(await result);
  }
  return context
    .profileSummary({ reset: true })
    .map(
      (row) => `${row.launches / calls} ${row.kernel} ${((1000 * row.totalMs) / calls).toFixed(0)}`,
    )
    .join(', ');
}

/** A round is long enough that the one wait at its end, which may be 1 ms late, counts for little. */
const roundSeconds = 0.03;

/** The median µs of a call for clhost, and for each peer that has the case. */
async function compare(
  trial: Trial,
  data: Data,
  peers: readonly Peer[],
  rounds: number,
): Promise<[string, number][]> {
  const own = { name: 'clhost', time: (request: Request) => time(data, request) };
  const entrants = [];
  let expected: number | undefined;
  for (const contender of [own, ...peers]) {
    const run = (count: number): Promise<Timing | null> => contender.time({ ...trial, count });
    const first = await run(1);
    if (!first) continue;
    expected ??= first.element;
    if (
      trial.name !== 'random' &&
      Math.abs(first.element - expected) > 2e-3 * Math.abs(expected) + 1e-4
    ) {
      console.log(
        `${trial.name}: ${contender.name} gives ${first.element}, and clhost ${expected}.`,
      );
    }
    entrants.push({ name: contender.name, run, count: 1, samples: [] as number[] });
  }
  for (let round = 1; round <= rounds; round++) {
    for (const entrant of entrants) {
      while (entrant.samples.length < round) {
        const { count } = entrant;
        const { seconds } = (await entrant.run(count)) as Timing;
        if (seconds < roundSeconds / 2)
          entrant.count = Math.ceil(Math.min(count * 30, (count * roundSeconds) / seconds));
        else entrant.samples.push((1e6 * seconds) / count);
      }
    }
  }
  return entrants.map(({ name, samples }) => [name, quantile(samples, 0.5)]);
}

/** Builds the programs side by side, and then lets V8 compile the host's code, which takes it thousands of calls. */
async function warmUp(context: Context, trials: readonly Trial[]): Promise<void> {
  const small = trials.map(({ input, ...trial }) => {
    const data = createData(context, { ...input, shape: [300, input.shape[1] > 1 ? 100 : 1] });
    return (count: number) => time(data, { ...trial, count });
  });
  await Promise.all(small.map((run) => run(1)));
  if (context.devices[0].type === 'gpu') for (const run of [...small, ...small]) await run(150);
}

export async function benchAlgorithms(device: Device, rounds: number): Promise<void> {
  const { SEED: seed = String(randomInt(1e6)), CASES = '', DRAWS = '1', SIZES } = process.env;
  const sizes =
    SIZES?.split(',').map(Number) ?? (device.type === 'gpu' ? [3e4, 1e6, 3e7] : [1e6, 8e6]);
  const names = Object.keys(everything).filter((name) => new RegExp(CASES).test(name));
  const trials = sizes.flatMap((size) =>
    names
      .filter((name) => size >= 1e6 || !(name in jobs))
      .flatMap((name) =>
        Array.from({ length: Number(DRAWS) }, (_, turn) => draw(name, size, `${seed} ${turn}`)),
      ),
  );
  await using context = await createContext({ devices: [device] });
  if (!CASES)
    console.log(
      `\n${execFileSync(process.execPath, [firstCalls, device.id], { encoding: 'utf8' }).trim()}`,
    );
  const starting = startPeers(device);
  await warmUp(context, trials);
  const peers = await starting;
  console.log(
    `\nalgorithms, SEED=${seed}: median µs of a call, among many in a row; its kernels' launches and µs`,
  );
  const rows: string[] = [];
  const ratios = new Map<string, number[]>();
  for (const trial of trials) {
    const { name, input, axis, size } = trial;
    const data = createData(context, input);
    const [[, ours], ...others] = (await compare(trial, data, peers, Math.ceil(rounds / 5))) as [
      [string, number],
    ];
    free(Object.values(data));
    const [peer = '', best = NaN] =
      (others as [string, number][]).sort((a, b) => a[1] - b[1])[0] ?? [];
    const shape = everything[name]?.axes ? `${input.shape.join('x')}:${axis}` : input.shape[0];
    const title = `${name} ${input.type} ${shape}${input.distribution === 'uniform' ? '' : ` ${input.distribution}`}`;
    rows.push(
      `${title.padEnd(44)} ${ours.toFixed(0).padStart(6)} = ${(ours / best).toFixed(2)} x ${(peer.split(' ')[0] ?? '').padEnd(7)}`,
    );
    if (peer) rank(title, ours, { [peer]: best });
    const groups =
      name in jobs ? [name] : [`about ${size}`, ...(size >= 1e6 ? ['from a million'] : [])];
    for (const group of groups) ratios.set(group, [...(ratios.get(group) ?? []), ours / best]);
  }
  for (const peer of peers) peer.close();
  // This comes last, since V8 would compile the host's code anew for a second kind of queue.
  const profiled = context.createQueue({ profiling: true });
  for (const [number, trial] of trials.entries()) {
    const data = createData(context, trial.input);
    console.log(`${rows[number] as string}  ${await profile(data, trial, profiled)}`);
    free(Object.values(data));
  }
  console.log(
    `clhost's time over that of the best of ${peers.map(({ name }) => name).join(' and ')}`,
  );
  const summary = [...ratios].map(([group, all]) => {
    const mean = Math.exp(all.reduce((sum, ratio) => sum + Math.log(ratio), 0) / all.length);
    return [
      group,
      { cases: all.length, 'geometric mean': rounded(mean), worst: rounded(Math.max(...all)) },
    ];
  });
  console.table(Object.fromEntries(summary));
}
