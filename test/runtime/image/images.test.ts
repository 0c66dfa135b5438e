import { createContext } from 'clhost';
import fc from 'fast-check';
import { afterAll, describe, expect, test } from 'vitest';
import { collectGarbage } from '../../support/contexts.js';
import { internalOf } from '../../support/copy-engines.js';
import {
  boxesIn,
  boxesOf,
  cellsOf,
  copyBox,
  counting,
  originsIn,
  product,
  shapes,
} from '../../support/regions.js';
import { needs } from '../../support/prerequisites.js';

const context = await createContext();
afterAll(() => context.close());
needs('images');

const kinds = {
  '1d': ['width'],
  '2d': ['width', 'height'],
  '3d': ['width', 'height', 'depth'],
  '1d-array': ['width', 'layers'],
  '2d-array': ['width', 'height', 'layers'],
};

function imageOf(kind, shape, format, data) {
  const extents = Object.fromEntries(kinds[kind].map((name, axis) => [name, shape[axis]]));
  const image = context.createImage({ ...extents, format });
  if (data) image.write(data);
  return image;
}

const formats = fc.constantFrom(
  ['rgba8uint', Uint8Array],
  ['rgba16sint', Int16Array],
  ['rgba32float', Float32Array],
);

const regionOf = ({ origin, size }) => ({ origin, size });
const packedOf = ({ size }) => ({ shape: size, origin: [0, 0, 0], size });

/** Each step does one thing to the image, and the same to the model. It gives what to check later. */
const steps = {
  write({ image, model, box, other, Class }) {
    const data = counting(Class, product(other.shape) * 4, 100);
    image.write(data, { ...regionOf(box), hostShape: other.shape, hostOrigin: other.origin });
    copyBox(data, other, model, box, 4);
  },
  read({ image, model, box, other, Class }) {
    const into = counting(Class, product(other.shape) * 4, 100);
    const expected = into.slice();
    copyBox(model, box, expected, other, 4);
    return [
      image.read(into, { ...regionOf(box), hostShape: other.shape, hostOrigin: other.origin }),
      expected,
    ];
  },
  fill({ image, model, box, queue }) {
    image.fill([9, 8, 7, 6], { ...regionOf(box), queue });
    for (const cell of cellsOf(box)) model.set([9, 8, 7, 6], cell * 4);
  },
  copyOut({ image, model, box, other, Class, queue }) {
    if (other.shape.includes(0)) return;
    const kind = ['1d', '2d', '2d-array'][other.shape.length - 1];
    const target = imageOf(kind, other.shape, image.format);
    image.copyTo(target, { ...regionOf(box), targetOrigin: other.origin, queue });
    const expected = new Class(product(other.shape) * 4);
    copyBox(model, box, expected, other, 4);
    return [target.read(), expected];
  },
  copyWithin({ image, model, box, origin, queue }) {
    image.copyTo(image, { ...regionOf(box), targetOrigin: origin, queue });
    copyBox(model, box, model, { ...box, origin }, 4);
  },
  toBuffer({ image, model, box, Class, queue }) {
    const expected = new Class(product(box.size) * 4 + 8);
    const buffer = context.allocate(Class, expected.length);
    image.copyTo(buffer, { ...regionOf(box), offset: 4, queue });
    copyBox(model, box, expected.subarray(4), packedOf(box), 4);
    return [buffer.read(), expected];
  },
  fromBuffer({ image, model, box, Class, queue }) {
    const data = counting(Class, product(box.size) * 4 + 4, 50);
    const skipped = context.subBufferAlignment / Class.BYTES_PER_ELEMENT;
    const buffer = context.allocate(Class, skipped + data.length).subBuffer(skipped);
    buffer.write(data);
    image.copyFrom(buffer, { ...regionOf(box), offset: 4, queue });
    copyBox(data.subarray(4), packedOf(box), model, box, 4);
  },
};

function followModel(kind, names) {
  const queues = [context.queue, context.createQueue(), context.createQueue({ outOfOrder: true })];
  const stepsIn = (shape) =>
    boxesIn(shape).chain((box) =>
      fc.record({
        name: fc.constantFrom(...names),
        box: fc.constant(box),
        other: boxesOf(box.size),
        origin: originsIn(shape, box.size),
        lane: fc.nat(queues.length - 1),
      }),
    );
  const scripts = shapes(kinds[kind].length).chain((shape) =>
    fc.tuple(fc.constant(shape), fc.array(stepsIn(shape), { maxLength: 8 })),
  );
  const run = async ([format, Class], [shape, script]) => {
    const model = counting(Class, product(shape) * 4);
    const image = imageOf(kind, shape, format, model);
    expect([image.kind, image.shape, image.byteLength]).toEqual([kind, shape, model.byteLength]);
    const checks = script.map((step) =>
      steps[step.name]({ ...step, image, model, Class, queue: queues[step.lane] }),
    );
    for (const [read, expected] of checks.filter(Boolean)) expect(await read).toEqual(expected);
    expect(await image.read()).toEqual(model);
  };
  return fc.assert(
    fc.asyncProperty(formats, scripts, (...given) => context.scope(() => run(...given))),
    { seed: 1, numRuns: 50 },
  );
}

describe.each(Object.keys(kinds))('a %s image follows a plain model', (kind) => {
  test('through random reads, writes and fills', () =>
    followModel(kind, ['read', 'write', 'fill']));

  test('through those and random copies', async () => {
    if (kind === '1d-array') {
      await needs('a driver that takes every kind of image');
      const copy = imageOf(kind, [1, 2], 'rgba8uint').copyTo(context.allocate('uchar4', 2));
      const refused = await copy.then(
        () => false,
        ({ code }) => code === 'CL_INVALID_VALUE',
      );
      // NVIDIA's driver copies only the first layer.
      const isNvidia = /nvidia/i.test(context.devices[0].info.vendor);
      await needs({ 'copies of a whole 1D array': !(refused && isNvidia) });
    }
    await followModel(kind, Object.keys(steps));
  });
});

test('every format that the context lists starts as zeros, and keeps what is written', async () => {
  expect(context.imageFormats()).toEqual(expect.arrayContaining(['rgba8unorm', 'rgba32float']));
  for (const format of context.imageFormats()) {
    const image = context.createImage({ width: 5, height: 3, format });
    const zeros = await image.read();
    expect(
      zeros.every((value) => value === 0),
      format,
    ).toBe(true);
    const data = zeros.map((_, index) => index + 1);
    image.write(data);
    const region = { origin: [0, 2], size: [5, 1] };
    expect(await image.read(region), format).toEqual(data.slice((data.length * 2) / 3));
  }
});

test.each([
  ['rgba8unorm', [1, 0.2, 0, 1], Uint8Array.of(255, 51, 0, 255)],
  ['bgra8unorm', [1, 0.2, 0, 1], Uint8Array.of(0, 51, 255, 255)],
  ['rgba16float', [1, -2, 0, 0.5], Uint16Array.of(0x3c00, 0xc000, 0, 0x3800)],
  ['rgba32uint', 0xffff_fffe, new Uint32Array(4).fill(0xffff_fffe)],
  ['rgba8sint', -128, new Int8Array(4).fill(-128)],
])('fills %s with a colour as a kernel would write it', async (format, color, pixel) => {
  const image = context.createImage({ width: 1, height: 1, format });
  image.fill(color);
  expect(await image.read()).toEqual(pixel);
});

/** As in a browser, the fields are accessors of the class. */
class ImageData {
  #fields;
  constructor(data, width, height) {
    this.#fields = { data, width, height };
  }
  static {
    for (const key of ['data', 'width', 'height']) {
      Object.defineProperty(this.prototype, key, {
        get() {
          return this.#fields[key];
        },
      });
    }
    this.prototype[Symbol.toStringTag] = 'ImageData';
  }
}

test('takes and gives objects of the shape of ImageData', async () => {
  const data = counting(Uint8ClampedArray, 3 * 2 * 4);
  const image = await context.uploadImage(new ImageData(data, 3, 2));
  expect(image).toMatchObject({ kind: '2d', format: 'rgba8unorm', width: 3, height: 2 });
  expect(await image.readImageData()).toEqual({ width: 3, height: 2, data });

  image.write({ width: 1, height: 1, data: Buffer.of(0, 0, 0, 9) }, { origin: [2, 1] });
  const column = new ImageData(new Uint8ClampedArray(8), 1, 2);
  expect(await image.read(column, { origin: [2, 0] })).toBe(column);
  expect([...column.data]).toEqual([9, 10, 11, 12, 0, 0, 0, 9]);
  expect(await image.readImageData({ origin: [2, 0] })).toEqual({
    width: 1,
    height: 2,
    data: column.data,
  });
});

test('moves a large picture of floats, whole and in part', async () => {
  const [width, height] = [701, 300];
  const data = new Float32Array(width * height * 4).map((_, index) => index);
  const image = await context.uploadImage({ width, height, data });
  const into = new Float32Array(data.length);
  const part = (x, size) => ({
    origin: [x, 0],
    size: [size, height],
    hostShape: [width, height],
    hostOrigin: [x, 0],
  });
  await Promise.all([image.read(into, part(0, 1)), image.read(into, part(1, 700))]);
  expect(into.findIndex((value, index) => value !== index)).toBe(-1);
});

test('takes the memory of a disposed image only if that is just like it, and starts as zeros', async () => {
  const like = { width: 37, height: 5, format: 'rgba8uint' };
  const others = [{ width: 5, height: 37 }, { format: 'r32uint' }, { access: 'read_only' }];
  const first = context.createImage({ ...like, zero: false });
  const { handle } = internalOf(first);
  await first.fill(7);
  first.dispose();
  const unlike = others.map((other) => context.createImage({ ...like, ...other }));
  using buffer = await context.upload(new Uint32Array(37 * 5));
  using second = context.createImage(like);
  expect([...unlike, buffer].map((each) => internalOf(each).handle)).not.toContain(handle);
  expect(internalOf(second).handle).toBe(handle);
  expect(new Set(await second.read())).toEqual(new Set([0]));
  for (const image of unlike) image.dispose();
  await context.finish();
});

test('is counted, outlives dispose while in use, and is freed by scopes and the collector', async () => {
  const own = await createContext();
  const make = () => own.createImage({ width: 4, height: 4 });
  const image = make();
  const read = own.scope(() => [make().read(), image.read()]);
  expect(own.liveBytes).toBe(128);
  image.dispose();
  expect(await Promise.all(read)).toEqual([new Uint8Array(64), new Uint8Array(64)]);
  expect(() => image.read()).toThrow('read: the image is disposed.');
  await expect(own.uploadImage({ width: 1, height: 1, data: new Uint8Array(3) })).rejects.toThrow(
    RangeError,
  );
  expect(() => own.createImage({ width: 1, queue: context.queue })).toThrow(/another context/);
  expect(own.liveBytes).toBe(0);
  await make().fill(1);
  await expect.poll(() => collectGarbage().then(() => own.liveBytes)).toBe(0);
  expect(() => make().copyTo(small())).toThrow(/another context/);
  await own.close();
  expect(make).toThrow(/closed/);
});

const small = (options) => context.createImage({ width: 4, height: 4, ...options });

test.each([
  [() => context.createImage(), /'width' must be a whole number/],
  [() => small({ width: 0 }), /the width of a 2d image must be from 1 to/],
  [() => small({ layers: 2 ** 40 }), /the layers of a 2d-array image/],
  [() => small({ depth: 2, layers: 2 }), /no 'layers'/],
  [() => small({ format: 'rgba' }), /a name such as 'rgba8unorm'/],
  [
    () => small({ format: 'depth8sint' }),
    /no read_write 2d images of depth8sint. It has: .*rgba8unorm/,
  ],
  [() => small({ access: 'constructor' }), /one of 'read_only'/],
  [() => context.imageFormats({ kind: '4d' }), /'kind' needs one of '1d'/],
  [() => small().read({ origin: [0, 0, 0] }), /'origin' needs an array of 2/],
  [
    () => small().read({ origin: [3, 3], size: [2, 1] }),
    /past the edge of the image, which is 4 x 4/,
  ],
  [() => small().read(new Float32Array(64)), /an image of rgba8unorm needs a Uint8Array/],
  [() => small().write(new Uint8Array(48)), /room for 12 items of 4 bytes, not for 4 x 4/],
  [() => small().write({ width: 5, height: 1, data: new Uint8Array(20) }), /past the edge/],
  [() => small().write({ width: 2, height: 2, data: new Uint8Array(64) }), /has 64 bytes/],
  [() => small().write({ data: new Uint8Array(64) }), /the width must be/],
  [() => small().fill([255, 0, 0, 255]), /numbers from 0 to 1, but got 255/],
  [() => small().fill([1, 0, 0]), /red, green, blue, alpha/],
  [() => small({ format: 'rgba8uint' }).fill(256), /an integer from 0 to 255/],
  [() => small({ format: 'bgra8unorm' }).readImageData(), /needs an image of rgba8unorm/],
  [() => small({ layers: 2 }).readImageData(), /one deep/],
  [() => small().copyTo(small({ format: 'rgba8uint' })), /needs an image of rgba8unorm/],
  [() => small({ layers: 2 }).copyTo(small()), /past the edge/],
  [() => small().copyTo(context.allocate('uchar4', 16), { offset: 1 }), /past the end/],
  [() => small().copyFrom(context.allocate('float', 64)), /needs a buffer of Uint8Array/],
  [() => context.allocate('uchar', 64).copyTo(small()), /but got a 2d image of rgba8unorm/],
])('refuses %s', (call, message) => {
  expect(call).toThrow(message);
});
