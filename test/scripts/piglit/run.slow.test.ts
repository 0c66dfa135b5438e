import { fileURLToPath } from 'node:url';
import { getDevice } from 'clhost';
import { expect, it } from 'vitest';
import { runIsolated } from '../../../scripts/piglit/isolate.js';
import { needs } from '../../support/prerequisites.js';

const file = fileURLToPath(new URL('scale.cl', import.meta.url));

it('passes the right expectations of a program and fails the wrong ones', async () => {
  expect(runIsolated(file, (await getDevice()).id, 100_000)).toEqual({
    outcomes: [
      {},
      { failure: 'argument 0, value 5: expected 601, got 600' },
      { refusal: expect.stringContaining('parameter 1') },
      { failure: expect.stringContaining('expected 0') },
      { refusal: expect.stringContaining('whole number of float2') },
      { waived: 'argument 0, value 1: expected NaN, got Infinity' },
    ],
  });
});

it('compares the pixels of images', async () => {
  const { id } = await getDevice();
  await needs('images');
  expect(runIsolated(file.replace('scale.cl', 'resample.cl'), id, 100_000)).toEqual({
    outcomes: [{}, { failure: 'argument 0, value 7: expected 9, got 8' }],
  });
});

it('reports a process that ends early, with what it printed', () => {
  expect(runIsolated(file, 'no such device', 100_000)).toEqual({
    outcomes: [],
    abort: expect.stringContaining('no such device'),
  });
});
