/** Streams a million samples through a filter. It needs a device with host pipes: see docs/pipes.md. */
import { createContext } from 'clhost';
import { filterOnDevice, filterOnHost, signal } from './filter.js';

const count = 1_000_000;
const expected = filterOnHost(signal(count));
const context = await createContext();
let [received, wrong] = [0, 0];
await filterOnDevice(context, signal(count), count, (piece) => {
  for (const sample of piece) if (sample !== expected[received++]) wrong++;
});
await context.close();
console.log(
  `${received} samples came through ${context.devices[0].name}, and ${wrong} differ from plain TypeScript.`,
);
if (received !== count || wrong > 0) process.exitCode = 1;
