import { createContext } from 'clhost';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { buildPipeline, runPipeline } from '../../examples/image-pipeline/pipeline.js';
import { referencePipeline, samplePicture } from './reference.js';

let context, kernels;

beforeAll(async () => {
  context = await createContext();
  kernels = await buildPipeline(context);
});
afterAll(() => context.close());

test.each([
  [1, 1],
  [1, 9],
  [7, 1],
  [16, 16],
  [37, 23],
  [257, 131],
])('gives the bytes and the counts of the plain version at %i x %i', async (width, height) => {
  const original = samplePicture(width, height);
  const { picture, counts } = await runPipeline(context, kernels, original);
  expect({ data: picture.data, counts }).toEqual(referencePipeline(original));
});

test('frees its buffers', async () => {
  await runPipeline(context, kernels, samplePicture(16, 16));
  await expect.poll(() => context.liveBytes, { timeout: 30_000 }).toBe(0);
});
