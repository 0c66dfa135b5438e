/** The tiled kernel, with its tile sizes tuned for the device. */
import type { Completion, Context, DeviceBuffer, TypedKernel } from 'clhost';
import { tune, type Setup } from 'clhost/tune';

type Matrix = DeviceBuffer<Float32Array>;

/** Enqueues `c = a × b`, for square matrices of `n` rows. */
export type Multiply = (n: number, a: Matrix, b: Matrix, c: Matrix) => unknown;

type Kernels = Record<
  'multiply',
  TypedKernel<['int n', 'global const float *a', 'global const float *b', 'global float *c']>
>;

const source = new URL('tiled.cl', import.meta.url);

const defines = {
  HEIGHT: [64, 128, 256],
  WIDTH: [64, 128, 256],
  ROWS: [8, 4, 16],
  COLUMNS: [8, 4, 16],
  DEPTH: [8, 16, 32],
};

function launch(
  { kernels, defines: { HEIGHT, WIDTH, ROWS, COLUMNS } }: Setup<typeof defines, Kernels>,
  ...[n, a, b, c]: Parameters<Multiply>
): Completion {
  const global = [
    (Math.ceil(n / WIDTH) * WIDTH) / COLUMNS,
    (Math.ceil(n / HEIGHT) * HEIGHT) / ROWS,
  ];
  return kernels.multiply({ global }, n, a, b, c);
}

/** Tunes on `a` and `b` for at most `budget` milliseconds, unless the library has a winner for their size. */
export async function tiledProduct(
  context: Context,
  [n, a, b]: readonly [n: number, a: Matrix, b: Matrix],
  budget: number,
): Promise<Multiply> {
  using c = context.allocate(Float32Array, n * n);
  const tuned = await tune(context, {
    build: (options) => context.buildFile<Kernels>(source, options),
    defines,
    where({ defines: { HEIGHT, WIDTH, ROWS, COLUMNS, DEPTH } }) {
      const items = (HEIGHT / ROWS) * (WIDTH / COLUMNS);
      const fetchesEvenly = Math.min(HEIGHT, WIDTH) * DEPTH >= 4 * items;
      return items >= 64 && items <= 256 && ROWS * COLUMNS <= 128 && fetchesEvenly;
    },
    launch: (setup) => launch(setup, n, a, b, c),
    key: `${n} rows, ${budget} ms`,
    budget,
  });
  return (...operands) => launch(tuned, ...operands);
}
