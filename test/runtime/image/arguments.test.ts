import { createContext, sampler } from 'clhost';
import { afterAll, describe, expect, test } from 'vitest';
import { pack, unpack } from '../../../src/format/program-binary.js';
import { counting, product } from '../../support/regions.js';
import { needs } from '../../support/prerequisites.js';

const context = await createContext();
afterAll(() => context.close());
const { info } = context.devices[0];
needs('images');

const kinds = [
  ['image1d_t', { width: 5 }, 'x'],
  ['image2d_t', { width: 5, height: 3 }, '(int2)(x, y)'],
  ['image3d_t', { width: 5, height: 3, depth: 2 }, '(int4)(x, y, z, 0)'],
  ['image1d_array_t', { width: 5, layers: 3 }, '(int2)(x, y)'],
  ['image2d_array_t', { width: 5, height: 3, layers: 2 }, '(int4)(x, y, z, 0)'],
].filter(([type]) => type !== 'image3d_t' || info.extensions.includes('cl_khr_3d_image_writes'));

const source = [
  '#ifdef cl_khr_3d_image_writes\n#pragma OPENCL EXTENSION cl_khr_3d_image_writes : enable\n#endif\n',
  ...kinds.map(
    ([type, , at]) => `kernel void twice_${type}(${type} in, write_only ${type} out) {
      int x = get_global_id(0), y = get_global_id(1), z = get_global_id(2);
      write_imagef(out, ${at}, 2 * read_imagef(in, ${at}));
    }`,
  ),
  `kernel void pick(read_only image2d_t in, sampler_t how, float x, global float *out) {
    *out = read_imagef(in, how, (float2)(x, 0.5f)).x;
  }
  typedef image2d_t picture;
  typedef sampler_t manner;
  typedef struct { int x, y; } image2d_size_t;
  kernel void resize(global image2d_size_t *size, image2d_size_t to) { *size = to; }
  kernel void hidden(picture in) {}
  kernel void hidden_sampler(manner how) {}`,
];
const program = await context.build(info.imageSupport ? source : 'kernel void nothing(int a) {}');
const { kernels } = program;

const floats = (options) =>
  context.createImage({ width: 2, height: 1, format: 'rgba32float', ...options });
const twice = (input, output, from = program) =>
  from.kernels.twice_image2d_t({ global: [2, 1] }, input, output);

test.each(kinds)(
  'a kernel reads and writes %s, in call order across queues',
  async (type, extents) => {
    const [first, second] = [0, 1].map(() =>
      context.createImage({ ...extents, format: 'rgba32float' }),
    );
    const data = counting(Float32Array, product(first.shape) * 4);
    const kernel = kernels[`twice_${type}`];
    first.write(data);
    kernel({ global: first.shape, queue: context.createQueue() }, first, second);
    kernel({ global: first.shape, queue: context.createQueue() }, second, first);
    second.dispose();
    expect(await first.read()).toEqual(data.map((value) => 4 * value));
  },
);

test.each([
  [{}, 9, 20],
  [{ addressing: 'clamp' }, 9, 0],
  [{ addressing: 'none' }, 0.75, 10],
  [{ normalized: true }, 0.75, 20],
  [{ filter: 'linear' }, 1, 15],
  [{ filter: 'linear', addressing: 'none' }, 1, 15],
  [{ normalized: true, addressing: 'repeat' }, 1.25, 10],
  [{ normalized: true, addressing: 'mirrored-repeat' }, 1.25, 20],
])('a sampler of %o finds at %d the value %d', async (options, x, value) => {
  const [image, out] = [floats({ access: 'read_only' }), context.allocate('float', 1)];
  image.write(Float32Array.of(10, 0, 0, 0, 20, 0, 0, 0));
  kernels.pick({ global: 1 }, image, sampler(options), x, out);
  expect((await out.read())[0]).toBeCloseTo(value, 1);
});

test('one sampler serves several contexts, up to their closing', async () => {
  const how = sampler();
  for (const value of [1, 2]) {
    const own = await createContext();
    const { pick } = (await own.loadBinary(await program.binaries())).kernels;
    const image = await own.uploadImage({
      width: 1,
      height: 1,
      data: Float32Array.of(value, 0, 0, 0),
    });
    const out = own.allocate('float', 1);
    pick({ global: 1, queue: own.createQueue() }, image, how, 0, out);
    const [read] = await Promise.all([out.read(), own.close()]);
    expect(read).toEqual(Float32Array.of(value));
  }
});

/** Some drivers have only 2.0 or only 3.0, and not all say which. */
const buildModern = (text) =>
  context
    .build(text, { flags: '-cl-std=CL2.0' })
    .catch(() => context.build(text, { flags: '-cl-std=CL3.0' }));

test('a read_write parameter updates an image in place', async () => {
  await needs('read_write images');
  const { add } = (
    await buildModern(
      `kernel void add(read_write image2d_t image) {
        int2 at = (int2)(get_global_id(0), 0);
        write_imagef(image, at, read_imagef(image, at) + 1);
      }`,
    )
  ).kernels;
  const image = floats();
  for (let round = 0; round < 3; round++) add({ global: 2 }, image);
  expect(await image.read()).toEqual(new Float32Array(8).fill(3));
  expect(() => add({ global: 2 }, floats({ access: 'write_only' }))).toThrow(/is write_only/);
});

test('a depth parameter takes depth images, and no other does', async () => {
  const format = 'depth32float';
  await needs({ 'depth images': context.imageFormats().includes(format) });
  const { probe } = (
    await buildModern(
      `kernel void probe(read_only image2d_depth_t image, global float *out) {
        *out = read_imagef(image, (int2)(1, 0));
      }`,
    )
  ).kernels;
  const [depths, out] = [floats({ format }), context.allocate('float', 1)];
  depths.write(Float32Array.of(0.25, 0.5));
  probe({ global: 1 }, depths, out);
  expect(await out.read()).toEqual(Float32Array.of(0.5));
  expect(() => probe({ global: 1 }, floats(), out)).toThrow(/image of depths/);
  expect(() => twice(depths, floats())).toThrow(/image of colours/);
});

const one = { global: 1 };

test('bytes are not taken for a queue that a typedef hides', async () => {
  await needs('a driver that takes every kind of image');
  const attempt = async () => {
    const built = await buildModern('typedef queue_t line; kernel void join(line where) {}');
    built.kernels.join(one, BigUint64Array.of(8n));
  };
  // Only the compiler of a device that can enqueue kernels has to know the type.
  await expect(attempt()).rejects.toThrow(
    info.maxOnDeviceQueues
      ? /cannot pass queues/
      : /cannot pass queues|error: (.*'queue_t'|pointer arguments to kernel)/,
  );
});

test('a struct is no image, whatever its name', async () => {
  const size = context.allocate('int', 2);
  kernels.resize(one, size, Int32Array.of(3, 4));
  expect(await size.read()).toEqual(Int32Array.of(3, 4));
});

const disposed = () =>
  context.scope(() =>
    (
      (image) => () =>
        image
    )(floats()),
  )();

test.each([
  [
    () => twice(floats({ layers: 2 }), floats()),
    /parameter 1 \(read_only image2d_t in\) needs a 2d image of colours, but got a 2d-array image/,
  ],
  [() => twice(floats(), null), /parameter 2 .* needs a 2d image/],
  [() => twice(context.allocate('float', 8), floats()), /createImage/],
  [() => twice(new BigUint64Array(1), floats()), /needs a 2d image/],
  [() => twice(floats({ access: 'write_only' }), floats()), /parameter 1 .* is write_only/],
  [() => twice(floats(), floats({ access: 'read_only' })), /parameter 2 .* is read_only/],
  [() => twice(...Array(2).fill(floats())), /Use two images/],
  [() => twice(disposed(), floats()), /the image is disposed/],
  [() => kernels.pick(one, floats(), { filter: 'linear' }, 0, null), /needs a sampler/],
  [
    () => kernels.pick(one, floats(), sampler(), 0, floats()),
    /needs a buffer .* but got a 2d image/,
  ],
  [() => kernels.hidden(one, context.allocate('float', 4)), /needs a 2d image/],
  [() => kernels.hidden_sampler(one, floats()), /needs a sampler/],
  [() => sampler({ addressing: 'repeat' }), /needs `normalized: true`/],
  [() => sampler({ filter: 'cubic' }), /one of 'nearest', 'linear'/],
])('refuses %s', (call, message) => {
  expect(call).toThrow(message);
});

describe('signatures that were stored without access qualifiers', () => {
  const signatures = { twice_image2d_t: ['image2d_t in', '__write_only image2d_t out'] };

  async function load(options) {
    const image = await unpack((await program.binaries())[0]);
    for (const { parameters } of image.signatures)
      for (const item of parameters) delete item.access;
    return context.loadBinary(await pack(image), options);
  }

  test('take images that allow any access, and count them as written', async () => {
    const [input, output] = [floats(), floats()];
    input.fill(4, { queue: context.createQueue() });
    twice(input, output, await load());
    expect(await output.read({ queue: context.createQueue() })).toEqual(
      new Float32Array(8).fill(8),
    );
  });

  test('refuse another dimension, and all that a qualifier could forbid', async () => {
    const stored = await load();
    expect(() => twice(floats({ layers: 1 }), floats(), stored)).toThrow(/needs a 2d image/);
    expect(() => twice(floats(), floats({ access: 'read_only' }), stored)).toThrow(/'signatures'/);
    expect(() => twice(...Array(2).fill(floats()), stored)).toThrow(/Use two images/);
  });

  test('can be completed, but not contradicted', async () => {
    const output = floats({ access: 'write_only' });
    const input = floats({ access: 'read_only' });
    input.fill(1);
    twice(input, output, await load({ signatures }));
    expect(await output.read()).toEqual(new Float32Array(8).fill(2));
    const wrong = { twice_image2d_t: ['image3d_t in', 'write_only image2d_t out'] };
    await expect(load({ signatures: wrong })).rejects.toThrow(/the signature says/);
  });
});
