import { setImmediate } from 'node:timers/promises';
import { MessageChannel } from 'node:worker_threads';
import { createContext } from 'clhost';
import fc from 'fast-check';
import { afterAll, beforeEach, describe, expect, test } from 'vitest';
import { addressOf, copyInParallel } from '../../../ffi/internal.js';
import { evaluate } from '../../support/child.js';
import { detach } from '../../support/contexts.js';
import { withCopyEngines } from '../../support/copy-engines.js';
import { needs } from '../../support/prerequisites.js';

const MiB = 1024 ** 2;
const width = 4096;
const isAll = (bytes, value) => Buffer.compare(bytes, Buffer.alloc(bytes.length, value)) === 0;

/** Frees the array's memory at once, as a transfer to a port that is closed does. */
function discard(array) {
  const { port1, port2 } = new MessageChannel();
  port1.postMessage(array, [array.buffer]);
  port2.close();
}

/** Each sends all of an array of bytes, and gives a promise of what can be read for the result. */
const waysIn = {
  write(context, data, options) {
    const buffer = context.allocate('uchar', data.length, { zero: false });
    return buffer.write(data, options).then(() => buffer);
  },
  upload: (context, data, options) => context.upload(data, options),
  writeRect(context, data, options) {
    const buffer = context.allocate('uchar', data.length, { zero: false });
    const shape = [width, data.length / width];
    return buffer.writeRect(data, { shape, ...options }).then(() => buffer);
  },
  'writeRect of a narrow box'(context, data, options) {
    const [shape, hostShape] = [width / 4, width].map((x) => [x, data.length / width]);
    const buffer = context.allocate('uchar', data.length / 4, { zero: false });
    return buffer.writeRect(data, { shape, hostShape, ...options }).then(() => buffer);
  },
  'image.write'(context, data, options) {
    const image = context.createImage({
      width: width / 4,
      height: data.length / width,
      zero: false,
    });
    return image.write(data, options).then(() => image);
  },
  uploadImage: (context, data, options) =>
    context.uploadImage({ width: width / 4, height: data.length / width, data }, options),
};

describe.each(['shared', 'separate'])('with a device whose memory is %s', async (memory) => {
  const context = await createContext();
  if (memory === 'separate') withCopyEngines(context);
  afterAll(() => context.close());
  needs('a driver that compiles kernels');
  beforeEach(({ task }) => (/image/i.test(task.name) ? needs('images') : undefined));

  test.each(Object.keys(waysIn))('%s sends what the array held at the call', async (way) => {
    for (const size of [width, MiB, MiB + width, 7 * MiB]) {
      for (const waits of [false, true]) {
        await context.finish();
        const after = waits ? context.createUserEvent() : undefined;
        const data = new Uint8Array(size);
        const sent = [1, 2].map((value) => waysIn[way](context, data.fill(value), { after }));
        discard(data.fill(9));
        after?.complete();
        for (const [index, target] of (await Promise.all(sent)).entries()) {
          expect(isAll(await target.read(), index + 1), `${size} bytes`).toBe(true);
          target.dispose();
        }
      }
    }
  });

  test.each(Object.keys(waysIn))('%s reads a borrowed array in its turn', async (way) => {
    const after = context.createUserEvent();
    const data = new Uint8Array(7 * MiB);
    const sent = waysIn[way](context, data, { after, borrow: true });
    data.fill(3);
    after.complete();
    expect(isAll(await (await sent).read(), 3)).toBe(true);
  });

  const transfers = {
    write: (buffer, array) => buffer.write(array, { borrow: true }),
    read: (buffer, array) => buffer.read(array),
    writeRect: (buffer, array) => buffer.writeRect(array, { shape: [array.length], borrow: true }),
    readRect: (buffer, array) => buffer.readRect(array, { shape: [array.length] }),
    'readRect with gaps': (buffer, array) =>
      buffer.readRect(array, { shape: [width / 2, 4096], hostShape: [width, 4096] }),
  };
  test.each(Object.keys(transfers))('%s rejects if its array is freed midway', async (name) => {
    const buffer = context.allocate('uchar', 64 * MiB);
    await buffer.fill(1);
    const array = new Uint8Array(buffer.length);
    const starts = Array.from({ length: 64 }, (_, index) => index * MiB);
    const done = transfers[name](buffer, array).event;
    // A read has begun once any byte is there. A write takes a turn for each of its many slices.
    do await setImmediate();
    while (name.startsWith('read') && !starts.some((at) => array[at]));
    expect(done.status).toBe('pending');
    discard(array);
    await expect(done.completion).rejects.toThrow(/detached/);
    await buffer.fill(2);
    expect(await buffer.read({ length: 1 })).toEqual(Uint8Array.of(2));
    buffer.dispose();
  });

  test('a large read fills a resizable array, and rejects if that has shrunk', async () => {
    const buffer = await context.upload(new Uint8Array(6 * MiB).fill(4));
    const array = new Uint8Array(new ArrayBuffer(6 * MiB, { maxByteLength: 8 * MiB }));
    expect(isAll(await buffer.read(array), 4)).toBe(true);
    const read = buffer.read(array, { after: buffer.fill(5) });
    array.buffer.resize(MiB);
    await expect(read).rejects.toThrow(/shrunk/);
  });
});

test('borrow must be a boolean, and a detached array is refused at the call', async () => {
  await using context = await createContext();
  const buffer = context.allocate('uchar', 4);
  expect(() => buffer.write(new Uint8Array(4), { borrow: 'yes' })).toThrow(/'borrow'/);
  expect(() => buffer.write(detach(new Uint8Array(4)), { borrow: true })).toThrow(/detached/);
});

test('past the limit on waiting copies a write is refused, until they are sent', async () => {
  const outcome = await evaluate(`
    process.constrainedMemory = () => 128 << 20;
    const context = await (await import('clhost')).createContext();
    const [data, after] = [new Uint8Array(8 << 20).fill(1), context.createUserEvent()];
    const buffer = context.allocate('uchar', data.length);
    let [accepted, message] = [0];
    try {
      for (; accepted < 99; accepted++) buffer.write(data, { after });
    } catch (error) {
      message = error.message;
    }
    buffer.write(data, { borrow: true });
    after.complete();
    const [before] = await buffer.read();
    buffer.write(data.fill(2));
    console.log(JSON.stringify({ accepted, message, values: [before, (await buffer.read())[0]] }));`);
  expect(outcome).toEqual({
    accepted: 4,
    message: expect.stringMatching(/limit is 32 MiB.*queue\.ready.*borrow: true/),
    values: [1, 2],
  });
});

test('a parallel copy fills a prefix of its target, and all of it if it has the time', () => {
  const source = Uint8Array.from({ length: 251 }, (_, index) => index + 1);
  const [from, to] = [Buffer.alloc(9 * MiB, source), Buffer.alloc(9 * MiB)];
  fc.assert(
    fc.property(fc.nat(8 * MiB), fc.nat(999), fc.boolean(), (size, offset, hurried) => {
      const addresses = [addressOf(to.fill(0)), addressOf(from) + BigInt(offset)];
      const copied = copyInParallel(...addresses, size, hurried ? 0 : undefined);
      expect(hurried ? copied <= size && copied > 0 === size > 0 : copied === size).toBe(true);
      expect(from.compare(to, 0, copied, offset, offset + copied)).toBe(0);
      expect(isAll(to.subarray(copied), 0)).toBe(true);
    }),
    { seed: 1, numRuns: 60 },
  );
});
