/** `matmul` and the transforms beside cuBLAS, cuFFT, CLBlast, clFFT and VkFFT, or on a CPU, NumPy. */
import { randomInt } from 'node:crypto';
import { availableParallelism } from 'node:os';
import { createContext, type Context, type Device, type DeviceBuffer } from 'clhost';
import { fft, map, matmul, rfft } from 'clhost/algorithms';
import { rank } from '../ranking.js';
import { quantile, rounded } from '../report.js';
import {
  powersOfTwo,
  randomLengths,
  randomProducts,
  smallProducts,
  smallTransforms,
  squareProducts,
  type Case,
} from './cases.js';
import { startPeers, type Peer, type Runner } from './peers.js';

type Row = Record<string, number>;

const realOf = (type: string): 'half' | 'float' | 'double' =>
  (({ complex64: 'float', complex128: 'double' })[type] ?? type) as 'float';

function filled(context: Context, type: Case['type'], shape: readonly number[]): DeviceBuffer {
  const buffer = context.allocate(
    type,
    shape.reduce((a, b) => a * b),
    { zero: false },
  );
  map(
    '(float)(((uint)i * (uint)i * 2654435761u) >> 24) / 128 - 1',
    {},
    { into: buffer.as(realOf(type)) },
  );
  return buffer.reshape(shape);
}

function ownRunner(context: Context, { kind, type, shape }: Case): Runner {
  const [batch, m, n, k] = shape as [number, number, number, number];
  const shapes =
    kind === 'matmul'
      ? [
          [batch, m, k],
          [batch, k, n],
        ]
      : [shape];
  const inputs = shapes.map((each) => filled(context, type, each));
  const [a, b] = inputs as [DeviceBuffer, DeviceBuffer];
  const axes = [...shape.keys()].slice(1);
  let into: DeviceBuffer | undefined;
  const call = (): DeviceBuffer =>
    kind === 'matmul'
      ? matmul(a, b, into ? { into } : { type })
      : (kind === 'fft' ? fft : rfft)(a, into ? { axes, into } : { axes });
  return {
    name: 'clhost',
    async time(calls) {
      const start = performance.now();
      for (let done = 0; done < calls; done++) into = call();
      // The peers spin while they wait. Asking again and again keeps clhost from sleeping.
      const asking = setInterval(() => void context.finish(), 1);
      await context.finish().finally(() => clearInterval(asking));
      const seconds = (performance.now() - start) / 1000;
      const parts = (into as DeviceBuffer).as(realOf((into as DeviceBuffer).type));
      using sample = map(
        'x',
        { x: parts.subBuffer(Math.floor((parts.length * 5) / 7), 1) },
        { type: 'float' },
      );
      return { seconds, sample: (await sample.read())[0] as number };
    },
    close() {
      for (const buffer of [...inputs, into]) buffer?.dispose();
      return Promise.resolve();
    },
  };
}

/** Makes the first call of each. Keeps those that can do the case, and checks that they agree. */
async function prepare(
  context: Context,
  peers: readonly Peer[],
  benchmark: Case,
): Promise<Runner[]> {
  const runners = [
    ownRunner(context, benchmark),
    ...peers.flatMap((peer) => peer.open(benchmark) ?? []),
  ];
  const samples = (await Promise.all(runners.map((runner) => runner.time(1)))).map(
    ({ sample }) => sample,
  );
  const [own] = samples as [number];
  const kept = [];
  for (const [index, runner] of runners.entries()) {
    const sample = samples[index] as number;
    const agrees = Math.abs(sample - own) <= 0.01 + 0.005 * Math.abs(own);
    if (!agrees && !Number.isNaN(sample))
      console.log(`${benchmark.title}: ${runner.name} gives ${sample}, and clhost ${own}.`);
    if (agrees) kept.push(runner);
    else await runner.close();
  }
  return kept;
}

/** Microseconds of a call, in interleaved rounds of some 30 ms, and clhost's time over the others'. */
async function compare(title: string, runners: readonly Runner[], rounds: number): Promise<Row> {
  const entries = [];
  for (const runner of runners) {
    const few = Math.ceil(0.005 / (await runner.time(1)).seconds);
    const calls = Math.ceil((0.03 * few) / (await runner.time(few)).seconds);
    entries.push({ runner, calls, times: [] as number[] });
  }
  for (let round = 0; round < rounds; round++) {
    for (const { runner, calls, times } of entries)
      times.push((await runner.time(calls)).seconds / calls);
  }
  const medians = entries.map(
    ({ runner, times }) => [runner.name, 1e6 * quantile(times, 0.5)] as const,
  );
  const own = medians[0]?.[1] as number;
  rank(title, own, Object.fromEntries(medians.slice(1)));
  const ratios = medians.slice(1).map(([name, time]) => [`over ${name}`, own / time] as const);
  return Object.fromEntries(
    [...medians, ...ratios].map(([column, value]) => [column, rounded(value)]),
  );
}

function meansOf(rows: readonly Row[]): Row {
  const columns = new Set(
    rows.flatMap((row) => Object.keys(row)).filter((name) => name.startsWith('over')),
  );
  const meanOf = (column: string): number => {
    const ratios = rows.flatMap((row) => row[column] ?? []);
    return rounded(ratios.reduce((product, ratio) => product * ratio) ** (1 / ratios.length));
  };
  return Object.fromEntries([...columns].map((column) => [column, meanOf(column)]));
}

async function benchTables(
  device: Device,
  rounds: number,
  scratch: string,
  warmUps: readonly Case[],
  tables: Record<string, Case[]>,
): Promise<void> {
  await using context = await createContext({ devices: [device] });
  const peers = await startPeers(device, scratch);
  const together = Math.ceil(availableParallelism() * 0.6);
  try {
    // Node takes some thousands of calls to optimize their path, which is three times as slow until then.
    for (const benchmark of warmUps) {
      const runner = ownRunner(context, benchmark);
      for (let round = 0; round < 40; round++) await runner.time(round > 0 ? 100 : 1);
      await runner.close();
    }
    for (const [title, cases] of Object.entries(tables)) {
      const table: Record<string, Row> = {};
      // First calls compile, so several cases make theirs at once. Nothing else runs during a timing.
      for (let first = 0; first < cases.length; first += together) {
        const some = cases.slice(first, first + together);
        const all = await Promise.all(some.map((benchmark) => prepare(context, peers, benchmark)));
        for (const [index, runners] of all.entries()) {
          const { kind, title: row } = some[index] as Case;
          table[row] = await compare(`${kind}: ${row}`, runners, Math.ceil(rounds / 3));
        }
        await Promise.all(all.flat().map((runner) => runner.close()));
      }
      console.log(`\n${title}: median µs of a call, among many in a row`);
      console.table({ ...table, 'geometric mean': meansOf(Object.values(table)) });
    }
  } finally {
    for (const peer of peers) await peer.close();
  }
}

const seed = Number(process.env.SEED ?? randomInt(1e6));

export function benchProducts(device: Device, rounds: number, scratch: string): Promise<void> {
  const isGpu = device.type === 'gpu';
  return benchTables(device, rounds, scratch, smallProducts, {
    'Square products': squareProducts(isGpu),
    [`Products of floats, m x n x k (SEED=${seed})`]: randomProducts(isGpu, seed),
  });
}

export function benchTransforms(device: Device, rounds: number, scratch: string): Promise<void> {
  const isGpu = device.type === 'gpu';
  return benchTables(device, rounds, scratch, smallTransforms, {
    'Transforms of powers of two': powersOfTwo(isGpu),
    [`Transforms of any length (SEED=${seed})`]: randomLengths(isGpu, seed),
  });
}
