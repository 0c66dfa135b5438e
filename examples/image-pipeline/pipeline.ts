/** The host's half of pipeline.cl: blur, find the edges, count them, and make them glow. */
import { local, type Completion, type Context, type Kernel, type Range } from 'clhost';
import type { Picture } from './png.js';

export type Pipeline = Record<'blur' | 'edges' | 'histogram' | 'glow', Kernel>;

export interface Outcome {
  readonly picture: Picture;
  /** How many pixels there are of each edge strength. */
  readonly counts: Uint32Array;
  /** By kernel name. Each has its device times in `profile`. */
  readonly launches: Readonly<Record<string, Completion>>;
}

const BINS = 256;

export async function buildPipeline(context: Context): Promise<Pipeline> {
  const source = new URL('pipeline.cl', import.meta.url);
  const { kernels } = await context.buildFile(source, { defines: { BINS } });
  return kernels as Pipeline;
}

export async function runPipeline(
  context: Context,
  kernels: Pipeline,
  { width, height, data }: Picture,
): Promise<Outcome> {
  const size = [width, height];
  const count = width * height;
  // Given round numbers, the driver can choose work-groups that suit its device.
  const everyPixel = { global: size.map((side) => Math.ceil(side / 16) * 16) };

  // `using` frees each buffer when the function ends.
  using original = await context.upload(data);
  using blurred = context.allocate('uchar4', count);
  using strengths = context.allocate(Uint8Array, count);
  using totals = context.allocate(Uint32Array, BINS);
  using result = context.allocate('uchar4', count);
  const tally = local(Uint32Array, BINS);

  // A launch returns at once. The device keeps to the order of the calls, so only reads are awaited.
  const blur = kernels.blur(everyPixel, original, blurred, size);
  const edges = kernels.edges(everyPixel, blurred, strengths, size);
  const histogram = kernels.histogram(everyComputeUnit(context), strengths, count, totals, tally);
  const counts = await totals.read();

  // The strongest edges, a tenth of the picture, get the full glow however faint they are.
  const fullStrength = Math.max(1, strengthAtRank(counts, count * 0.9));
  const glow = kernels.glow(everyPixel, blurred, strengths, fullStrength, result, size);

  const picture = { width, height, data: await result.read() };
  return { picture, counts, launches: { blur, edges, histogram, glow } };
}

/** A few work-groups for each compute unit, of a size that the device allows. */
function everyComputeUnit({ devices: [{ info }] }: Context): Range {
  const groupSize = Math.min(128, info.maxWorkGroupSize, info.maxWorkItemSizes[0] ?? 1);
  return { global: 4 * info.maxComputeUnits * groupSize, local: groupSize };
}

/** The strength of the pixel that comes at `rank`, from the weakest up. */
function strengthAtRank(counts: Uint32Array, rank: number): number {
  let seen = 0;
  return counts.findIndex((count) => (seen += count) >= rank);
}
