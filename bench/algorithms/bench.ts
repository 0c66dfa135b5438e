/** `clhost/algorithms` beside PyOpenCL, CuPy on a GPU, and `TypedArray.prototype.sort` on a CPU. */
import { spawnSync } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { createContext, type Device } from 'clhost';
import { startChild } from '../baselines/child.js';
import { findPython } from '../baselines/python.js';
import type { Case } from '../cases.js';
import type { Contender } from '../contender.js';
import { measure } from '../measure.js';
import { ifPresent, median, rounded } from '../report.js';
import {
  createData,
  largeLength,
  operations,
  time,
  type Data,
  type OperationName,
} from './cases.js';

const smallLength = 1000;
const script = fileURLToPath(new URL('peers.py', import.meta.url));

async function startPeers(device: Device): Promise<Contender[]> {
  const python = findPython();
  if (typeof python !== 'string') return ifPresent(python);
  const start = (library: string): Promise<Contender> =>
    startChild(python, [script, library], device, '');
  const peers = [await start('pyopencl')];
  if (!device.info.extensions.includes('cl_nv_device_attribute_query')) return peers;
  const cupy =
    spawnSync(python, ['-c', 'import cupy']).status === 0
      ? await start('cupy')
      : {
          name: 'CuPy',
          reason: '`import cupy` fails.',
          install: 'python3 -m pip install cupy-cuda12x',
        };
  return [...peers, ...ifPresent(cupy)];
}

const close = (): Promise<void> => Promise.resolve();

function typedArraySort({ keys }: Data): Contender {
  return {
    name: 'TypedArray',
    async round({ id, count }) {
      if (id !== 'sort') return { seconds: NaN, state: [] };
      const array = await keys.read();
      const start = performance.now();
      const middle = array.sort()[Math.floor(array.length / 2)] as number;
      const seconds = (count * (performance.now() - start)) / 1000;
      return { seconds, state: [Number(middle.toPrecision(2))] };
    },
    close,
  };
}

/** The calls in a round: enough that the one wait at its end, which may be 1 ms late, does not matter. */
function countOf(name: OperationName, { context, x }: Data): number {
  if (x.length === smallLength) return 2000;
  if (context.devices[0].type !== 'gpu') return 1;
  return name.includes('sort') ? 20 : 150;
}

/** Microseconds for one operation, by contender, and clhost's time over each of the others'. */
async function compare(
  name: OperationName,
  data: Data,
  peers: readonly Contender[],
  rounds: number,
): Promise<Record<string, number>> {
  const count = countOf(name, data);
  const own: Contender = { name: 'clhost', round: () => time(name, data, count), close };
  const { state } = await time(name, data, 1);
  const bytes = data.x.byteLength;
  const benchmark: Case = {
    id: name,
    title: name,
    count,
    bytes,
    run: close,
    expected: () => state,
  };
  const contenders = [own];
  for (const peer of peers) {
    const { seconds } = await peer.round({ ...benchmark, count: 1 });
    // The peers' sorts take seconds.
    const every = name.startsWith('sort') && !peer.name.startsWith('CuPy') ? 3 : 1;
    if (!Number.isNaN(seconds)) contenders.push({ ...peer, every });
  }
  const series = await measure(benchmark, contenders, Math.ceil(rounds / 3));
  const times = series.map((row) => [row.name, (median(row) * 1e6) / count] as const);
  const [[, ours], ...others] = times as [(typeof times)[0], ...typeof times];
  const ratios = others.map(
    ([peer, theirs]) => [`over ${peer.split(' ')[0] ?? ''}`, ours / theirs] as const,
  );
  return Object.fromEntries(
    [...times, ...ratios].map(([column, value]) => [column, rounded(value)]),
  );
}

export async function benchAlgorithms(device: Device, rounds: number): Promise<void> {
  await using context = await createContext({ devices: [device] });
  const peers = await startPeers(device);
  const isGpu = device.type === 'gpu';
  // A round of large new results would measure the driver's allocator.
  const all = (Object.keys(operations) as OperationName[]).filter((name) => name !== 'new_map');
  const tables: [length: number, names: OperationName[]][] = [
    [smallLength, ['map', 'new_map', 'sum']],
    [largeLength(device), all],
  ];
  try {
    for (const [length, names] of tables) {
      const data = createData(context, length);
      const others = isGpu ? peers : [...peers, typedArraySort(data)];
      const table: Record<string, Record<string, number>> = {};
      for (const name of names) table[name] = await compare(name, data, others, rounds);
      console.log(
        `\nalgorithms on ${length} elements of 4 bytes: median µs of a call, among many in a row`,
      );
      console.table(table);
    }
  } finally {
    for (const peer of peers) await peer.close();
  }
}
