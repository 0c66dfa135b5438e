/** `npx tsx examples/nearest-neighbours/main.ts`: the five nearest of 100,000 points, for each of 200 queries. */
import { createContext, type DeviceBuffer } from 'clhost';
import { matmul, randomNormal, sum, topK, transpose } from 'clhost/algorithms';

const [count, asked, dimensions, nearest] = [100_000, 200, 64, 5];

await using context = await createContext();
const draw = (rows: number, seed: number): DeviceBuffer<Float32Array> =>
  randomNormal(context, Float32Array, rows * dimensions, { seed }).reshape([rows, dimensions]);
const [points, queries] = [draw(count, 1), draw(asked, 2)];

// The squared distance is |p|² - 2 p·q + |q|². Its last term is the same for all points, so it changes no order.
const norms = sum('points * points', { points }, { axis: 1 });
const closeness = matmul(queries, transpose(points), {
  finish: '2 * product - norms',
  operands: { norms },
});
const indices = await topK(closeness, nearest, { axis: 1 }).indices.read();

for (const query of [0, 1, asked - 1]) {
  const found = indices.subarray(query * nearest, (query + 1) * nearest);
  console.log(`Query ${query} is nearest to the points ${found.join(', ')}.`);
}
