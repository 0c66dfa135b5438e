/** Multiplies two matrices with a tuned kernel of our own and with `matmul`, checks both, and compares rates. */
import { createContext } from 'clhost';
import { matmul } from 'clhost/algorithms';
import { Command, InvalidArgumentError } from 'commander';
import { tiledProduct, type Multiply } from './tiled.js';

const rounds = 3;
/** The kernel's indexes are 32 bits wide. */
const largest = 16_384;

function parseSize(text: string): number {
  if (/^[1-9]\d*$/.test(text) && Number(text) <= largest) return Number(text);
  throw new InvalidArgumentError(`Give a whole number from 1 to ${largest}.`);
}

function parseSeconds(text: string): number {
  if (/^\d+(\.\d+)?$/.test(text)) return Number(text);
  throw new InvalidArgumentError('Give a number of seconds.');
}

/** Small whole numbers: `float` adds their products exactly, in any order. */
function randomMatrix(n: number): Float32Array {
  return new Float32Array(n * n).map(() => Math.floor(Math.random() * 17) - 8);
}

function times(matrix: Float32Array, vector: Float64Array): Float64Array {
  const n = vector.length;
  return vector.map((_, row) =>
    vector.reduce((sum, value, column) => sum + value * (matrix[row * n + column] as number), 0),
  );
}

/** Freivalds' check, in n² steps: if C is A × B, then C × v is A × (B × v) for a random v. */
function isProduct(n: number, a: Float32Array, b: Float32Array, c: Float32Array): boolean {
  const v = new Float64Array(n).map(() => 1 + Math.floor(Math.random() * 2 ** 16));
  const expected = times(a, times(b, v));
  return times(c, v).every((value, row) => value === expected[row]);
}

async function main(n: number, { budget }: { budget: number }): Promise<void> {
  await using context = await createContext();
  const [a, b] = [randomMatrix(n), randomMatrix(n)];
  const [onDeviceA, onDeviceB] = [await context.upload(a), await context.upload(b)];
  const builtIn: Multiply = (rows, left, right, into) =>
    matmul(left.reshape([rows, rows]), right.reshape([rows, rows]), { into });
  const products = {
    'Tiled kernel': await tiledProduct(context, [n, onDeviceA, onDeviceB], budget * 1000),
    matmul: builtIn,
  };
  console.log(`${n} x ${n} floats on ${context.devices[0].name}, mean of ${rounds}\n`);

  const results = [];
  for (const [name, multiply] of Object.entries(products)) {
    using c = context.allocate(Float32Array, n * n);
    // The first run compiles, so it does not count.
    multiply(n, onDeviceA, onDeviceB, c);
    const correct = isProduct(n, a, b, await c.read());
    const start = performance.now();
    for (let round = 0; round < rounds; round++) multiply(n, onDeviceA, onDeviceB, c);
    await context.finish();
    const nanoseconds = (1e6 * (performance.now() - start)) / rounds;
    results.push({ name, correct, nanoseconds, rate: (2 * n ** 3) / nanoseconds });
  }

  const best = Math.max(...results.map(({ rate }) => rate));
  for (const { name, correct, nanoseconds, rate } of results) {
    const time = `${(nanoseconds / 1e6).toFixed(2).padStart(9)} ms`;
    const bar = '█'.repeat(Math.ceil((30 * rate) / best));
    const verdict = correct ? 'correct' : 'WRONG  ';
    console.log(
      `${name.padEnd(13)} ${verdict} ${time} ${rate.toFixed(1).padStart(9)} GFLOPS ${bar}`,
    );
    if (!correct) process.exitCode = 1;
  }
}

try {
  await new Command('matrix-product')
    .description('Multiplies two random matrices with a tiled kernel and with matmul.')
    .argument('[size]', 'the rows of each matrix', parseSize, 1024)
    .option('--budget <seconds>', 'how long the first run tunes the kernel', parseSeconds, 20)
    .action(main)
    .parseAsync();
} catch (error) {
  console.error(error instanceof Error ? error.message : error);
  process.exitCode = 1;
}
