import { expect, test } from 'vitest';
import { evaluate } from '../support/child.js';
import { needs } from '../support/prerequisites.js';
import { standIn, standInNeeds } from '../support/stand-in/index.js';

needs(...standInNeeds);

const opening = `
  const context = await (await import('clhost')).createContext();
  const show = async (memory) => console.log(JSON.stringify([...(await memory.read())]));`;

test("fills that nobody awaits take effect on Apple's driver", async () => {
  const script = `${opening}
    const buffer = await context.upload(Uint8Array.of(1, 1, 1, 1, 1, 1));
    const image = await context.uploadImage({ width: 1, height: 1, data: new Uint8Array(4) });
    buffer.fill(2, { length: 1 });
    buffer.fill(3, { offset: 1, length: 1 });
    image.fill(1);
    image.copyTo(buffer, { offset: 2 });
    await show(buffer);`;
  expect(await evaluate(script, { env: standIn('apple') })).toEqual([2, 3, 255, 255, 255, 255]);
});

test('an image is copied to the middle of a buffer on rusticl', async () => {
  const script = `${opening}
    const image = await context.uploadImage({ width: 1, height: 1, data: Uint8Array.of(1, 2, 3, 4) });
    const buffer = context.allocate('uchar', 8);
    image.copyTo(buffer, { offset: 4 });
    await show(buffer);`;
  expect(await evaluate(script, { env: standIn('rusticl') })).toEqual([0, 0, 0, 0, 1, 2, 3, 4]);
});
