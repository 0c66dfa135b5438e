/**
 * Runs two images on one board, with a buffer that outlasts the change between them. Give it the .aocx
 * files that Intel's compiler makes of add.cl and triple.cl. With no files, it simulates a board.
 */
import { readFile } from 'node:fs/promises';
import { boardTemperature, createContext, simulatedBoard } from 'clhost';
import type { Program } from 'clhost';

const files = process.argv.slice(2);
const devices = files.length > 0 ? undefined : [await simulatedBoard({ preservesMemory: false })];
const context = await createContext({ devices });
context.on('programmed', ({ device, program }) => {
  console.log(`${device.name} now holds ${Object.keys(program.kernels).join(', ')}.`);
});

async function load(name: string, file: string | undefined): Promise<Program> {
  if (file) return context.loadBinary(await readFile(file));
  return context.buildFile(new URL(`${name}.cl`, import.meta.url));
}

// The board is programmed with the first image at once, and with the second when a launch needs that.
const first = await load('add', files[0]);
const second = await load('triple', files[1]);
await first.ready;

const x = await context.upload(Int32Array.of(1, 2, 3, 4), { bank: 0 });
first.kernel('add')({ global: x.length }, x, 10);
second.kernel('triple')({ global: x.length }, x, 1);
console.log(`The buffer holds ${(await x.read()).join(', ')}.`);

const degrees = await boardTemperature(context.devices[0]);
if (degrees !== undefined) console.log(`The board is at ${degrees} °C.`);
await context.close();
