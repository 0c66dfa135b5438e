/** `npx tsx examples/n-body/main.ts`: two galaxies collide, on the best OpenCL device. */
import { resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { createContext } from 'clhost';
import { Command, InvalidArgumentError } from 'commander';
import { writePng } from '../image-pipeline/png.js';
import { printFact } from '../image-pipeline/report.js';
import { galaxies } from './galaxies.js';
import { drawSheet, frameCount } from './sheet.js';
import { Simulation } from './simulation.js';

const stepsPerFrame = 80;
const dt = 0.015;
const maxBodies = 1_000_000;

async function main({ bodies, out }: { bodies: number; out: string }): Promise<void> {
  await using context = await createContext();
  printFact('Device', context.devices[0].name);
  const simulation = await Simulation.create(context, galaxies(bodies));

  const start = performance.now();
  const frames = [await simulation.bodies.read()];
  while (frames.length < frameCount) {
    await simulation.advance(stepsPerFrame, dt);
    frames.push(await simulation.bodies.read());
  }
  const seconds = (performance.now() - start) / 1000;
  const steps = stepsPerFrame * (frameCount - 1);
  printFact('Simulated', `${bodies} bodies for ${steps} steps in ${seconds.toFixed(1)} s`);

  const target = resolve(out, 'galaxies.png');
  await writePng(target, drawSheet(frames));
  printFact('Result', target);
}

function parseCount(text: string): number {
  const count = Number(text);
  if (Number.isInteger(count) && count >= 2 && count <= maxBodies) return count;
  throw new InvalidArgumentError(`Give a whole number from 2 to ${maxBodies}.`);
}

try {
  await new Command('n-body')
    .description('Lets two galaxies collide, and draws six moments of it.')
    .option('--bodies <count>', 'how many; the time grows with its square', parseCount, 2048)
    .option(
      '--out <folder>',
      'where to write',
      fileURLToPath(new URL('../../out', import.meta.url)),
    )
    .action(main)
    .parseAsync();
} catch (error) {
  console.error(error instanceof Error ? error.message : error);
  process.exitCode = 1;
}
