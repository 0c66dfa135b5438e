import { setTimeout } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import { createContext } from 'clhost';
import { afterAll, afterEach, describe, expect, test } from 'vitest';
import { basics } from '../support/contexts.js';
import { withCopyEngines } from '../support/copy-engines.js';
import { needs } from '../support/prerequisites.js';

const context = withCopyEngines(await createContext());
const { kernels } = await context.build(basics);
afterAll(() => context.close());
needs('a driver that compiles kernels');
afterEach(async () => {
  await context.finish();
  expect(context.liveBytes).toBe(0);
});

const shift = (frame, index) => (kernels.shift({ global: frame.length }, index, frame), frame);
const frames = (...lengths) => lengths.map((length) => new Int32Array(length).fill(length));
const summary = (array) => [array.length, ...new Set(array)];

async function collect(results) {
  const all = [];
  for await (const result of results) all.push(summary(result));
  return all;
}

test.each([{}, { depth: 1 }, { reuse: true }, { reuse: true, depth: 2 }])(
  'gives the results of frames of any size in order (%o)',
  async (options) => {
    const lengths = [5, 5, 5, 5, 0, 3_000_000, 7, 400_000, 3_000_000, 5];
    expect(await collect(context.stream(frames(...lengths), shift, options))).toEqual(
      lengths.map((length, index) => (length ? [length, 2 * length + index] : [0])),
    );
  },
);

test.each([false, true])(
  'takes and gives several arrays for a frame (reuse: %s)',
  async (reuse) => {
    const pairs = [3, 3, 3, 9, 3].map((n) => ({ data: frames(n)[0], other: Float32Array.of(n) }));
    const swap = ({ data, other }, index) => [other, shift(data, index), other];
    const all = [];
    for await (const result of context.stream(pairs, swap, { reuse, depth: 2 }))
      all.push(result.map((array) => `${array.constructor.name} ${summary(array)}`).join());
    expect(all).toEqual(
      [3, 3, 3, 9, 3].map(
        (n, at) => `Float32Array 1,${n},Int32Array ${n},${2 * n + at},Float32Array 1,${n}`,
      ),
    );
  },
);

test.each([16, 600_000])('a frame of %i is free once it is being processed', async (length) => {
  const given = frames(length, length, length);
  const spoil = (frame, index) => (given[index].fill(-1), frame);
  expect(await collect(context.stream(given, spoil))).toEqual(Array(3).fill([length, length]));
});

test('a kernel may wait for what the next frame holds', async () => {
  using queue = context.createQueue();
  let gate;
  async function process(frame, index) {
    await frame.read({ queue });
    gate?.complete();
    gate = index < 3 ? context.keep(context.createUserEvent()) : undefined;
    kernels.shift({ global: frame.length, after: gate }, index, frame);
    return frame;
  }
  expect(await collect(context.stream(frames(4, 4, 4, 4), process))).toHaveLength(4);
});

test('a part that fails is the error of its frame, and is reported once', async () => {
  const failing = (frame, index) => {
    const gate = context.createUserEvent();
    const other = context.allocate('int', 1);
    other.fill(1, { after: gate });
    if (index === 0) gate.complete();
    else gate.fail(new Error('no signal'));
    return { frame, other };
  };
  const results = context.stream(frames(1, 2), failing, { depth: 1 });
  expect((await results.next()).value).toEqual({
    frame: Int32Array.of(1),
    other: Int32Array.of(1),
  });
  await expect(results.next()).rejects.toThrow('no signal');
});

describe('pictures', () => {
  needs('images');
  const picture = (width, height, Kind, lanes = 4) => ({
    width,
    height,
    data: Kind.from({ length: width * height * lanes }, (_, index) => (index * width) % 251),
  });

  test.each([false, true])(
    'of any size and type come back as they went (reuse: %s)',
    async (reuse) => {
      const bytes = [
        [3, 2],
        [2, 3],
        [640, 480],
        [3, 2],
      ].map(([width, height]) => picture(width, height, Uint8ClampedArray));
      const video = [...bytes, picture(3, 2, Float32Array), picture(1, 6, Uint16Array)];
      let index = 0;
      for await (const result of context.stream(video, (image) => image, { reuse, depth: 1 }))
        expect(isDeepStrictEqual(result, video[index++])).toBe(true);
      expect(index).toBe(video.length);
    },
  );

  test('take a format for each part', async () => {
    const y = { width: 2, height: 2, data: Uint8ClampedArray.of(1, 2, 3, 4) };
    const color = picture(5, 3, Uint8ClampedArray);
    const options = { format: { y: 'r8unorm' } };
    const all = [];
    for await (const result of context.stream([{ color, y }], (parts) => parts, options))
      all.push(result);
    expect(all).toEqual([{ color, y }]);
  });

  test('take a format, and go with arrays', async () => {
    const video = [[picture(5, 3, Uint8Array), Int32Array.of(7)]];
    const results = context.stream(
      video,
      ([image, numbers]) => {
        expect(image.format).toBe('rgba8uint');
        return { image, numbers, line: context.createImage({ width: 2 }) };
      },
      { format: 'rgba8uint' },
    );
    expect((await results.next()).value).toEqual({
      image: picture(5, 3, Uint8ClampedArray),
      numbers: Int32Array.of(7),
      line: new Uint8Array(8),
    });
    await results.return();
  });
});

test('lets the source refill one array, and the function be async and allocate', async () => {
  function* refilled() {
    const array = new Float32Array(500_000);
    for (let value = 1; value <= 5; value++) yield array.fill(value);
  }
  const results = context.stream(refilled(), async (frame) => {
    const output = await context.upload(Float32Array.of(100, 100));
    kernels.saxpy({ global: 2 }, 2, frame.subBuffer(0), output);
    return output;
  });
  expect(await collect(results)).toEqual([1, 2, 3, 4, 5].map((n) => [2, 100 + 2 * n]));
});

test.each([false, true])('works ahead by its depth and no more (reuse: %s)', async (reuse) => {
  let [taken, closed] = [0, false];
  function* endless() {
    try {
      for (;;) yield new Int32Array(4).fill(++taken);
    } finally {
      closed = true;
    }
  }
  const seen = new Set();
  let given = 0;
  for await (const result of context.stream(endless(), shift, { depth: 4, reuse })) {
    await expect.poll(() => taken).toBe(given + 4);
    await context.finish();
    expect([taken, result[0]]).toEqual([given + 4, 2 * (given + 1) + given]);
    seen.add(result);
    if (++given === 9) break;
  }
  expect([seen.size, closed]).toEqual([reuse ? 4 : 9, true]);
});

test('gives a result without waiting for a slow source, and can be left meanwhile', async () => {
  async function* stuck() {
    yield Int32Array.of(1);
    await new Promise(() => {});
  }
  const results = context.stream(stuck(), shift);
  expect((await results.next()).value).toEqual(Int32Array.of(2));
  expect(await results.return()).toEqual({ done: true, value: undefined });
});

test('gives the earlier results before an error', async () => {
  const results = context.stream(frames(1, 2, 3), (frame, index) =>
    index === 2 ? JSON.parse('{') : frame,
  );
  expect((await results.next()).value).toEqual(Int32Array.of(1));
  await setTimeout(20);
  expect((await results.next()).value).toEqual(Int32Array.of(2, 2));
  await expect(results.next()).rejects.toThrow(SyntaxError);
});

test('goes on when the queue of an earlier frame has gone with that frame', async () => {
  const onOwnQueue = (frame, index) => {
    const queue = context.createQueue();
    kernels.shift({ global: frame.length, queue }, index, frame);
    return frame;
  };
  expect(await collect(context.stream(frames(1, 2, 3, 4, 5), onOwnQueue, { depth: 2 }))).toEqual(
    [1, 2, 3, 4, 5].map((length, index) => [length, 2 * length + index]),
  );
});

test('goes on after the scope in which it began', async () => {
  const results = context.stream(frames(1, 2, 3, 4, 5, 6), (frame) => frame, { depth: 1 });
  await context.scope(() => results.next());
  expect(await collect(results)).toEqual([2, 3, 4, 5, 6].map((n) => [n, n]));
});

test('ends with an error when its context is closed', async () => {
  const own = await createContext();
  const results = own.stream(frames(1, 2, 3, 4, 5, 6), (frame) => frame, { depth: 2 });
  await results.next();
  await own.close();
  await expect(collect(results)).rejects.toThrow(/closed/);
});

test.each([
  [[7, shift], /needs an iterable of typed arrays/],
  [[new Int32Array(0), shift], /For one, pass `\[array]`/],
  [[[[1, 2]], shift], /a frame's item 0 needs a typed array or a picture, but got 1/],
  [[[{}], shift], /a frame needs a typed array or a picture, or several/],
  [[frames(1), (frame) => ({ frame, n: Promise.resolve() })], /item "n" needs .* `await`/],
  [[frames(1), shift, { format: 'rgb' }], /stream: .*format/],
  [[frames(1), shift, { format: { y: 'r8unorm' } }], /item "y", but the frame has none/],
  [[frames(1)], /needs a function/],
  [[frames(1), () => {}], /result needs to be a buffer/],
  [[frames(1), shift, { depth: 0 }], /from 1 to 64/],
  [[frames(1), shift, { dept: 2 }], /no option 'dept'/],
])('names a wrong argument (%#)', async (args, message) => {
  await expect(collect(context.stream(...args))).rejects.toThrow(message);
});
