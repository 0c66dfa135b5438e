/**
 * Images, rectangles, pinned and shared buffers, streams and groups, beside PyOpenCL.
 * `CASES` is a regular expression for the titles to run.
 */
import { fileURLToPath } from 'node:url';
import { createContext, createDeviceGroup, type Context, type Device } from 'clhost';
import prettyBytes from 'pretty-bytes';
import { startPython } from '../baselines/python.js';
import { width } from '../cases.js';
import type { Contender, Round } from '../contender.js';
import { measure } from '../measure.js';
import { Table } from '../table.js';
import { attempt, ifPresent } from '../report.js';
import { features, type Feature, type Kernels, type Square } from './cases.js';

const here = (file: string): string => fileURLToPath(new URL(file, import.meta.url));

/**
 * The side of a square of words, the operations in a round, and the untimed rounds. Node takes some
 * thousands of calls to optimize a path, which the smallest size makes for all.
 */
const sizes = [
  { side: 48, count: 200, warmUps: 20 },
  { side: 480, count: 60, warmUps: 2 },
  { side: 2400, count: 8, warmUps: 1 },
];

/** Evenly spaced words, the last among them. */
function samplesOf(words: Uint32Array): number[] {
  return Array.from({ length: width }, (_, i) => words[((i + 1) * words.length) / width - 1] ?? 0);
}

async function buildKernels(context: Context): Promise<Kernels> {
  const program = await context.buildFile(here('kernels.cl'));
  return { flip: program.kernel('flip'), flipImage: program.kernel('flip_image') };
}

/** New buffers for each round, so that none inherits a result. The first operation is untimed. */
async function runRound(square: Square, { prepare }: Feature, count: number): Promise<Round> {
  const { before, run, after, made = [] } = await prepare(square);
  await before?.();
  await run(1);
  square.output.fill(0);
  const start = performance.now();
  await run(count);
  const seconds = (performance.now() - start) / 1000;
  await after?.();
  for (const resource of made) resource.dispose();
  return { seconds, state: samplesOf(square.output) };
}

export async function benchFeatures(device: Device, rounds: number): Promise<void> {
  await using context = await createContext({ devices: [device] });
  const [kernels, group, python] = await Promise.all([
    buildKernels(context),
    createDeviceGroup([device], buildKernels),
    startPython(device, here('kernels.cl'), here('with_pyopencl.py')),
  ]);
  const peers = ifPresent(python);
  const table = new Table('µs');
  const { imageSupport, svmCapabilities } = device.info;
  const offers = { images: imageSupport, sharing: Boolean(svmCapabilities?.length) };
  for (const { side, count: usual, warmUps } of sizes) {
    const input = new Uint32Array(side ** 2).map((_, index) => index + 1);
    const square = { context, group, ...kernels, side, input, output: input.slice() };
    for (const feature of features) {
      const { id, flips, needs } = feature;
      const title = `${feature.title}, ${prettyBytes(input.byteLength, { binary: true })}`;
      if (!new RegExp(process.env.CASES ?? '').test(title)) continue;
      if (needs && !offers[needs]) continue;
      // Setting a stream up takes as long as a few frames, so its rounds are longer.
      const count = usual * (feature.isStream ? 4 : 1);
      const own: Contender = {
        name: 'clhost',
        round: () => runRound(square, feature, count),
        close: () => Promise.resolve(),
      };
      const expected = (): number[] => samplesOf(input).map((word) => (flips ? ~word >>> 0 : word));
      const trial = { id, title, count, bytes: input.byteLength, expected };
      await attempt(title, async () => {
        const untimed = feature.isStream ? Math.ceil(warmUps / 4) : warmUps;
        const series = await measure(trial, [own, ...peers], Math.ceil(rounds / 3), untimed);
        table.add(title, series, count);
      });
    }
  }
  await Promise.all([group, ...peers].map((each) => each.close()));
  table.print('features');
}
