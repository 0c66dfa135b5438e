/** What a `map` and an awaited `sum` cost while V8 has yet to compile the host's code. The argument is a device's id. */
import { createContext, getDevices } from 'clhost';
import { map, range, sum } from 'clhost/algorithms';

const devices = (await getDevices()).filter(({ id }) => id === process.argv[2]);
const context = await createContext({ devices });
const x = range(context, Float32Array, 30_000);

async function pair() {
  const y = map('a * x + 1', { a: 2, x });
  await sum(y);
  y.dispose();
}

await pair();
const figures = [];
for (const count of [100, 400, 2000, 4000]) {
  const start = performance.now();
  for (let turn = 0; turn < count; turn++) await pair();
  figures.push(`${((1000 * (performance.now() - start)) / count).toFixed(0)} for ${count}`);
}
console.log(`µs of a map and a sum in a new process, kernels built: ${figures.join(', then ')}`);
await context.close();
