/** What `clhost/tune` gains: a transpose over the driver's work-groups, and the matrix example over CLBlast. */
import { createContext, type Context, type Device } from 'clhost';
import { matmul } from 'clhost/algorithms';
import { tune } from 'clhost/tune';
import { tiledProduct } from '../../examples/matrix-product/tiled.js';
import { findPython } from '../baselines/python.js';
import { rounded } from '../report.js';
import { source, timePython } from './python.js';

/** By the clock, as PyOpenCL is timed: the least of five batches. */
async function secondsOf(context: Context, launch: () => unknown, count: number): Promise<number> {
  launch();
  await context.finish();
  let least = Infinity;
  for (let batch = 0; batch < 5; batch++) {
    const start = performance.now();
    for (let turn = 0; turn < count; turn++) launch();
    await context.finish();
    least = Math.min(least, (performance.now() - start) / 1000 / count);
  }
  return least;
}

/** The first row is the baseline. */
function show(title: string, seconds: Readonly<Record<string, number>>): void {
  const [baseline = NaN] = Object.values(seconds);
  const rows = Object.entries(seconds).map(([name, time]) => [
    name,
    { µs: rounded(time * 1e6), 'speed-up': rounded(baseline / time) },
  ]);
  console.log(`\ntuning: ${title}`);
  console.table(Object.fromEntries(rows));
}

const numbers = (length: number): Float32Array =>
  new Float32Array(length).map((_, i) => (i % 13) - 6);

async function benchTranspose(context: Context, n: number, rounds: number): Promise<void> {
  const program = await context.buildFile(source);
  using input = await context.upload(numbers(n * n));
  using output = context.allocate('float', n * n);
  const sides = [4, 8, 16, 32, 64];
  const global = [n, n];
  const { local } = await tune(context, {
    build: () => program,
    local: sides.flatMap((width) => sides.map((height) => [width, height])),
    launch: ({ kernels, local }) => kernels.transpose?.({ global, local }, input, output, n, n),
  });
  const transpose = program.kernel('transpose');
  const python = findPython();
  if (typeof python !== 'string') console.log(`\nPyOpenCL is not measured: ${python.reason}`);
  show(`a transpose of ${n} x ${n} floats`, {
    ...(typeof python === 'string' && {
      "PyOpenCL, the driver's groups": timePython(
        python,
        context.devices[0],
        [['transpose', global]],
        n * n,
      )[0],
    }),
    'clhost, untuned': await secondsOf(
      context,
      () => transpose({ global }, input, output, n, n),
      rounds,
    ),
    [`clhost, tuned to ${[local].flat().join(' x ')}`]: await secondsOf(
      context,
      () => transpose({ global, local }, input, output, n, n),
      rounds,
    ),
  });
}

async function benchProduct(context: Context, n: number, rounds: number): Promise<void> {
  using a = await context.upload(numbers(n * n));
  using c = context.allocate('float', n * n);
  const square = a.reshape([n, n]);
  const untuned = await tiledProduct(context, [n, a, a], 0);
  const tuned = await tiledProduct(context, [n, a, a], (rounds - 1) * 1000);
  show(`a product of ${n} x ${n} floats`, {
    matmul: await secondsOf(context, () => matmul(square, square, { into: c }), rounds),
    'the example, untuned': await secondsOf(context, () => untuned(n, a, a, c), rounds),
    [`the example, tuned for ${rounds - 1} s`]: await secondsOf(
      context,
      () => tuned(n, a, a, c),
      rounds,
    ),
  });
}

export async function benchTuning(device: Device, rounds: number): Promise<void> {
  await using context = await createContext({ devices: [device], libraryRoot: false });
  const isGpu = device.info.type === 'gpu';
  await benchTranspose(context, isGpu ? 8192 : 2048, rounds);
  await benchProduct(context, isGpu ? 4096 : 512, rounds);
}
