/** Random work on two boards that share two contexts, beside a model in plain arrays. */
import fc from 'fast-check';
import { expect, test, vi } from 'vitest';
import { SavedBuffers } from '../../src/board/saved-buffers.js';
// From the source, so that a step of it can be taken out.
import { createContext, simulatedBoard } from '../../src/index.js';
import { binaries, effects } from './support.js';

const [length, slots] = [8, 3];
const names = Object.keys(effects);
const [side, slot, value] = [fc.nat(1), fc.nat(slots - 1), fc.nat(99)];
const step = (weight, kind, fields = {}) => ({
  weight,
  arbitrary: fc.record({
    kind: fc.constant(kind),
    context: side,
    queue: fc.nat(2),
    slot,
    ...fields,
  }),
});
const steps = fc.array(
  fc.oneof(
    step(8, 'launch', { name: fc.constantFrom(...names), value }),
    step(2, 'write', { value }),
    step(2, 'copy', { from: slot }),
    step(2, 'read'),
    step(1, 'replaceBuffer', { value }),
    step(1, 'replaceProgram', { name: fc.constantFrom(...names) }),
    step(2, 'inject', { board: side, fault: fc.constantFrom('programming', 'preservation') }),
    step(1, 'finish'),
  ),
  { minLength: 15, maxLength: 40 },
);

const failed = (command) =>
  command.then(
    () => false,
    (error) => {
      if (!/injected fault/.test(error.message)) throw error;
      return true;
    },
  );

/**
 * Commands are not awaited, and which launches a fault strikes depends on timing. So the model replays
 * them afterwards, less the rejected launches. A launch or a copy after one of those would run and be
 * rejected too, so once a fault has been injected, they wait for the outcome of that buffer's last.
 */
async function play(script, eagerProgramming, tally) {
  const boards = [];
  for (const preservesMemory of [false, true])
    boards.push(await simulatedBoard({ preservesMemory, programmingTime: 0 }));
  const sides = [];
  try {
    for (const devices of [boards, boards.toReversed()]) {
      const context = await createContext({ devices, eagerProgramming });
      const queues = [
        context.queue,
        context.createQueue({ device: devices[1] }),
        context.createQueue({ outOfOrder: true }),
      ];
      const state = { context, queues, programs: {}, buffers: [] };
      sides.push(state);
      context.on('restored', () => tally.restores++);
      for (const name of names) state.programs[name] = await context.loadBinary(binaries[name]);
      for (let index = 0; index < slots; index++)
        state.buffers.push({
          buffer: context.allocate(Int32Array, length),
          model: new Int32Array(length),
        });
    }
    await run(script, boards, sides, tally);
  } finally {
    await Promise.allSettled(sides.map(({ context }) => context.close()));
  }
}

async function run(script, boards, sides, tally) {
  const replay = [];
  let faulty = false;
  const ramp = (start) => Int32Array.from({ length }, (_, index) => start + index);
  const clear = async (target) => {
    if (await target.lastLaunch) target.buffer.clearFailure();
    target.lastLaunch = undefined;
  };
  const write = (target, start, queue) => {
    target.buffer.write(ramp(start), { queue });
    replay.push(() => target.model.set(ramp(start)));
  };
  const check = (target, queue?) => {
    const result = target.buffer.read(undefined, { queue });
    replay.push(async () => expect([...(await result)]).toEqual([...target.model]));
  };

  for (const { kind, name, value, ...where } of script) {
    const { context, queues, programs, buffers } = sides[where.context];
    const [queue, target, source] = [queues[where.queue], buffers[where.slot], buffers[where.from]];
    if (kind === 'inject' && !faulty) {
      for (const other of sides) await other.context.finish();
      faulty = true;
    }
    if (faulty) for (const used of source ? [target, source] : [target]) await clear(used);

    if (kind === 'launch') {
      const launch = programs[name].kernel(name)(
        { global: length, local: 1, queue },
        target.buffer,
        value,
      );
      const outcome = (target.lastLaunch = failed(launch));
      replay.push(async () => {
        if (await outcome) tally.rejections++;
        else target.model = target.model.map((x) => effects[name](x, value));
      });
    } else if (kind === 'write') {
      write(target, value, queue);
    } else if (kind === 'copy' && source !== target) {
      source.buffer.copyTo(target.buffer, { queue });
      replay.push(() => target.model.set(source.model));
    } else if (kind === 'read') {
      check(target, queue);
    } else if (kind === 'replaceBuffer') {
      target.buffer.dispose();
      const buffer = context.allocate(Int32Array, length, { zero: false });
      write((buffers[where.slot] = { buffer, model: new Int32Array(length) }), value, queue);
    } else if (kind === 'replaceProgram') {
      programs[name].dispose();
      programs[name] = await context.loadBinary(binaries[name]);
    } else if (kind === 'inject') {
      boards[where.board].inject(where.fault);
    } else if (kind === 'finish') {
      await failed(queue.finish());
    }
  }
  for (const target of sides.flatMap(({ buffers }) => buffers)) {
    await clear(target);
    check(target);
  }
  for (const effect of replay) await effect();
}

const seed = Number(process.env.SEED ?? 1);
const property = (tally) =>
  fc.asyncProperty(steps, fc.boolean(), (script, eager) => play(script, eager, tally));

test('every buffer matches the model, through launches, transfers, disposals and faults', async () => {
  const tally = { restores: 0, rejections: 0 };
  await fc.assert(property(tally), { seed, numRuns: 40 });
  expect(Math.min(tally.restores, tally.rejections)).toBeGreaterThan(10);
});

test('with the restore step taken out, they do not', async () => {
  const spy = vi.spyOn(SavedBuffers.prototype, 'restore').mockResolvedValue();
  const options = { seed, numRuns: 40, endOnFailure: true };
  const result = await fc.check(property({}), options).finally(() => spy.mockRestore());
  expect(result.errorInstance).toMatchObject({ name: 'AssertionError', actual: expect.any(Array) });
});
