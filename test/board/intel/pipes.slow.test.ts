/** Both kinds of host pipe, on a board of Intel's runtime. */
import { expect, test } from 'vitest';
import { onEachRuntime } from '../../support/fpga/index.js';

/** Gives the two ends of a kernel that squares packets, and a way to launch that. */
const kinds = {
  passed: async ({ context, load }) => {
    const [input, output] = ['write', 'read'].map((host) => context.createPipe('int', { host }));
    const { square } = (await load('square')).kernels;
    return {
      input,
      output,
      launch: (count, after) => square({ global: 1, after }, input, output, count),
    };
  },
  named: async ({ load }) => {
    const program = await load('square_named');
    return {
      input: program.hostPipe('numbers', 'int', { host: 'write' }),
      output: program.hostPipe('squares', 'int', { host: 'read' }),
      launch: (count, after) => program.kernels.square_named({ global: 1, after }, count),
    };
  },
};

onEachRuntime(({ run }) => {
  const withPipes = (kind, scenario) =>
    run(`async (given) => {
      const opened = await given.open({ eagerProgramming: false });
      const result = await (${scenario})({ ...given, ...opened, ...(await (${kinds[kind]})(opened)) });
      await opened.context.close();
      return result;
    }`);

  test.each([
    ['passed', 20_000],
    ['named', 100],
  ])(
    'streams through %s pipes, from before the image is loaded, and notifies of nothing',
    async (kind, count) => {
      const result = await withPipes(
        kind,
        `async ({ context, input, output, launch, heard, sleep }) => {
        const gate = context.createUserEvent();
        const written = input.write(Int32Array.from({ length: ${count} }, (_, i) => i));
        const read = output.read(${count});
        await sleep(30);
        const launched = launch(${count}, [gate]);
        await sleep(30);
        gate.complete();
        const [packets] = await Promise.all([read, written, launched]);
        return [packets.length, packets.every((packet, i) => packet === i * i), heard];
      }`,
      );
      expect(result).toEqual([count, true, []]);
    },
  );

  test.each(['passed', 'named'])(
    'loses no packet of %s pipes to a change of image',
    async (kind) => {
      const result = await withPipes(
        kind,
        async ({ input, output, launch, load, upload, board }) => {
          const [{ add }, x] = [(await load('add')).kernels, await upload(0)];
          await Promise.all([launch(3), input.write(Int32Array.of(1, 2, 3))]);
          const written = input.write(Int32Array.of(4, 5));
          await add({ global: 1 }, x, 1);
          const early = [...(await output.read(1))];
          await Promise.all([launch(2), written]);
          return [early, [...(await output.read(4))], board.history().replaceAll('_named', '')];
        },
      );
      expect(result).toEqual([[1], [4, 9, 16, 25], 'square add square']);
    },
  );

  test.each(['passed', 'named'])(
    'sends a write to %s pipes that waited for a launch, however brief',
    async (kind) => {
      const result = await withPipes(kind, async ({ input, output, launch }) => {
        await Promise.all([input.write(Int32Array.of(3)), launch(0)]);
        await Promise.all([launch(0), input.write(Int32Array.of(4))]);
        await launch(2);
        return [...(await output.read(2))];
      });
      expect(result).toEqual([9, 16]);
    },
  );

  test('changes the image only once a kernel on a pipe has ended', async () => {
    const result = await withPipes(
      'passed',
      async ({ context, input, output, launch, load, upload, board, sleep }) => {
        const [{ add }, x] = [(await load('add')).kernels, await upload(0)];
        const launched = launch(2);
        await input.write(Int32Array.of(2));
        const added = add({ global: 1, queue: context.createQueue() }, x, 1);
        await sleep(30);
        const meanwhile = board.history();
        await Promise.all([input.write(Int32Array.of(3)), launched, added]);
        return [meanwhile, board.history(), [...(await output.read(2))]];
      },
    );
    expect(result).toEqual(['square', 'square add', [4, 9]]);
  });

  test.each(['square', 'square_named'])(
    'makes the queue and the pipes of %s during programming, without waiting for the runtime',
    async (argument) => {
      const result = await run(
        async ({ open, board }, name) => {
          const { context, load } = await open();
          board.hold();
          const program = await load(name);
          await board.untilHeld();
          const isNamed = name === 'square_named';
          const [input, output] = Object.entries({ numbers: 'write', squares: 'read' }).map(
            ([pipe, host]) =>
              isNamed
                ? program.hostPipe(pipe, 'int', { host })
                : context.createPipe('int', { host }),
          );
          context.createQueue().dispose();
          context.createPipe('int', { host: 'read' }).dispose();
          const queue = context.createQueue();
          program.kernel(name)({ global: 1, queue }, ...(isNamed ? [] : [input, output]), 2);
          input.write(Int32Array.of(2, 3));
          const read = output.read(2);
          board.release();
          const packets = [...(await read)];
          await context.close();
          return packets;
        },
        { argument },
      );
      expect(result).toEqual([4, 9]);
    },
  );

  test('refuses pipes that the image lacks, or that the runtime would misroute', async () => {
    const messages = await run(
      async ({ open, errorOf }) => {
        const { context, load } = await open({ type: 'accelerator', eagerProgramming: false });
        const [program, { kernels }] = [await load('square_named'), await load('square')];
        const tooDeep = context.createPipe('int', { host: 'write', capacity: 5000 });
        const errors = [
          await errorOf(() => program.hostPipe('squares', 'int', { host: 'write' })),
          await errorOf(() =>
            program.hostPipe('numbers', 'int', { host: 'write', device: context.devices[1] }),
          ),
          await errorOf(
            kernels.square({ global: 1 }, tooDeep, context.createPipe('int', { host: 'read' }), 0),
          ),
        ];
        return errors.map(({ message }) => message);
      },
      { boards: 2 },
    );
    expect(messages).toEqual(
      [
        /no pipe 'squares' for the host to write. It has: numbers/,
        /first board/,
        /capacity of at most 4096/,
      ].map((pattern) => expect.stringMatching(pattern)),
    );
  });
});
