import { randomFillSync } from 'node:crypto';
import { createContext } from 'clhost';
import { afterAll, describe, expect, test } from 'vitest';
import { withCopyEngines } from '../../support/copy-engines.js';
import { needs } from '../../support/prerequisites.js';
import { product } from '../../support/regions.js';

const random = (shape) => randomFillSync(new Uint32Array(product(shape)));
const same = (a, b) => expect(Buffer.from(a.buffer).equals(Buffer.from(b.buffer))).toBe(true);

/** The plain model, a row at a time. */
function copyBox(source, from, target, to, [width, rows = 1, slices = 1]) {
  const start = ({ shape: [w, h = 1], origin: [x, y = 0, z = 0] }, row, slice) =>
    ((z + slice) * h + y + row) * w + x;
  for (let slice = 0; slice < slices; slice++) {
    for (let row = 0; row < rows; row++) {
      const first = start(from, row, slice);
      target.set(source.subarray(first, first + width), start(to, row, slice));
    }
  }
}

const holders = {
  rectangle(context, shape) {
    const buffer = context.allocate(Uint32Array, product(shape));
    return {
      holder: buffer,
      write: (data, options) => buffer.writeRect(data, { shape, ...options }),
      read: (into, options) => buffer.readRect(into, { shape, ...options }),
    };
  },
  image(context, [width, height, depth]) {
    const image = context.createImage({ width, height, depth, format: 'r32uint' });
    return { holder: image, write: image.write.bind(image), read: image.read.bind(image) };
  },
};

describe.each(['its own memory', 'a separate memory'])('in %s', async (memory) => {
  const context = await createContext();
  if (memory === 'a separate memory') withCopyEngines(context);
  afterAll(() => context.close());

  // Each is over 4 MiB, and so goes in bands: of rows, of slices, of the rows of one slice, of cells.
  test.for([
    ['rectangle', [1501, 1203]],
    ['rectangle', [211, 97, 83]],
    ['rectangle', [1201, 1003, 1]],
    ['rectangle', [1_300_001, 1]],
    ['image', [1501, 1203]],
    ['image', [211, 97, 83]],
  ])('a large %s of %j moves whole, and nothing around it', async ([kind, size]) => {
    if (kind === 'image') await needs('images');
    const around = (margin) => ({
      shape: size.map((extent) => extent + (extent > 1 ? 2 * margin : 0)),
      origin: size.map((extent) => (extent > 1 ? margin : 0)),
    });
    const device = around(1);
    const { holder, write, read } = holders[kind](context, device.shape);
    const model = new Uint32Array(product(device.shape));
    for (const [margin, borrow] of [
      [0, false],
      [2, true],
      [3, false],
    ]) {
      const host = around(margin);
      const where = { origin: device.origin, size, hostShape: host.shape, hostOrigin: host.origin };
      const data = random(host.shape);
      await write(data, { ...where, borrow });
      copyBox(data, host, model, device, size);
      same(await holder.read(), model);

      const into = random(host.shape);
      const expected = into.slice();
      copyBox(model, device, expected, host, size);
      same(await read(into, where), expected);
    }
    holder.dispose();
  });
});
