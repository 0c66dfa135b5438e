/** A new process's first pairs of `map` and `sum`, with their kernels built. It prints the seconds of one. */
import assert from 'node:assert/strict';
import { createContext } from 'clhost';
import { map, sum } from 'clhost/algorithms';

const [length, count] = process.argv.slice(2).map(Number) as [number, number];
const context = await createContext();
const x = await context.upload(new Float32Array(length).fill(1));

async function pair(): Promise<void> {
  const y = map('x + 1', { x });
  assert.equal(await sum(y), 2 * length);
  y.dispose();
}

await pair();
const began = performance.now();
for (let turn = 0; turn < count; turn++) await pair();
console.log((performance.now() - began) / 1000 / count);
await context.close();
