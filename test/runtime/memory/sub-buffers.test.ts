import { expect, test } from 'vitest';
import { evaluate } from '../../support/child.js';
import { basics } from '../../support/contexts.js';
import { needs } from '../../support/prerequisites.js';

test('sub-buffers can come and go while commands use their whole', async () => {
  await needs('a driver that compiles kernels');
  const sums = await evaluate(`
    import { createContext } from 'clhost';
    const context = await createContext();
    const { kernels } = await context.build(${JSON.stringify(basics)});
    const side = Math.max(context.subBufferAlignment / 4, 256);
    const ones = await context.upload(new Float32Array(8 * side).fill(1));
    const sums = [];
    for (let round = 0; round < 5; round++) {
      const whole = context.allocate('float', 8 * side);
      for (let step = 0; step < 4000; step++) {
        const part = whole.subBuffer((step % 8) * side, side);
        kernels.saxpy({ global: side }, 1, ones, part);
        part.dispose();
        const launch = kernels.saxpy({ global: whole.length }, 1, ones, whole);
        if (step % 20 === 19) await launch;
      }
      sums.push(...new Set(await whole.read()));
      whole.dispose();
    }
    await context.close();
    console.log(JSON.stringify(sums));`);
  expect(sums).toEqual(Array(5).fill(4500));
});
