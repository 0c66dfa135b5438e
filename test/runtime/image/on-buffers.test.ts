import { createContext } from 'clhost';
import { afterAll, describe, expect, test } from 'vitest';
import { needs } from '../../support/prerequisites.js';

const context = await createContext();
afterAll(() => context.close());
const { info } = context.devices[0];
needs('images');

const format = 'rgba32float';
const count = (length) => Float32Array.from({ length }, (_, index) => index);

describe('an image on a buffer', async () => {
  const source = `
    kernel void twice(read_only image1d_buffer_t in, write_only image1d_buffer_t out) {
      int x = get_global_id(0);
      write_imagef(out, x, 2 * read_imagef(in, x));
    }
    kernel void pick(read_only image2d_t in, global float *out) {
      *out = read_imagef(in, (int2)(1, 1)).x;
    }`;
  const { kernels } = info.imageSupport ? await context.build(source) : {};
  const over = (buffer) => context.createImage({ buffer, width: buffer.length / 4, format });

  test('shares its bytes, in call order across queues', async () => {
    const [input, output] = [context.allocate('float', 8), context.allocate('float', 8)];
    const images = [input, output].map(over);
    const after = context.createUserEvent();
    input.write(count(8), { after, queue: context.createQueue() });
    kernels.twice({ global: 2, queue: context.createQueue() }, ...images);
    const read = output.read();
    after.complete();
    expect(await read).toEqual(count(8).map((value) => 2 * value));
    expect(images[0].kind).toBe('1d-buffer');
  });

  test('may lie on a sub-buffer, and outlives both', async () => {
    await needs('a driver that takes every kind of image');
    const skipped = context.subBufferAlignment / 4;
    const before = context.liveBytes;
    const whole = await context.upload(count(skipped + 8));
    const part = whole.subBuffer(skipped);
    if (context.devices[0].id.startsWith('pocl'))
      return expect(() => over(part)).toThrow(/no images on sub-buffers/);
    const image = over(part);
    const output = context.allocate('float', 8);
    expect(context.liveBytes).toBeLessThanOrEqual(before + whole.byteLength + output.byteLength);
    whole.dispose();
    part.dispose();
    context.allocate('float', whole.length);
    kernels.twice({ global: 2 }, image, over(output));
    const expected = count(8).map((value) => skipped + value);
    expect(await output.read()).toEqual(expected.map((value) => 2 * value));
    expect(await image.read()).toEqual(expected);
  });

  test('is written and copied, also to and from its own buffer', async () => {
    const buffer = context.allocate('float', 16);
    const image = over(buffer);
    image.write(count(8), { size: [2] });
    expect(() => image.fill(9)).toThrow(/Fill the buffer/);
    buffer.fill(9, { offset: 12 });
    image.copyTo(buffer, { size: [2], offset: 4 });
    expect([...(await buffer.read())].join('')).toBe('0123012345679999');
    image.copyFrom(buffer, { size: [2], offset: 8, origin: [1] });
    image.copyTo(over(buffer), { origin: [1], size: [2] });
    expect([...(await image.read())].join('')).toBe('4567999999999999');
    const own = context.createImage({ width: 2, format });
    image.copyTo(own, { size: [2] });
    own.copyTo(image, { targetOrigin: [2] });
    expect([...(await buffer.read())].join('')).toBe('4567999945679999');
  });

  test('is refused where it does not fit', () => {
    const buffer = context.allocate('float', 8);
    const create = (options) => () => context.createImage({ buffer, width: 1, format, ...options });
    expect(create({ width: 3 })).toThrow(
      /3 pixels of rgba32float take 48 bytes, but the buffer has 32/,
    );
    expect(create({ layers: 1 })).toThrow(/no 'depth' and no 'layers'/);
    expect(create({ buffer: count(8) })).toThrow(/'buffer'.* needs a buffer/);
    expect(create({ buffer: buffer.subBuffer(1) })).toThrow(/starts at byte 4/);
    expect(() => kernels.twice({ global: 1 }, buffer, buffer)).toThrow(/createImage\({ buffer/);
    expect(() => kernels.twice({ global: 1 }, over(buffer), over(buffer))).toThrow(/two images/);
    buffer.dispose();
    expect(create()).toThrow(/the buffer is disposed/);
  });

  test('has two dimensions where the device allows that', async () => {
    const width = 2 * (info.imagePitchAlignment || 1);
    const buffer = await context.upload(count(8 * width));
    const create = (width) => context.createImage({ buffer, width, height: 2, format });
    if (!info.imagePitchAlignment) return expect(() => create(width)).toThrow(/no 2D images on a/);
    const picked = context.allocate('float', 1);
    kernels.pick({ global: 1 }, create(width), picked);
    expect(await picked.read()).toEqual(Float32Array.of(4 * (width + 1)));
    if (width > 2) expect(() => create(width - 1)).toThrow(/Pad the rows/);
  });
});

test.each([
  [3, /uploadImage: a pixel of rgba8unorm takes 4 .* 3 for each pixel.* alpha channel/],
  [1, /1 for each pixel. Give the 'format'/],
  [2.5, /Check the width/],
])('a picture with %s items a pixel is refused with advice', async (channels, message) => {
  const picture = { width: 2, height: 3, data: new Uint8Array(6 * channels) };
  await expect(context.uploadImage(picture)).rejects.toThrow(message);
});
