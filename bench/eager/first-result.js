/** Loads a binary, does host work, and prints the seconds from the loading to the first result, and that. */
import { readFileSync } from 'node:fs';
import { setTimeout } from 'node:timers/promises';
import { createContext, getDevice, simulatedBoard } from 'clhost';

const { eagerProgramming, hostWork, programmingTime } = JSON.parse(process.argv[2]);
const binary = readFileSync(0);
const device = programmingTime
  ? await simulatedBoard({ programmingTime, preservesMemory: false })
  : await getDevice();
const context = await createContext({ devices: [device], eagerProgramming });

const start = performance.now();
const { kernels } = await context.loadBinary(binary);
// A board works while the event loop is blocked. An ordinary device is made ready only if it turns.
if (programmingTime) Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, hostWork);
else await setTimeout(hostWork);
const values = context.allocate(Int32Array, 4);
kernels.number({ global: 4 }, values);
const result = await values.read();
console.log(JSON.stringify({ seconds: (performance.now() - start) / 1000, state: [...result] }));
