import { createContext } from 'clhost';
import { expect, test } from 'vitest';
import { renderScene } from '../../examples/image-pipeline/scene.js';

test("renders the same in the driver's work-groups as one pixel at a time", async () => {
  await using context = await createContext();
  const size = [160, 96];
  const { picture } = await renderScene(context, ...size);

  const source = new URL('../../examples/image-pipeline/scene.cl', import.meta.url);
  const { kernels } = await context.buildFile(source);
  const canvas = context.allocate('uchar4', size[0] * size[1]);
  kernels.render({ global: size, local: [1, 1] }, canvas, size);
  const alone = await canvas.read();

  // Rounding may tip a ray over an outline here and there.
  const different = alone.filter((value, index) => Math.abs(value - picture.data[index]) > 2);
  expect(different.length).toBeLessThan(alone.length / 200);
});
