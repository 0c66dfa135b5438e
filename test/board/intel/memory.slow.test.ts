/** Buffers of every kind, while the image of a board of Intel's runtime changes under them. */
import { expect, test } from 'vitest';
import { onEachRuntime } from '../../support/fpga/index.js';

/** Gives how many reads there were, and the steps of those that differ from the model. */
async function randomCalls({ open }, seed) {
  const random = (below) => (seed = (seed * 48271) % 2147483647) % below;
  const oneOf = (list) => list[random(list.length)];
  const { context, load } = await open();
  const kernels = [
    [(await load('add')).kernels.add, (x, k) => x + k],
    [(await load('triple')).kernels.triple, (x, k) => x * 3 + k],
  ];
  const queues = [undefined, context.createQueue()];
  const create = async () => ({
    buffer: await context[random(3) ? 'allocate' : 'allocatePinned']('int', 1024),
    model: new Int32Array(1024),
    parts: [],
  });
  const [wholes, checks] = [[await create(), await create(), await create()], []];

  for (let step = 1; step <= 400; step++) {
    const [whole, queue, action] = [oneOf(wholes), oneOf(queues), random(13)];
    const { buffer, model } = oneOf([whole, oneOf([whole, ...whole.parts])]);
    const before = model.slice();
    const check = (array) => (array.every((x, i) => x === before[i]) ? 0 : step);
    if (action < 5) {
      const [kernel, effect] = oneOf(kernels);
      kernel({ global: model.length, queue }, buffer, step);
      model.set(before.map((x) => effect(x, step)));
    } else if (action < 7) {
      checks.push(buffer.read({ queue }).then(check));
    } else if (action === 7) {
      buffer.fill(step, { queue, offset: 3, length: 100 });
      model.fill(step, 3, 103);
    } else if (action === 8) {
      const [start, length] = [256 * random(3), 256 * (1 + random(2))];
      const part = whole.model.subarray(start, start + length);
      whole.parts.push({ buffer: whole.buffer.subBuffer(start, length), model: part });
    } else if (action === 9) {
      whole.parts.shift()?.buffer.dispose();
    } else if (action === 10) {
      for (const one of [whole, ...whole.parts]) one.buffer.dispose();
      wholes[wholes.indexOf(whole)] = await create();
    } else if (action === 11 && buffer.map) {
      checks.push(buffer.map((array) => [check(array), (array[0] = 7)][0], { queue }));
      model[0] = 7;
    } else {
      await context.finish();
    }
  }
  const wrong = (await Promise.all(checks)).filter(Boolean);
  await context.close();
  return [checks.length, wrong];
}

onEachRuntime(({ run }) => {
  test.each([1, 2, 3])(
    'agrees with a model on buffers, their parts and pinned ones, for seed %i',
    async (argument) => {
      const [reads, wrong] = await run(randomCalls, { argument });
      expect(reads).toBeGreaterThan(40);
      expect(wrong).toEqual([]);
    },
  );

  test('keeps what a kernel wrote to a sub-buffer that is disposed of before the whole is read', async () => {
    const value = await run(async ({ open, sleep }) => {
      const { context, load } = await open();
      const whole = context.allocate('int', 512);
      const part = whole.subBuffer(256);
      await (await load('add')).kernels.add({ global: 256 }, part, 5);
      part.dispose();
      await sleep(20);
      return (await whole.read())[300];
    });
    expect(value).toBe(5);
  });

  test('holds back a transfer while a kernel writes another part of the same buffer', async () => {
    const result = await run(async ({ open, board, sleep }) => {
      const { context, load } = await open();
      const { add_late } = (await load('add_late', { program: true })).kernels;
      const whole = context.allocate('int', 512);
      board.hold();
      add_late({ global: 256 }, whole.subBuffer(256), 5);
      await board.untilHeld();
      whole.fill(1, { length: 4, queue: context.createQueue() });
      await sleep(20);
      board.release();
      const values = await whole.read();
      return [values[0], values[300]];
    });
    expect(result).toEqual([1, 5]);
  });

  test('moves large arrays, in a worker too', async () => {
    const result = await run(async ({ inWorker }) => {
      const worker = inWorker(async ({ createContext }) => {
        const { readFileSync } = process.getBuiltinModule('node:fs');
        const context = await createContext();
        const data = Int32Array.from({ length: 2 ** 21 }, (_, i) => i);
        const x = await context.upload(data);
        for (const name of ['add', 'triple']) {
          const program = await context.loadBinary(
            readFileSync(`${process.env.MOCK_FOLDER}/${name}.aocx`),
          );
          program.kernel(name)({ global: x.length }, x, 1);
        }
        return (await x.read()).every((value, i) => value === (i + 1) * 3 + 1);
      });
      const isRight = await worker.result;
      await worker.terminate();
      return isRight;
    });
    expect(result).toBe(true);
  });
});
