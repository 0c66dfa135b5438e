/** What a launch with no `local` costs at arbitrary sizes, over what it costs at the nearest round one. */
import { randomInt } from 'node:crypto';
import { createContext, type Device } from 'clhost';
import { findPython } from '../baselines/python.js';
import { rank } from '../ranking.js';
import { quantile, rounded } from '../report.js';
import { source, timePython, type Launch, type Sizes } from './python.js';

const items = (sizes: Sizes): number => sizes.reduce((a, b) => a * b);
const length = 12_000_000;

const picture = { count: 100, around: [3500, 2500], round: 64 };
const cases = [
  { kernel: 'saxpy', count: 200, around: [10_000_000], round: 4096 },
  { kernel: 'stencil', ...picture },
  { kernel: 'sized_stencil', ...picture },
];

async function timeClhost(device: Device, launches: readonly Launch[]): Promise<number[]> {
  await using context = await createContext({ devices: [device], libraryRoot: false });
  const program = await context.buildFile(source);
  const [input, output] = [context.allocate('float', length), context.allocate('float', length)];
  input.fill(1);
  const seconds = [];
  for (const [name, global] of launches) {
    const kernel = program.kernel(name);
    const [width = 0, height = width] = global;
    const batch = async (count: number): Promise<number> => {
      const start = performance.now();
      for (let turn = 0; turn < count; turn++) kernel({ global }, input, output, width, height);
      await context.finish();
      return (performance.now() - start) / 1000 / count;
    };
    const edge = { offset: items(global) - 1, length: 2 };
    output.fill(0, edge);
    await batch(1);
    const [last, beyond] = await output.read(edge);
    if (!last || beyond) throw new Error(`${name} gave a wrong result at ${global.join(' x ')}.`);
    const count = Math.ceil(0.002 / Math.min(await batch(1), await batch(1)));
    let least = Infinity;
    for (let turn = 0; turn < 5; turn++) least = Math.min(least, await batch(count));
    seconds.push(least);
  }
  return seconds;
}

/** `launches` alternate between an arbitrary size and its round one. */
function summarize(launches: readonly Launch[], seconds: readonly number[]): object {
  const each = launches.map(([, sizes], index) => (seconds[index] as number) / items(sizes));
  const ratios = each.flatMap((time, index) =>
    index % 2 ? [] : time / (each[index + 1] as number),
  );
  const round = seconds.filter((_, index) => index % 2);
  const at = (share: number): number => rounded(quantile(ratios, share));
  return {
    'round, µs': rounded(quantile(round, 0.5) * 1e6),
    median: at(0.5),
    '75%': at(0.75),
    '90%': at(0.9),
    worst: at(1),
  };
}

export async function benchShapes(device: Device, rounds: number): Promise<void> {
  const python = findPython();
  if (typeof python !== 'string') console.log(`\nPyOpenCL is not measured: ${python.reason}`);
  const rows: Record<string, object> = {};
  for (const { kernel, count, around, round } of cases) {
    const launches = Array.from({ length: Math.ceil((count * rounds) / 21) }, (): Launch[] => {
      const sizes = around.map((size) => randomInt(size * 0.95, size * 1.05));
      return [
        [kernel, sizes],
        [kernel, sizes.map((size) => Math.round(size / round) * round)],
      ];
    }).flat();
    const title = `${kernel}, ${launches.length / 2} sizes`;
    const own = await timeClhost(device, launches);
    rows[`${title}: clhost`] = summarize(launches, own);
    if (typeof python !== 'string') continue;
    const theirs = timePython(python, device, launches, length);
    rows[`${title}: PyOpenCL`] = summarize(launches, theirs);
    rank(`shapes: ${title}`, quantile(own, 0.5), { PyOpenCL: quantile(theirs, 0.5) });
  }
  console.log(
    '\nshapes: the time of a work-item at random sizes, over that at the nearest round size',
  );
  console.table(rows);
}
