import { cpSync, readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { createContext } from 'clhost';
import { findTuned, tune } from 'clhost/tune';
import { afterAll, describe, expect, test } from 'vitest';
import { folderWith } from '../support/folders.js';

// WORK makes a candidate slower by a factor of thousands, so no load on the machine changes the winner.
const source = `
  #if KIND == 1
  #error no such kind
  #endif
  kernel void twice(global const float *x, global float *y, int work) {
    size_t i = get_global_id(0);
    float waste = x[i];
    for (int turn = 0; turn < work; turn++) waste = waste * 0.5f + 1;
    if (KIND != 2) y[i] += 2 * x[i] + (waste < 0);
  }`;
const slow = 1_000_000;
const values = Float32Array.of(1, 2, 3, 4);

const context = await createContext();
afterAll(() => context.close());
const programs = new Map();
const programFor = (KIND) =>
  programs.get(KIND) ?? programs.set(KIND, context.build(source, { defines: { KIND } })).get(KIND);

async function searchIn(context, more) {
  const [x, y] = [await context.upload(values), await context.upload(values)];
  const options = {
    build: ({ defines }) => programFor(defines.KIND ?? 0),
    defines: { WORK: [slow, 0] },
    launch: ({ kernels, defines, local }) =>
      kernels.twice({ global: 4, local }, x, y, defines.WORK ?? 0),
    ...more,
  };
  return { x, y, options };
}

test('picks the fastest that is right, skips the others, and leaves the buffers as they were', async () => {
  const progress = [];
  const { y, options } = await searchIn(context, {
    defines: { KIND: [0, 1, 2], WORK: [slow, 0] },
    local: [4, 3],
    where: ({ defines }) => defines.KIND === 0 || defines.WORK === 0,
    onProgress: (report) => progress.push(report),
  });
  const { liveBytes } = context;
  const tuned = await tune(context, options);
  expect(tuned).toMatchObject({ defines: { KIND: 0, WORK: 0 }, local: 4, origin: 'search' });
  const errorOf = (KIND, local) =>
    tuned.trials.find((trial) => trial.defines.KIND === KIND && trial.local === local).error
      .message;
  expect(errorOf(1, 4)).toMatch(/no such kind/);
  expect(errorOf(2, 4)).toBe('The result is wrong: y[0] is 1, but should be 3.');
  expect(errorOf(0, 3)).toMatch(/does not divide/);
  expect(progress.map(({ tried, total }) => [tried, total])).toEqual(
    tuned.trials.map((_, i) => [i + 1, 8]),
  );
  expect(progress.at(-1).best.milliseconds).toBe(tuned.milliseconds);
  expect(await y.read()).toEqual(values);
  expect(context.liveBytes).toBeLessThanOrEqual(liveBytes);
  options.launch(tuned);
  expect(await y.read()).toEqual(values.map((value) => 3 * value));
});

test.each([
  ['an array', Float32Array.of(3, 6, 9, 12.0001)],
  ['a function', (y) => y[3] === 12],
])('a reference that is %s rules out a wrong first candidate', async (_kind, reference) => {
  const { options } = await searchIn(context, { defines: { KIND: [2, 0] }, reference });
  expect((await tune(context, options)).defines).toEqual({ KIND: 0 });
});

test('restores parts, views and outputs that other commands write, and compares only the outputs', async () => {
  const { x, y, options } = await searchIn(context);
  const launch = ({ kernels, defines }) => {
    const scratch = context.allocate('float', defines.WORK ? 4 : 8);
    kernels.twice.named({ global: 4 }, { x, y: scratch, work: defines.WORK });
    scratch.copyTo(y, { length: 4 });
    const part = x.subBuffer(0, 2);
    kernels.twice({ global: 2 }, y, part, 0);
    kernels.twice({ global: 4 }, y, x.as('float2'), 0);
    part.dispose();
  };
  const { trials } = await tune(context, { ...options, launch, outputs: [y] });
  expect(trials.map(({ error }) => error)).toEqual([undefined, undefined]);
  expect([await x.read(), await y.read()]).toEqual([values, values]);
});

test('restores what a fill or another program writes ahead of the kernel', async () => {
  const { x, y, options } = await searchIn(context);
  const { kernels } = await programFor(0);
  const launch = (setup) => {
    y.fill(0);
    kernels.twice({ global: 4 }, y, x, 0);
    x.fill(1, { length: 1 });
    options.launch(setup);
  };
  await tune(context, { ...options, launch, reference: Float32Array.of(2, 4, 6, 8) });
  expect([await x.read(), await y.read()]).toEqual([values, values]);
});

test('restores what is written after an await, and inside a scope', async () => {
  const { x, y, options } = await searchIn(context, { defines: { WORK: [0] } });
  const launch = async (setup) => {
    await y.fill(0);
    await context.scope(async () => {
      await x.fill(1);
      await options.launch(setup);
    });
  };
  await tune(context, { ...options, launch, reference: Float32Array.of(2, 2, 2, 2) });
  expect([await x.read(), await y.read()]).toEqual([values, values]);
});

test('refuses to change an image that it could not restore', async () => {
  const { options } = await searchIn(context);
  const image = context.createImage({ width: 1, height: 1, format: 'rgba32float' });
  await image.write(values);
  const launch = (setup) => (image.write(new Float32Array(4)), options.launch(setup));
  await expect(tune(context, { ...options, launch })).rejects.toThrow(/image in 'outputs'/);
  expect(await image.read()).toEqual(values);
});

test('compares and restores an image', async () => {
  const program = await context.build(
    'kernel void paint(write_only image2d_t to, float red) { write_imagef(to, (int2)(0), red); }',
  );
  const image = context.createImage({ width: 1, height: 1, format: 'rgba16float' });
  const { trials } = await tune(context, {
    build: () => program,
    defines: { RED: [1, 1.002, 1.5] },
    launch: ({ kernels, defines }) => kernels.paint({ global: 1 }, image, defines.RED),
  });
  expect(trials.filter(({ error }) => error).map(({ defines }) => defines.RED)).toEqual([1.5]);
  expect([...(await image.read())]).toEqual([0, 0, 0, 0]);
});

test('with no budget, stops at the first candidate that works', async () => {
  const { options } = await searchIn(context, { local: [3, 4, 2], budget: 0 });
  expect((await tune(context, options)).trials.map(({ local }) => local)).toEqual([3, 4]);
});

test('a signal ends the search, with the buffers as they were', async () => {
  const controller = new AbortController();
  const { y, options } = await searchIn(context, { signal: controller.signal });
  const launch = (setup) => (options.launch(setup), controller.abort(new Error('enough')));
  await expect(tune(context, { ...options, launch })).rejects.toThrow('enough');
  expect(await y.read()).toEqual(values);
});

test('gives up early on a source that never builds', async () => {
  let builds = 0;
  const build = () => (builds++, programFor(1));
  const { options } = await searchIn(context, { build, defines: { N: [...Array(1000).keys()] } });
  await expect(tune(context, options)).rejects.toThrow(
    /none of the 25 .* With N=0: [^]*no such kind/,
  );
  expect(builds).toBe(25);
});

test.each([
  [{ launch: () => undefined }, TypeError, /must launch one of/],
  [{ defines: { KIND: [2] } }, TypeError, /left its outputs as they were/],
  [{ build: () => 'text' }, TypeError, /'build' needs to give a program/],
  [{ defines: { A: [] } }, TypeError, /the define A needs at least one value/],
  [{ defines: { A: 1 } }, TypeError, /the define A needs an array/],
  [{ defines: { A: Array(1001).fill(0), B: Array(1000).fill(0) } }, RangeError, /limit is 1000000/],
  [{ where: () => false }, RangeError, /no candidate/],
  [{ budget: -1 }, RangeError, /'budget' must be 0 or more/],
  [{ outputs: [values] }, TypeError, /'outputs' needs buffers and images/],
  [{ reference: [1] }, TypeError, /'reference' needs a typed array/],
  [{ buget: 1 }, TypeError, /no option 'buget'/],
  [
    { reference: Float32Array.of(3, 6, 9, 12.1) },
    AggregateError,
    /y\[3\] is 12, but should be 12.1/,
  ],
  [{ reference: Float32Array.of(3, 6, 9, NaN) }, AggregateError, /should be NaN/],
])('refuses %o', async (more, Kind, message) => {
  const { options } = await searchIn(context, { defines: {}, ...more });
  const error = await tune(context, options).catch((error) => error);
  expect(error).toBeInstanceOf(Kind);
  expect(error.message).toMatch(message);
});

describe('the winner', () => {
  async function tuneIn(settings, more, header = '', find = tune) {
    await using other = await createContext(settings);
    const build = () =>
      other.build(`#include "kind.h"\n${source}`, {
        headers: { 'kind.h': `#define KIND 0\n${header}` },
      });
    const tuned = await find(other, (await searchIn(other, { build, ...more })).options);
    return tuned && [tuned.origin, tuned.defines.WORK];
  }

  test('is dropped when a header changes that only a loser reads', async () => {
    const own = await createContext({ libraryRoot: folderWith({}) });
    const y = own.allocate('float', 1);
    const text = `
      #if KIND
      #include "b.h"
      #else
      #define TURNS 100000
      #endif
      kernel void k(global float *y) { for (int i = 0; i < TURNS; i++) *y = *y * 0.5f + 1; }`;
    const search = (turns) =>
      tune(own, {
        build: (options) =>
          own.build(text, { ...options, headers: { 'b.h': `#define TURNS ${turns}` } }),
        defines: { KIND: [0, 1] },
        launch: ({ kernels }) => kernels.k({ global: 1 }, y),
      }).then(({ origin, defines }) => [origin, defines.KIND]);
    expect([await search(30_000_000), await search(30_000_000), await search(100)]).toEqual([
      ['search', 0],
      ['library', 0],
      ['search', 1],
    ]);
    await own.close();
  });

  test('is kept for the same kernel, space and key, and ships with the library', async () => {
    const folder = folderWith();
    const settings = { libraryRoot: join(folder, 'library') };
    expect(await tuneIn(settings, {}, '', findTuned)).toBeUndefined();
    expect(await tuneIn(settings)).toEqual(['search', 0]);
    const launch = () => expect.unreachable();
    expect(await tuneIn(settings, { launch })).toEqual(['library', 0]);

    cpSync(settings.libraryRoot, join(folder, 'shipped'), { recursive: true });
    const shipped = {
      libraryRoot: false,
      shippedLibraries: [join(folder, 'shipped')],
      compilerMode: 'offline-use-library',
    };
    expect(await tuneIn(shipped, { launch })).toEqual(['library', 0]);

    expect(await tuneIn(settings, { key: 'large' }, '', findTuned)).toBeUndefined();
    expect(await tuneIn(settings, { local: [2] }, '', findTuned)).toBeUndefined();
    expect(await tuneIn(settings, { again: true, budget: 0 })).toEqual(['search', slow]);
    expect(await tuneIn(settings, { launch })).toEqual(['library', slow]);
    const files = readdirSync(settings.libraryRoot, { recursive: true });
    writeFileSync(
      join(
        settings.libraryRoot,
        files.find((file) => file.includes('tuned-')),
      ),
      '{"vers',
    );
    expect(await tuneIn(settings)).toEqual(['search', 0]);
    expect(await tuneIn(settings, {}, '// changed', findTuned)).toBeUndefined();
  });
});
