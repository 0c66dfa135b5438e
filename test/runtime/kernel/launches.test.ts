import { createContext, local } from 'clhost';
import { describe, expect, test } from 'vitest';
import { basics, onBothRoutes } from '../../support/contexts.js';
import { needs } from '../../support/prerequisites.js';

const source = `${basics}
  #ifdef cl_khr_fp64
  #pragma OPENCL EXTENSION cl_khr_fp64 : enable
  typedef double widest;
  #else
  typedef float widest;
  #endif
  typedef float real;
  typedef real length_t;
  typedef uint2 pair;
  typedef struct { char tag; float4 value; } Tagged;
  struct Opaque;
  enum Colour { RED, GREEN };
  kernel void scalars(char a, uchar b, short c, ushort d, int e, unsigned int f, long g, ulong h,
                      float i, widest j, global long *whole, global widest *real) {
    whole[0] = a; whole[1] = b; whole[2] = c; whole[3] = d;
    whole[4] = e; whole[5] = f; whole[6] = g; whole[7] = h;
    real[0] = i; real[1] = j;
  }
  kernel void vectors(float3 a, long2 b, uchar16 c, global float4 *out) {
    out[0] = (float4)(a, b.y + c.sf);
  }
  kernel void named(length_t a, pair p, Tagged t, enum Colour colour, global const Tagged *all,
                    global struct Opaque *opaque, global length_t *out) {
    out[0] = a + p.y + t.tag + t.value.w + colour + all[1].value.x;
  }
  kernel void halves(global const half *in, global float *out) { out[0] = vload_half(0, in); }
  kernel void reverse(global int *data, local int *scratch) {
    int i = get_local_id(0);
    scratch[i] = data[get_global_id(0)];
    barrier(CLK_LOCAL_MEM_FENCE);
    data[get_global_id(0)] = scratch[get_local_size(0) - 1 - i];
  }
  kernel void optional(global const int *maybe, constant int *table, global int *out) {
    out[0] = maybe ? maybe[0] : table[0];
  }
  kernel void ids(global int *out) {
    out[get_global_id(0) + 4 * get_global_id(1) + 8 * get_global_id(2)] = get_local_size(0);
  }
  kernel __attribute__((reqd_work_group_size(2, 1, 1))) void paired(global int *out) {
    out[0] = get_local_size(0);
  }
  void report(global int *out) {
    if (get_global_id(0) + get_global_id(1) > 0) return;
    vstore4((int4)(get_global_size(0), get_global_size(1), get_local_size(0), get_local_size(1)), 0, out);
  }
  kernel void extent(global int *out) { report(out); }
  kernel __attribute__((reqd_work_group_size(2, 1, 1))) void pairedExtent(global int *out) { report(out); }
  kernel void divide(int by, global int *out) { out[0] = 7 / by; }
  #ifdef __IMAGE_SUPPORT__
  kernel void sampled(read_only image2d_t picture, sampler_t sampler) {}
  #endif
  kernel void nothing() {}`;

onBothRoutes('launches', source, ({ loader, context, program }) => {
  const one = { global: 1 };
  const { extensions } = context.devices[0].info;
  const Widest = extensions.includes('cl_khr_fp64') ? Float64Array : Float32Array;
  const ints = (...values) => context.upload(Int32Array.from(values));
  const floats = (length) => context.allocate(Float32Array, length);

  describe.each(['source', 'binary'])('from %s', async (origin) => {
    const { kernels } =
      origin === 'source' ? program : await context.loadBinary(await program.binaries());
    const scalars = (change) => {
      const args = [
        0,
        0,
        0,
        0,
        0,
        0,
        0,
        0,
        0,
        0,
        context.allocate('long', 8),
        context.allocate(Widest, 2),
      ];
      return kernels.scalars(one, ...Object.assign(args, change));
    };
    const named = (change) => {
      const args = [0, [0, 0], new Uint8Array(32), 0, floats(16), null, floats(1)];
      return kernels.named(one, ...Object.assign(args, change));
    };

    test('runs saxpy', async () => {
      const x = await context.upload(Float32Array.of(1, 2, 3));
      const y = await context.upload(Float32Array.of(4, 5, 6));
      kernels.saxpy({ global: x.length }, 2, x, y);
      expect(await y.read()).toEqual(Float32Array.of(6, 9, 12));
    });

    test('passes every scalar at the end of its range', async () => {
      const [whole, real] = [context.allocate(BigInt64Array, 8), context.allocate(Widest, 2)];
      const values = [-128, 255, -32768, 65535, -(2 ** 31), 2 ** 32 - 1, -Number.MAX_SAFE_INTEGER];
      kernels.scalars(one, ...values, 2n ** 64n - 1n, 0.1, 0.1, whole, real);
      expect([...(await whole.read())]).toEqual([...values.map(BigInt), -1n]);
      expect([...(await real.read())]).toEqual([Math.fround(0.1), ...Widest.of(0.1)]);
    });

    test('sets an argument again when only its sign of zero changes', async () => {
      const real = context.allocate(Widest, 2);
      scalars({ 9: 0, 11: real });
      scalars({ 9: -0, 11: real });
      expect((await real.read())[1]).toBe(-0);
    });

    test('passes vectors as they were at the call', async () => {
      const out = floats(4);
      const a = [1, 2, 3];
      const gate = kernels.spin({ global: 1, queue: context.createQueue() }, await ints(0));
      kernels.vectors({ global: 1, after: gate }, a, [0n, 40], new Uint8Array(16).fill(2), out);
      a.fill(9);
      expect([...(await out.read())]).toEqual([1, 2, 3, 42]);
    });

    test('sees through typedefs, and passes structs as bytes', async () => {
      const tagged = new DataView(new ArrayBuffer(32));
      tagged.setInt8(0, 4);
      tagged.setFloat32(28, 8, true);
      const all = await context.upload(new Float32Array(16).fill(16));
      const out = floats(1);
      kernels.named(one, 0.5, [0, 2], tagged, 1, all, all, out);
      expect([...(await out.read())]).toEqual([31.5]);
    });

    test('passes buffers of half', async () => {
      const [input, out] = [context.allocate('half', 1), floats(1)];
      input.fill(-2.25);
      kernels.halves(one, input, out);
      expect([...(await out.read())]).toEqual([-2.25]);
    });

    test('gives each group its local memory', async () => {
      const data = await ints(1, 2, 3, 4, 5, 6);
      kernels.reverse({ global: 6, local: 3 }, data, local(Int32Array, 3));
      expect([...(await data.read())]).toEqual([3, 2, 1, 6, 5, 4]);
    });

    test('passes null pointers', async () => {
      const [given, table, out] = [await ints(1), await ints(2), await ints(0)];
      kernels.optional(one, given, table, out);
      const first = out.read();
      kernels.optional(one, null, table, out);
      expect([...(await first), ...(await out.read())]).toEqual([1, 2]);
    });

    test('refuses a buffer for an image', async () => {
      await needs('images');
      expect(() => kernels.sampled(one, floats(1), 0)).toThrow(/needs a 2d image/);
    });

    test('takes arguments by name, in any order', async () => {
      const [x, y] = [floats(2), floats(2)];
      x.fill(3);
      kernels.saxpy.named({ global: 2 }, { y, a: 2, x });
      await kernels.nothing.named(one, {});
      expect([...(await y.read())]).toEqual([6, 6]);
    });

    test('rounds `cover` up to whole groups, given, required or chosen', async () => {
      const extentOf = async (kernel, range) => {
        const out = context.allocate(Int32Array, 4);
        kernel(range, out);
        return [...(await out.read())];
      };
      const { extent, pairedExtent } = kernels;
      expect(await extentOf(extent, { cover: [5, 4], local: [4, 2] })).toEqual([8, 4, 4, 2]);
      expect(await extentOf(extent, { cover: 0, local: 4 })).toEqual([0, 0, 0, 0]);
      expect(await extentOf(pairedExtent, { cover: 3 })).toEqual([4, 1, 2, 1]);
      const [width, , group] = await extentOf(extent, { cover: 10_007 });
      expect(group).toBeGreaterThan(1);
      expect(width).toBe(Math.ceil(10_007 / group) * group);
    });

    test('takes three dimensions, offsets and a required group size', async () => {
      const out = context.allocate(Int32Array, 16);
      kernels.ids({ global: [2, 1, 2], local: [2, 1, 1], offset: [1, 1, 0] }, out);
      kernels.paired({ global: 2 }, out);
      await kernels.nothing(one);
      expect((await out.read()).join('')).toBe('2000022000000220');
    });

    test.each(
      [
        [
          () => kernels.saxpy(one, 1, floats(1)),
          TypeError,
          /saxpy: takes 3 arguments .* but got 2/,
        ],
        [
          () => kernels.saxpy(1, floats(1), floats(1)),
          TypeError,
          /saxpy: expected an object with global/,
        ],
        [
          () => kernels.saxpy(one, 1, new Float32Array(1), floats(1)),
          TypeError,
          'saxpy: parameter 2 (global const float *x) needs a buffer of Float32Array, but got a Float32Array on the host. Pass `await context.upload(x)`.',
        ],
        [
          () => kernels.shift(one, 1, floats(1)),
          TypeError,
          /\*y\) needs a buffer of Int32Array, but got a buffer of Float32Array/,
        ],
        [() => kernels.shift(one, 1, Promise.resolve()), TypeError, /`await` missing/],
        [() => kernels.shift(one, 1, undefined), TypeError, /parameter 2 .* got undefined/],
        [() => kernels.shift(one, 1, local(Int32Array, 1)), TypeError, /got local memory/],
        [() => kernels.shift(one, floats(1), null), TypeError, /\(int k\) needs/],
        [() => kernels.shift(one, '1', null), TypeError, /\(int k\) needs an integer/],
        [() => kernels.shift(one, 1.5, null), RangeError, /\(int k\) needs an integer/],
        [() => scalars({ 0: 128 }), RangeError, /\(char a\) needs an integer from -128 to 127/],
        [() => scalars({ 5: -1 }), RangeError, /\(uint f\)/],
        [() => scalars({ 6: 2 ** 53 }), RangeError, /\(long g\) needs a bigint or a safe integer/],
        [() => scalars({ 7: 2n ** 64n }), RangeError, /\(ulong h\)/],
        [() => scalars({ 8: 1n }), TypeError, /\(float i\) needs a number/],
        [() => named({ 1: [1, 2, 3] }), TypeError, /\(pair p\) needs an array of 2 numbers/],
        [() => named({ 1: [1, -2] }), RangeError, /\(pair p\) needs an integer from 0/],
        [() => named({ 2: new Uint8Array(17) }), RangeError, /\(Tagged t\) needs 32 bytes/],
        [() => named({ 4: floats(5) }), RangeError, /whole number of Tagged, which take 32 bytes/],
        [
          () => named({ 6: context.allocate('int', 1) }),
          TypeError,
          /length_t \*out\) needs a buffer of Float32Array/,
        ],
        [() => kernels.reverse(one, null, floats(1)), TypeError, /Pass `local\(type, length\)`/],
        [
          () => kernels.reverse(one, null, local('float', 1)),
          TypeError,
          /needs local memory of Int32Array/,
        ],
        [
          () => kernels.reverse(one, null, local('int', 2 ** 30)),
          RangeError,
          /bytes of local memory \(local int \*scratch/,
        ],
        [() => kernels.shift.named(one, { k: 1 }), TypeError, /got no argument for global int \*y/],
        [
          () => kernels.shift.named(one, { k: 1, x: null }),
          TypeError,
          /no parameter 'x'. Parameters: k, y/,
        ],
        [() => kernels.shift.named(one, [1, null]), TypeError, /shift.named needs an object/],
        [
          () => kernels.shift.named(one, { k: 0.5, y: null }),
          RangeError,
          /\(int k\) needs an integer from/,
        ],
        [() => kernels.nothing({ global: 1, cover: 1 }), TypeError, /but not both/],
        [() => kernels.nothing({ cover: 1.5 }), RangeError, /'cover' must be a whole number/],
        [() => kernels.nothing({ cover: 4, local: 0 }), RangeError, /'local' \(0\) is empty/],
        [() => kernels.nothing({}), TypeError, /nothing: 'global' must be a number/],
        [() => kernels.nothing({ global: -1 }), RangeError, /'global' must be a whole number/],
        [() => kernels.nothing({ global: [1, 1, 1, 1] }), RangeError, /has 4 dimensions/],
        [
          () => kernels.nothing({ global: [2, 2], local: 2 }),
          RangeError,
          /must have 2, as 'global' does/,
        ],
        [() => kernels.nothing({ global: 10, local: 4 }), RangeError, /does not divide/],
        [() => kernels.nothing({ global: 4, local: 0 }), RangeError, /is empty/],
        [
          () => kernels.nothing({ global: 2 ** 20, local: 2 ** 20 }),
          RangeError,
          /work-items in a group/,
        ],
        [() => kernels.nothing({ global: [2 ** 40, 2 ** 40] }), RangeError, /Launch it in parts/],
        [() => kernels.nothing({ global: 1, locl: 1 }), TypeError, /no option 'locl'/],
        [
          () => kernels.paired({ global: 4, local: 4 }, null),
          RangeError,
          /2 x 1 x 1 that the kernel requires/,
        ],
      ].map((row) => row.toReversed()),
    )('refuses with %s', (message, Kind, misuse) => {
      expect(misuse).toThrow(Kind);
      expect(misuse).toThrow(message);
    });
  });

  test('refuses disposed objects and those of another context', async () => {
    const { shift } = program.kernels;
    const other = await createContext({ loader });
    const [gone, queue] = [await ints(1), context.createQueue()];
    gone.dispose();
    queue.dispose();
    expect(() => shift(one, 1, gone)).toThrow(/shift: parameter 2 .* the buffer is disposed/);
    expect(() => shift(one, 1, other.allocate('int', 1))).toThrow(/parameter 2 .* another context/);
    expect(() => shift({ global: 1, queue }, 1, context.allocate('int', 1))).toThrow(
      /the queue is disposed/,
    );
    expect(() => shift({ global: 1, queue: other.queue }, 1, null)).toThrow(/another context/);
    await other.close();
  });

  test('runs a kernel with kilobytes of private memory in the driver’s own groups', async () => {
    await needs('a driver that compiles kernels');
    const { kernels } = await context.build(`kernel void f(global int *o) {
      int a[2048], i = get_global_id(0);
      for (int n = 0; n < 2048; n++) a[n] = n + o[i];
      o[i] = a[(i + o[i]) % 2048];
    }`);
    const out = context.allocate(Int32Array, 8192);
    kernels.f({ global: 8192 }, out);
    expect((await out.read()).findIndex((value, i) => value !== i % 2048)).toBe(-1);
  });

  test('checks pointers to arrays, and refuses what would crash a CPU driver', async () => {
    // Other compilers refuse these kernels.
    await needs('a CPU');
    const { kernels } = await context.build(`typedef struct { int a[20000]; } Huge;
      kernel void huge(Huge h) {}
      kernel void rows(global float (*rows)[4]) {}`);
    await kernels.rows(one, floats(8));
    expect(() => kernels.rows(one, floats(6))).toThrow(/16 bytes each/);
    expect(() => kernels.huge(one, new Int32Array(20_000))).toThrow(/Pass it in a buffer/);
    expect(() => kernels.rows({ global: [65536, 65536], local: [1, 1] }, null)).toThrow(
      /work-groups/,
    );
  });

  test('binds a new buffer that got the handle of a disposed one', async () => {
    for (let round = 0; round < 20; round++) {
      const buffer = await ints(round);
      program.kernels.shift(one, 1, buffer);
      expect([...(await buffer.read())]).toEqual([2 * round + 1]);
      buffer.dispose();
    }
  });

  test('outlives a division by zero in a kernel', async () => {
    await needs('a driver that survives a division by zero');
    const out = await ints(0);
    await program.kernels.divide(one, 0, out);
    program.kernels.divide(one, 7, out);
    expect([...(await out.read())]).toEqual([1]);
  });
});
