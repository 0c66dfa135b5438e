/** The most used algorithms, on one type each. results.slow.test.ts has the rest. */
import { createContext } from 'clhost';
import { dot, random } from 'clhost/algorithms';
import { afterAll, expect, test } from 'vitest';
import { check } from './properties.js';
import { severalChunks } from './samples.js';
import { needs } from '../support/prerequisites.js';

const context = await createContext();
afterAll(() => context.close());

test.each([
  ['map', 'float'],
  ['dot', 'int'],
  ['scan', 'float'],
  ['reduceByKey', 'uint'],
  ['sort with values', 'float'],
  ['random', 'uint'],
])('%s on %s agrees with plain TypeScript', async (name, type) => {
  const lengths = [0, 1, 2, 97, severalChunks(context)];
  const held = await check(context, name, type, { lengths, runs: 2 });
  expect(held).toEqual(expect.arrayContaining(lengths));
});

test('a long input is summed to its end', async () => {
  await needs('a driver that compiles kernels');
  const x = context.allocate(Int32Array, 100_000_007);
  x.fill(1);
  expect(await dot(x, x)).toBe(100_000_007n);
  x.dispose();
});

// The known answers of Philox4x32-10 in Random123's kat_vectors, with the last word of each number first.
test.each([
  [0n, 0n, [0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8]],
  [2n ** 128n - 1n, 2n ** 64n - 1n, [0x408f276d, 0x41c83b0e, 0xa20bc7c6, 0x6d5451fd]],
  [
    0x03707344_13198a2e_85a308d3_243f6a88n,
    0x299f31d0_a4093822n,
    [0xd16cfe09, 0x94fdcceb, 0x5001e420, 0x24126ea1],
  ],
])('random words match the published vector for counter %s', async (counter, seed, words) => {
  const buffer = random(context, Uint32Array, 4, { seed, offset: 4n * counter });
  expect([...(await buffer.read())]).toEqual(words);
});
