/** `npm start [picture.png]`: redraws a picture in neon, on the best OpenCL device. */
import { join, parse, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { createContext, type Context } from 'clhost';
import { Command } from 'commander';
import { buildPipeline, runPipeline } from './pipeline.js';
import { readPng, writePng, type Picture } from './png.js';
import { printDeviceTimes, printFact, sparkline, timed } from './report.js';
import { renderScene } from './scene.js';

async function main(path: string | undefined, { out }: { out: string }): Promise<void> {
  await using context = await createContext({ profiling: true });
  const [device] = context.devices;
  printFact('Device', `${device.name} (${device.type}, ${device.platform.name})`);

  const source = resolve(path ?? join(out, 'scene.png'));
  const target = resolve(out, `${parse(source).name}-neon.png`);
  const original = await (path === undefined
    ? makePicture(context, source)
    : timed('read the picture', () => readPng(source)));

  const kernels = await timed('build the kernels', () => buildPipeline(context));
  const outcome = await timed('run the pipeline', () => runPipeline(context, kernels, original));
  printDeviceTimes(outcome.launches);
  await timed('write the result', () => writePng(target, outcome.picture));

  printFact('Edges', `weak ${sparkline(outcome.counts)} strong`);
  printFact('Picture', `${source} (${original.width} x ${original.height})`);
  printFact('Result', target);
}

async function makePicture(context: Context, path: string): Promise<Picture> {
  const { picture, launch } = await timed('render a picture', () =>
    renderScene(context, 1280, 720),
  );
  printDeviceTimes({ render: launch });
  await timed('write the picture', () => writePng(path, picture));
  return picture;
}

const defaultOut = fileURLToPath(new URL('../../out', import.meta.url));

try {
  await new Command('npm start --')
    .description('Blurs a picture, finds its edges and makes them glow, with OpenCL.')
    .argument('[picture.png]', 'the picture to start from; with none, one is rendered')
    .option('--out <folder>', 'where to write', defaultOut)
    .action(main)
    .parseAsync();
} catch (error) {
  console.error(error instanceof Error ? error.message : error);
  process.exitCode = 1;
}
