import { expect, test } from 'vitest';
import { basics, detach, onBothRoutes } from '../../support/contexts.js';

const large = 600_000;
const count = (length) => Int32Array.from({ length }, (_, i) => i);
const bytes = (array) => Buffer.from(array.buffer, array.byteOffset, array.byteLength);

onBothRoutes('buffers', basics, ({ context, kernels }) => {
  test.each([
    [Int8Array.of(-1, 2), 'char'],
    [Uint8Array.of(255, 2), 'uchar'],
    [Int16Array.of(-1, 2), 'short'],
    [Uint16Array.of(65535, 2), 'ushort'],
    [Int32Array.of(-1, 2), 'int'],
    [Uint32Array.of(2 ** 32 - 1, 2), 'uint'],
    [BigInt64Array.of(-1n, 2n), 'long'],
    [BigUint64Array.of(2n ** 64n - 1n, 2n), 'ulong'],
    [Float32Array.of(-0, NaN), 'float'],
    [Float64Array.of(Math.PI, 2), 'double'],
  ])('gives back %o as %s', async (data, type) => {
    const buffer = await context.upload(data);
    expect([buffer.type, buffer.length, buffer.byteLength]).toEqual([type, 2, data.byteLength]);
    expect(await buffer.read()).toEqual(data);
  });

  test('counts Buffer and Uint8ClampedArray as uchar, and heeds a view’s offset', async () => {
    const buffer = await context.upload(Buffer.from('abcdef').subarray(2, 5));
    expect(await buffer.read()).toEqual(Uint8Array.of(99, 100, 101));
    buffer.write(Uint8ClampedArray.of(7), { offset: 1 });
    expect(await buffer.read(new Uint8ClampedArray(3))).toEqual(Uint8ClampedArray.of(99, 7, 101));
  });

  test('allocates zeros where other data was', async () => {
    for (const length of [1, 3, 1000, 1001]) {
      const dirty = context.allocate(Uint8Array, length, { zero: false });
      await dirty.fill(255);
      dirty.dispose();
      expect(await context.allocate(Uint8Array, length).read()).toEqual(new Uint8Array(length));
    }
  });

  test('reads, writes, fills and copies ranges', async () => {
    const a = await context.upload(count(8));
    const b = context.allocate(Int32Array, 4);
    a.write(Int32Array.of(10, 11, 12), { offset: 1, length: 2 });
    a.fill(-1, { offset: 6 });
    a.copyTo(b, { offset: 1, length: 3, targetOffset: 1 });
    a.copyTo(a, { length: 2, targetOffset: 4 });
    expect([...(await a.read())]).toEqual([0, 10, 11, 3, 0, 10, -1, -1]);
    expect([...(await b.read({ offset: 1, length: 2 }))]).toEqual([10, 11]);
    expect([...(await b.read(new Int32Array(3), { offset: 2, length: 2 }))]).toEqual([11, 3, 0]);
  });

  test('counts vectors and structs as elements', async () => {
    const points = context.allocate('float3', 2);
    points.fill([1, 2, 3], { offset: 1 });
    expect([...(await points.read())]).toEqual([0, 0, 0, 0, 1, 2, 3, 0]);
    expect(points.as(Uint32Array).length).toBe(8);
    const records = context.allocate({ name: 'Record', size: 3 }, 3);
    records.fill(Uint8Array.of(1, 2, 3), { offset: 1 });
    expect([...(await records.read())]).toEqual([0, 0, 0, 1, 2, 3, 1, 2, 3]);
    const halves = context.allocate('half2', 1);
    halves.fill(1.5);
    expect(await halves.read()).toEqual(Uint16Array.of(0x3e00, 0x3e00));
  });

  test.each([false, true])(
    'fills megabytes of odd structs (out of order: %s)',
    async (outOfOrder) => {
      const points = context.allocate({ name: 'Point', size: 12 }, 500_001);
      const value = Float32Array.of(1, 2, 3);
      points.fill(value, { offset: 1, queue: context.createQueue({ outOfOrder }) });
      const expected = Buffer.concat([Buffer.alloc(12), Buffer.alloc(6e6, bytes(value))]);
      expect(expected.equals(await points.read())).toBe(true);
    },
  );

  test('shares memory with a sub-buffer, which outlives its parent', async () => {
    const step = context.subBufferAlignment / 4;
    const whole = await context.upload(count(3 * step));
    const part = whole.subBuffer(step).subBuffer(step, 2);
    kernels.shift({ global: 2 }, 1, part);
    const expected = [4 * step + 1, 4 * step + 3];
    expect([...(await whole.read({ offset: 2 * step, length: 3 }))]).toEqual([
      ...expected,
      2 * step + 2,
    ]);
    whole.dispose();
    expect([...(await part.read())]).toEqual(expected);
  });

  test('has parts at any offset, which an unguarded kernel takes by way of `aligned`', async () => {
    const step = context.subBufferAlignment / 4;
    const whole = context.allocate('int', 3 * step);
    const part = whole.subBuffer(step + 2, 2);
    part.write(Int32Array.of(5, 6));
    const unguarded = await context.build(basics, { guard: false });
    expect(() => unguarded.kernels.shift({ global: 2 }, 1, part)).toThrow(
      /multiple of \d+.*aligned/,
    );
    const { buffer, offset } = part.aligned;
    expect([part.byteOffset, buffer.byteOffset, offset]).toEqual([4 * step + 8, 4 * step, 2]);
    kernels.shift({ global: 2, offset }, 1, buffer);
    expect([...(await whole.read({ offset: step + 1, length: 4 }))]).toEqual([0, 11, 13, 0]);
    const others = [whole, whole.subBuffer(step, 2), whole.subBuffer(step + 3, 0)];
    expect(others.map((other) => part.overlaps(other))).toEqual([true, false, false]);
    expect(whole.aligned).toEqual({ buffer: whole, offset: 0 });
    part.dispose();
    expect(buffer.disposed).toBe(true);
    expect(() => whole.as('char').subBuffer(1, 4).as('int').aligned).toThrow(/cannot address/);
  });

  test('takes empty arrays and ranges as no-ops', async () => {
    const empty = await context.upload(new Float32Array(0));
    await kernels.saxpy({ global: empty.length }, 2, empty, empty);
    await empty.fill(1);
    await empty.copyTo(empty.subBuffer(0));
    expect(await empty.read()).toEqual(new Float32Array(0));
    const one = await context.upload(Int32Array.of(5));
    await one.write(new Int32Array(0), { offset: 1 });
    await kernels.shift({ global: [4, 0], local: [3, 3] }, 1, one);
    expect(await one.read()).toEqual(Int32Array.of(5));
  });

  test('copies a small write at once', async () => {
    const buffer = context.allocate(Int32Array, 2);
    const data = Int32Array.of(1, 2);
    kernels.spin({ global: 1 }, buffer);
    buffer.write(data);
    data.fill(9);
    expect([...(await buffer.read())]).toEqual([1, 2]);
  });

  test('keeps large transfers in order with the commands around them', async () => {
    const buffer = context.allocate(Int32Array, large);
    buffer.write(count(large));
    kernels.shift({ global: large }, 1, buffer);
    const first = buffer.read();
    buffer.fill(4);
    const shared = buffer.read(new Int32Array(new SharedArrayBuffer(large * 4)));
    expect(bytes(await first).equals(bytes(count(large).map((i) => 2 * i + 1)))).toBe(true);
    expect(new Set(await shared)).toEqual(new Set([4]));
  });

  test.each([4, large])('survives an array of %i that shrinks in flight', async (length) => {
    const memory = () => new ArrayBuffer(length * 4, { maxByteLength: length * 4 });
    const [source, target] = [new Int32Array(memory()).fill(3), new Int32Array(memory())];
    const buffer = context.allocate(Int32Array, length);
    buffer.write(source);
    const read = buffer.read(target);
    source.buffer.resize(0);
    target.buffer.resize(4);
    await expect(read).rejects.toThrow(/detached .* or shrunk/);
    expect(new Set(await buffer.read())).toEqual(new Set([3]));
  });

  test.each([
    ['a plain array', (b) => b.write([1]), TypeError, /needs an Int32Array, but got an array of 1/],
    ['another type', (b) => b.write(new Float32Array(1)), TypeError, /got a Float32Array/],
    ['a detached array', (b) => b.write(detach(new Int32Array(1))), TypeError, /detached/],
    [
      'too long an array',
      (b) => b.read(new Int32Array(5)),
      RangeError,
      /past the end of a buffer of 4/,
    ],
    ['too short an array', (b) => b.read(new Int32Array(1), { length: 2 }), RangeError, /holds 1/],
    ['an offset past the end', (b) => b.read({ offset: 5 }), RangeError, /offset 5 is past/],
    ['a negative offset', (b) => b.fill(0, { offset: -1 }), RangeError, /offset must be a whole/],
    ['an ArrayBuffer', (b) => b.read(new ArrayBuffer(16)), TypeError, /got an ArrayBuffer/],
    ['a promise of options', (b) => b.fill(0, Promise.resolve()), TypeError, /`await` missing/],
    ['a misspelt option', (b) => b.read({ ofset: 1 }), TypeError, /no option 'ofset'/],
    ['a fraction for an int', (b) => b.fill(0.5), RangeError, /needs an integer/],
    [
      'an overlapping copy',
      (b) => b.copyTo(b, { length: 2, targetOffset: 1 }),
      RangeError,
      /overlap/,
    ],
    ['a type that does not divide', (b) => b.as('float8'), RangeError, /no whole number of float8/],
    ['an unknown type', () => context.allocate('float5', 1), TypeError, /element type must be/],
    ['a disposed buffer', (b) => (b.as('uint').dispose(), b.read()), TypeError, /is disposed/],
    [
      'too much memory',
      () => context.allocate('char', context.maxAllocation + 1),
      RangeError,
      /limit/,
    ],
    [
      'a promise in after',
      (b) => b.read({ after: Promise.resolve() }),
      TypeError,
      /completion.event/,
    ],
  ])('refuses %s at once', (_name, misuse, Kind, message) => {
    const attempt = () => misuse(context.allocate(Int32Array, 4));
    expect(attempt).toThrow(Kind);
    expect(attempt).toThrow(message);
  });

  test('is not fooled by a getter that disposes of the buffer', () => {
    const buffer = context.allocate(Int32Array, 4);
    const options = {
      get after() {
        return buffer.dispose();
      },
    };
    expect(() => buffer.write(count(4), options)).toThrow(/is disposed/);
  });
});
