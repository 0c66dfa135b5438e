/** Programming a board of Intel's runtime, and changing its image. */
import { expect, test } from 'vitest';
import { onEachRuntime } from '../../support/fpga/index.js';

onEachRuntime(({ run }) => {
  test.each(['direct', 'system'])(
    'opens a board that reports OpenCL 1.0, by the %s route',
    async (loader) => {
      const result = await run(
        async ({ open, valuesOf }, loader) => {
          const { context, heard } = await open({ loader });
          const { name, info } = context.devices[0];
          const [x, y] = [context.allocate('int', 1024), context.allocate('int', 1024)];
          x.write(Int32Array.of(1, 2, 3));
          x.copyTo(y);
          const values = (await valuesOf(y)).slice(0, 4);
          await context.close();
          return [name, info.version.slice(0, 10), context.settings.compilerMode, values, heard];
        },
        { argument: loader },
      );
      expect(result).toEqual(['a10gx : Mock board 0', 'OpenCL 1.0', 'offline', [1, 2, 3, 0], []]);
    },
  );

  test('programs the first image eagerly, while the event loop turns, and later ones on demand', async () => {
    const result = await run(async ({ open, board }) => {
      const { context, load, programmed } = await open();
      board.hold();
      const first = await load('add');
      await board.untilHeld();
      const second = await load('triple');
      board.release();
      const ready = [(await first.ready).length, (await second.ready).length];
      const [device] = context.devices;
      const kernels = [device.board.kernels.map(({ name }) => name), device.info.builtInKernels];
      return { ready, programmed, kernels, history: board.history() };
    });
    const kernels = [['add'], ['add']];
    expect(result).toEqual({ ready: [1, 0], programmed: ['add'], kernels, history: 'add' });
  });

  test.each([
    ['the option', { eagerProgramming: false }, {}, ''],
    ['the variable', {}, { AOCL_EAGERLY_LOAD_FIRST_BINARY: '0' }, ''],
    [
      'the option over the variable',
      { eagerProgramming: true },
      { AOCL_EAGERLY_LOAD_FIRST_BINARY: '0' },
      'add',
    ],
  ])('heeds %s for eager programming', async (_, options, env, early) => {
    const result = await run(
      async ({ open, board, valuesOf }, options) => {
        const { load, upload } = await open(options);
        const program = await load('add');
        await program.ready;
        const [early, x] = [board.history(), await upload(1)];
        program.kernels.add({ global: 1 }, x, 2);
        const variable = process.env.AOCL_EAGERLY_LOAD_FIRST_BINARY ?? 'unset';
        return [early, await valuesOf(x), board.history(), variable];
      },
      { env, argument: options },
    );
    expect(result).toEqual([early, [3], 'add', env.AOCL_EAGERLY_LOAD_FIRST_BINARY ?? 'unset']);
  });

  test('programs once for `program: true`, and not at all for the image that the board holds', async () => {
    const result = await run(
      async ({ open, board, valuesOf }) => {
        const { context, load, upload } = await open();
        await load('triple', { program: true });
        const histories = [board.history()];
        const { kernels } = await load('add', { program: true });
        histories.push(board.history());
        const x = await upload(1);
        kernels.add({ global: 1 }, x, 2);
        const values = await valuesOf(x);
        await context.close();
        return [...histories, board.history(), values];
      },
      { holding: ['triple'] },
    );
    expect(result).toEqual(['', 'add', 'add', [3]]);
  });

  test.each([{}, { MOCK_KEEPS_MEMORY: '1' }])(
    'changes the image under live buffers, with %j',
    async (env) => {
      const result = await run(
        async ({ open, board, valuesOf }) => {
          const { context, load, upload, heard } = await open();
          const [{ add }, { triple }] = [
            (await load('add')).kernels,
            (await load('triple')).kernels,
          ];
          const [x, untouched] = [await upload(1, 2), await upload(7)];
          add({ global: 2 }, x, 1);
          // The runtime drops the bitstream of the loaded image whenever any program is released.
          (await load('locate')).dispose();
          triple({ global: 2 }, x, 1);
          add({ global: 2 }, x, 10);
          const values = [await valuesOf(x), await valuesOf(untouched)];
          await context.close();
          return [values, board.history(), heard];
        },
        { env },
      );
      expect(result).toEqual([[[17, 20], [7]], 'add triple add', []]);
    },
  );

  test('gives the results of a model, for random launches, disposals and reuse of memory', async () => {
    const [got, expected] = await run(async ({ open, valuesOf }) => {
      let seed = 1;
      const random = (below) => (seed = (seed * 48271) % 2147483647) % below;
      const { context, load } = await open();
      const queues = [undefined, context.createQueue()];
      const effects = { add: (x, k) => (x + k) | 0, triple: (x, k) => (x * 3 + k) | 0 };
      const names = ['add', 'triple', 'both'];
      const programs = await Promise.all(names.map((name) => load(name)));
      const buffers = [0, 1, 2].map(() => context.allocate('int', 4));
      const [model, reads, expected] = [[0, 0, 0], [], []];
      for (let step = 0; step < 300; step++) {
        const [which, index, action] = [random(3), random(3), random(10)];
        if (action === 0) {
          programs[which].dispose();
          programs[which] = await load(names[which]);
        } else if (action < 3) {
          reads.push(valuesOf(buffers[index]));
          expected.push(Array(4).fill(model[index]));
          buffers[index].dispose();
          [buffers[index], model[index]] = [context.allocate('int', 4), 0];
        } else {
          const kernels = Object.entries(programs[which].kernels);
          const [name, kernel] = kernels[random(kernels.length)];
          kernel({ global: 4, queue: queues[random(2)] }, buffers[index], step);
          model[index] = effects[name](model[index], step);
        }
      }
      const got = await Promise.all(reads);
      await context.close();
      return [got, expected];
    });
    expect(got.length).toBeGreaterThan(30);
    expect(got).toEqual(expected);
  });

  test('keeps the event loop free during a kernel, and during a change of image', async () => {
    const result = await run(async ({ open, board, sleep, valuesOf }) => {
      const { load, upload } = await open();
      const { linger, add } = (await load('linger', { program: true })).kernels;
      const [{ triple }, x] = [(await load('triple')).kernels, await upload(1)];
      const holding = async (launch) => {
        board.hold();
        launch();
        await board.untilHeld();
        await sleep(30);
        board.release();
        return valuesOf(x);
      };
      return [
        await holding(() => (linger({ global: 1 }), add({ global: 1 }, x, 1))),
        await holding(() => triple({ global: 1 }, x, 0)),
      ];
    });
    expect(result).toEqual([[2], [6]]);
  });

  test.each(['triple', 'another_add'])(
    'tells that programming %s has failed, and recovers in a new context',
    async (name) => {
      const result = await run(
        async ({ open, board, errorOf, outcome, valuesOf }, name) => {
          const { context, load, upload } = await open();
          await load('add', { program: true });
          const [[kernel], x] = [Object.values((await load(name)).kernels), await upload(1)];
          board.failProgramming();
          const failure = await errorOf(kernel({ global: 1 }, x, 1));
          const later = await outcome(() => upload(1));
          await context.close();
          const again = await open();
          const y = await again.upload(1);
          (await again.load('triple')).kernels.triple({ global: 1 }, y, 1);
          return [failure.code, failure.message, later, await valuesOf(y)];
        },
        { argument: name },
      );
      const [lost, message] = [
        'CL_DEVICE_NOT_AVAILABLE',
        expect.stringMatching(/could not program a10gx.*Close all/),
      ];
      expect(result).toEqual([lost, message, lost, [4]]);
    },
  );

  test('reads every kind of buffer after a failed programming, in each context', async () => {
    const result = await run(async ({ open, board, outcome, valuesOf }) => {
      const [{ context, load, upload }, other] = [await open(), await open()];
      const [{ add }, { triple }] = [(await load('add')).kernels, (await load('triple')).kernels];
      const [x, y, foreign] = [await upload(1, 2), await upload(3), await other.upload(4)];
      const [whole, large] = [context.allocate('int', 512), context.allocate('int', 2 ** 21)];
      const [kept, disposed] = [whole.subBuffer(0, 256), whole.subBuffer(256)];
      const pinned = await context.allocatePinned('int', 1);
      for (const one of [x, y, kept, disposed, large, pinned])
        await add({ global: one.length }, one, 10);
      board.hold();
      board.failProgramming();
      const launch = outcome(() => triple({ global: 1 }, y, 1));
      await board.untilHeld();
      disposed.dispose();
      board.release();
      const failures = [await launch, await outcome(() => y.read())];
      y.clearFailure();
      const into = new Int32Array(large.length);
      await large.read(into);
      const values = [
        ...(await Promise.all([x, y, foreign].map(valuesOf))),
        await pinned.map((array) => [...array], { access: 'read' }),
        ...[await whole.read(), await kept.read(), await large.read(), into].map((array) => [
          ...new Set(array),
        ]),
      ];
      failures.push(await outcome(() => x.fill(0)));
      failures.push(await outcome(() => context.allocate('int', 9, { zero: false }).read()));
      await Promise.all([context.close(), other.context.close()]);
      return { failures, values, again: await valuesOf(await (await open()).upload(5)) };
    });
    expect(result).toEqual({
      failures: Array(4).fill('CL_DEVICE_NOT_AVAILABLE'),
      values: [[11, 12], [13], [4], [10], [10], [10], [10], [10]],
      again: [5],
    });
  });

  test('gives no stale bytes for a buffer that was on another board when programming failed', async () => {
    const result = await run(
      async ({ open, board, outcome }) => {
        const { context, load, upload } = await open({ type: 'accelerator' });
        const queue = context.createQueue({ device: context.devices[1] });
        const [{ add }, { triple }] = [(await load('add')).kernels, (await load('triple')).kernels];
        const [x, y] = [await upload(1), await upload(1)];
        await add({ global: 1, queue }, x, 1);
        board.failProgramming();
        return [await outcome(() => triple({ global: 1 }, y, 1)), await outcome(() => x.read())];
      },
      { boards: 2 },
    );
    expect(result).toEqual(Array(2).fill('CL_DEVICE_NOT_AVAILABLE'));
  });

  test('allocates and uploads during programming, without waiting for the runtime', async () => {
    const result = await run(async ({ open, board, valuesOf }) => {
      const { context, load, upload } = await open();
      board.hold();
      const { locate } = (await load('locate')).kernels;
      await board.untilHeld();
      const [plain, banked] = [context.allocate('int', 2), context.allocate('int', 1, { bank: 1 })];
      const [part, uploaded] = [plain.subBuffer(0, 1), upload(7)];
      context.allocate('int', 1, { bank: 1, zero: false }).dispose();
      locate({ global: 1 }, banked);
      board.release();
      const values = await Promise.all([plain, part, await uploaded, banked].map(valuesOf));
      await context.close();
      return values;
    });
    expect(result).toEqual([[0, 0], [0], [7], [128 * 2 ** 20]]);
  });

  test('shares a board among contexts, which may close in any order', async () => {
    const result = await run(async ({ open, board, valuesOf }) => {
      const user = async (name, options) => {
        const { context, load, upload } = await open(options);
        const [kernel, x] = [(await load(name)).kernel(name), await upload(1)];
        return { context, x, launch: () => kernel({ global: 1 }, x, 1) };
      };
      const [a, b, c] = [
        await user('add'),
        await user('add', { loader: 'system' }),
        await user('triple'),
      ];
      for (const one of [a, b, a, c, b, a]) await one.launch();
      await a.context.close();
      for (const one of [b, c, b]) await one.launch();
      const values = [await valuesOf(b.x), await valuesOf(c.x)];
      await Promise.all([b.context.close(), c.context.close()]);
      // The runtime allows this mode only once it has let go of the board.
      const { context } = await open({ compilerMode: 'preloaded' });
      return [values, board.history(), Object.keys((await context.build('')).kernels)];
    });
    expect(result).toEqual([[[5], [13]], 'add triple add triple add', ['add']]);
  });

  test('programs two boards apart, and moves a buffer between them', async () => {
    const result = await run(
      async ({ open, board, valuesOf }) => {
        const { context, load, upload } = await open({ type: 'accelerator' });
        const queue = context.createQueue({ device: context.devices[1] });
        const [{ add }, { triple }] = [(await load('add')).kernels, (await load('triple')).kernels];
        const x = await upload(1);
        add({ global: 1 }, x, 1);
        triple({ global: 1, queue }, x, 1);
        add({ global: 1 }, x, 1);
        const values = await valuesOf(x);
        await context.close();
        return [values, board.history(0), board.history(1)];
      },
      { boards: 2 },
    );
    expect(result).toEqual([[8], 'add', 'add triple']);
  });

  test('knows the parameters and limits of kernels from their binary, and refuses what cannot run', async () => {
    const result = await run(async ({ open, image, errorOf, board }) => {
      const { context, load, upload } = await open({ eagerProgramming: false });
      const [{ add }, { print }] = [(await load('add')).kernels, (await load('print')).kernels];
      const x = await upload(1);
      const unfinished = Buffer.from(
        image('add').toString('latin1').replace('fpga.bin', 'fpga.xyz'),
        'latin1',
      );
      const refusals = [
        await errorOf(load('foreign')),
        await errorOf(context.loadBinary(unfinished)),
        await errorOf(context.loadBinary(image('add').subarray(0, 200))),
        await errorOf(() => add({ global: 1 }, 1, x)),
      ];
      const history = board.history();
      return {
        parameters: [add, print].map(({ parameters }) => parameters.map(({ name }) => name)),
        largest: add.info().workGroupSize,
        refusals: refusals.map(({ message }) => message),
        history,
      };
    });
    expect(result).toEqual({
      parameters: [['x', 'k'], ['n']],
      largest: 256,
      refusals: [
        /board s10gx, but this is a10gx/,
        /no bitstream/,
        /refused the binary/,
        /needs a buffer/,
      ].map((pattern) => expect.stringMatching(pattern)),
      history: '',
    });
  });

  test('profiles launches', async () => {
    const times = await run(async ({ open, board, sleep }) => {
      const { load } = await open({ profiling: true });
      const { linger } = (await load('linger', { program: true })).kernels;
      board.hold();
      const launch = linger({ global: 1 });
      await board.untilHeld();
      await sleep(20);
      board.release();
      await launch;
      const { queued, started, ended } = await launch.profile;
      return [started >= queued, ended - started >= 15_000_000n];
    });
    expect(times).toEqual([true, true]);
  });
});
