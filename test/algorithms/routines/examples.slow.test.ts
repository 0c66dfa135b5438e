import { join } from 'node:path';
import { createContext } from 'clhost';
import { randomNormal } from 'clhost/algorithms';
import { expect, test } from 'vitest';
import { readPng } from '../../../examples/image-pipeline/png.js';
import { runNode } from '../../support/child.js';
import { temporaryFolders } from '../../support/prerequisites.js';

const newFolder = temporaryFolders();

async function outputOf(example, ...args) {
  const script = `examples/${example}/main.ts`;
  const { code, stdout, stderr } = await runNode(['--import', 'tsx', script, ...args]);
  expect({ code, stderr }).toEqual({ code: 0, stderr: '' });
  return stdout;
}

test('the search names the points that sorting all distances finds', async () => {
  const context = await createContext();
  const draw = (rows, seed) => randomNormal(context, Float32Array, rows * 64, { seed }).read();
  const [points, queries] = [await draw(100_000, 1), await draw(200, 2)];
  await context.close();
  const lines = [0, 1, 199].map((query) => {
    const own = queries.subarray(64 * query, 64 * query + 64);
    const distances = Array.from({ length: 100_000 }, (_, point) =>
      own.reduce((sum, x, axis) => sum + (x - points[64 * point + axis]) ** 2, 0),
    );
    const order = [...distances.keys()].sort((a, b) => distances[a] - distances[b]);
    return `Query ${query} is nearest to the points ${order.slice(0, 5).join(', ')}.\n`;
  });
  expect(await outputOf('nearest-neighbours')).toBe(lines.join(''));
});

test('the spectrogram is brightest at the frequency of the rising tone', async () => {
  const file = join(newFolder(), 'sound.png');
  expect(await outputOf('spectrogram', file)).toContain(file);
  const { width, height, data } = await readPng(file);
  expect([width, height, data[3]]).toEqual([1024, 513, 255]);
  for (const frame of [100, 400, 700]) {
    const light = Array.from({ length: height }, (_, bin) => {
      const at = 4 * ((height - 1 - bin) * width + frame);
      return data[at] + data[at + 1] + data[at + 2];
    });
    const hertz = (400 * (frame * 64 + 512)) / 8192;
    expect(Math.abs(8 * light.indexOf(Math.max(...light)) - hertz)).toBeLessThanOrEqual(8);
  }
});
