import { setTimeout } from 'node:timers/promises';
import { attachBoard, createContext, inspectBinary, simulatedBoard } from 'clhost';
import { describe, expect, test, vi } from 'vitest';
import { basics } from '../support/contexts.js';
import { useTestIcd } from '../support/test-icd/index.js';
import {
  aocx,
  binaries,
  memoryOf,
  next,
  open,
  quickBoard,
  scriptedBoard,
  sourceOf,
  valuesOf,
} from './support.js';

const lazy = { eagerProgramming: false };

describe('reprogramming', () => {
  test('happens for a launch from another program, in queue order, and for no other launch', async () => {
    const { load, upload, events } = await open(await quickBoard(), lazy);
    const [add, triple, x] = [await load('add'), await load('triple'), await upload(1, 2)];
    add(x, 1);
    add(x, 1);
    triple(x, 0);
    const between = valuesOf(x);
    add(x, 5);
    expect([await between, await valuesOf(x)]).toEqual([
      [9, 12],
      [14, 17],
    ]);
    expect(events).toEqual(['add', 'triple', 'add']);
  });

  test('is not needed for the same binary in another program or context', async () => {
    const board = await quickBoard();
    const [first, second] = [await open(board, lazy), await open(board, lazy)];
    for (const { load, upload } of [first, first, second])
      await (
        await load('add')
      )(await upload(1), 1);
    expect([first.events, second.events]).toEqual([['add'], []]);
  });

  test('saves and restores the live buffers of all contexts, if the board cannot keep them', async () => {
    const board = await quickBoard({ preservesMemory: false });
    const [first, second] = [await open(board, lazy), await open(board, lazy)];
    const [x, other] = [await first.upload(1, 2), await second.upload(7, 8, 9)];
    const large = Uint8Array.from({ length: 3 << 20 }, (_, index) => index % 251);
    const big = await second.context.upload(large);
    const part = big.subBuffer(0, 4);
    const pinned = await first.context.allocatePinned(Int32Array, 1);
    await pinned.map((array) => void (array[0] = 42));
    (await first.upload(0, 0, 0, 0)).dispose();
    await (
      await first.load('add')
    )(x, 10);
    expect(await Promise.all([x, other, part, pinned].map(valuesOf))).toEqual([
      [11, 12],
      [7, 8, 9],
      [0, 1, 2, 3],
      [42],
    ]);
    expect(Buffer.compare(await big.read(), large)).toBe(0);
    expect(first.events).toEqual(['saved 12', 'restored 12', 'add, lost']);
    expect(second.events).toEqual([`saved ${12 + large.length}`, `restored ${12 + large.length}`]);
  });

  test('first tries to keep the memory, each time', async () => {
    const board = await quickBoard();
    const { load, upload, events } = await open(board, lazy);
    const x = await upload(1);
    board.inject('preservation');
    await (
      await load('add')
    )(x, 1);
    await (
      await load('triple')
    )(x, 0);
    expect(events).toEqual(['saved 4', 'restored 4', 'add, lost', 'triple']);
    expect(await valuesOf(x)).toEqual([6]);
  });

  test('saves first when the new image lays memory out differently, and only then', async () => {
    const { load, upload, events } = await open(await quickBoard({ name: 'a10' }), lazy);
    const x = await upload(1);
    for (const [name, interleaved] of [
      ['add', true],
      ['triple', true],
      ['flip', false],
    ]) {
      await (
        await load(name, aocx('a10', binaries[name], { interleaved }))
      )(x, 1);
    }
    const moved = ['saved 4', 'restored 4'];
    expect(events).toEqual([...moved, 'add, lost', 'triple', ...moved, 'flip, lost']);
    expect(await valuesOf(x)).toEqual([7 ^ 257]);
  });

  test("makes the image's memories and kernels the device's", async () => {
    const board = await quickBoard({ name: 'a10' });
    const { load } = await open(board);
    expect(board.info).toMatchObject({ globalMemSize: 2 ** 31, builtInKernels: [] });
    await load('flip', aocx('a10', binaries.flip), { program: true });
    expect(board.info).toMatchObject({ globalMemSize: 2 ** 20, builtInKernels: ['flip'] });
    expect(board.board.memories[0].banks).toHaveLength(2);
  });

  test('is refused if the buffers would not fit the new image', async () => {
    const { context, load, upload } = await open(await quickBoard({ name: 'a10' }), lazy);
    const [add, x] = [
      await load('add', aocx('a10', binaries.add, { bytes: 2048 })),
      await upload(1),
    ];
    const ballast = context.allocate(Uint8Array, 2048);
    await expect(add(x, 1)).rejects.toMatchObject({ code: 'CL_MEM_OBJECT_ALLOCATION_FAILURE' });
    ballast.dispose();
    x.clearFailure();
    await add(x, 1);
  });

  test('tells the board before and after, with the buffers back by then', async () => {
    const { device, calls } = await scriptedBoard();
    const { context, load, upload } = await open(device, lazy);
    context.on('restored', () => calls.push('restored'));
    await (
      await load('add')
    )(await upload(1), 1);
    expect(calls).toEqual(['before add', 'program add', 'restored', 'after add']);
  });

  test('waits for the running kernels of other contexts', async () => {
    const launches = [];
    const statuses = [];
    const { device } = await scriptedBoard({
      beforeProgramming: () => void statuses.push(launches[0]?.status),
    });
    const [first, second] = [await open(device), await open(device)];
    const program = await first.context.build(basics);
    await program.ready;
    const [add, x, y] = [await second.load('add'), await second.upload(1), await first.upload(1)];
    launches.push(program.kernels.spin({ global: 1 }, y));
    await add(x, 1);
    expect(statuses).toEqual([undefined, 'complete']);
    expect(await valuesOf(y)).toEqual([2]);
  });

  test('holds the transfers of every queue, also of a context that opens meanwhile', async () => {
    const board = Object.assign(await scriptedBoard(), { hold: true });
    const { context, load, upload } = await open(board.device);
    const [x, big] = [await upload(1, 2), await context.upload(new Uint8Array(2 << 20).fill(3))];
    await load('add');
    await board.began;
    const late = await open(board.device);
    const held = [
      x.read(),
      big.read(undefined, { queue: context.createQueue({ outOfOrder: true }) }),
      late.context.allocate(Int32Array, 1).read(),
    ];
    await setTimeout(30);
    expect(held.map(({ status }) => status)).toEqual(['pending', 'pending', 'pending']);
    board.release();
    const [small, large, zero] = await Promise.all(held);
    expect([[...small], large.every((byte) => byte === 3), [...zero]]).toEqual([[1, 2], true, [0]]);
  });

  test('lets each queue run all that it has for an image, before the next image', async () => {
    const { context, load, upload, events } = await open(await quickBoard(), lazy);
    const [add, triple, x, y] = [
      await load('add'),
      await load('triple'),
      await upload(0),
      await upload(0),
    ];
    const queue = context.createQueue();
    for (let round = 0; round < 50; round++) {
      add(x, 1);
      triple(y, 0, { queue });
    }
    await context.finish();
    expect([events, await valuesOf(x)]).toEqual([['add', 'triple'], [50]]);
  });

  test('does not wait for a command that waits for the host', async () => {
    const { context, load, upload } = await open(
      await quickBoard({ preservesMemory: false }),
      lazy,
    );
    const [add, triple, x, y] = [
      await load('add'),
      await load('triple'),
      await upload(1),
      await upload(1),
    ];
    const after = context.createUserEvent();
    add(x, 1, { after, queue: context.createQueue() });
    await triple(y, 0);
    after.complete();
    expect([await valuesOf(x), await valuesOf(y)]).toEqual([[2], [3]]);
  });

  test('keeps the memory of a preloaded board whose next image has the same layout', async () => {
    const board = await quickBoard({ name: 'a10', preloaded: aocx('a10', binaries.add) });
    const { load, upload, events } = await open(board, lazy);
    const x = await upload(1);
    (await load('triple', aocx('a10', binaries.triple)))(x, 0);
    expect([await valuesOf(x), events]).toEqual([[3], ['triple']]);
  });

  test('gives the room of a buffer that is disposed of in the middle of it to the next', async () => {
    const board = Object.assign(await scriptedBoard(), { hold: true });
    const { context, upload, load, events } = await open(board.device);
    const [x, large] = [await upload(1), await context.upload(new Uint8Array(9 << 20).fill(7))];
    const add = await load('add');
    await board.began;
    large.dispose();
    try {
      context.allocate(Uint8Array, 9 << 20, { zero: false });
    } finally {
      board.release();
    }
    add(x, 1);
    expect(await valuesOf(x)).toEqual([2]);
    expect(events).toEqual([`saved ${(9 << 20) + 4}`, 'restored 4', 'add, lost']);
  });

  test('keeps sub-buffers, pinned buffers and the frames of a stream, on any queue', async () => {
    const { context, load } = await open(await quickBoard({ preservesMemory: false }));
    const [add, triple] = [await load('add'), await load('triple')];
    const whole = await context.upload(new Int32Array(1 << 20).fill(3));
    const part = whole.subBuffer(context.subBufferAlignment, 1);
    whole.dispose();
    const pinned = await context.allocatePinned(Int32Array, 1);
    const [queue, after] = [context.createQueue({ outOfOrder: true }), context.createUserEvent()];
    pinned.map((array) => array.fill(5));
    add(pinned, 1, { queue, after });
    triple(part, 1, { queue });
    const frames = [];
    const process = (frame) => (add(frame, 1), triple(frame, 0), frame);
    for await (const [value] of context.stream([Int32Array.of(1), Int32Array.of(2)], process))
      frames.push(value);
    after.complete();
    expect([frames, await valuesOf(part), await valuesOf(pinned)]).toEqual([[6, 9], [10], [6]]);
  });

  test('lets a context close in the middle of it', async () => {
    const board = Object.assign(await scriptedBoard(), { hold: true });
    const [first, second] = [await open(board.device), await open(board.device)];
    const [x] = [await first.upload(1), await second.upload(2)];
    const add = await first.load('add');
    await board.began;
    const closed = second.context.close();
    board.release();
    await Promise.all([closed, add(x, 1)]);
    expect([second.context.liveBytes, await valuesOf(x)]).toEqual([0, [2]]);
  });
});

describe('a failed programming', () => {
  test.each([true, false])(
    'rejects the launches that needed it, and loses nothing (preserving: %s)',
    async (preservesMemory) => {
      const board = await quickBoard({ preservesMemory });
      const { load, upload } = await open(board, lazy);
      const [add, triple] = [await load('add'), await load('triple')];
      const [x, y, z] = [await upload(1), await upload(2), await upload(3)];
      await add(x, 1);
      board.inject('programming');
      const results = await Promise.allSettled([triple(x, 0), triple(y, 0), add(z, 1)]);
      expect(results.map(({ reason }) => reason?.code)).toEqual([
        'CL_DEVICE_NOT_AVAILABLE',
        'CL_DEVICE_NOT_AVAILABLE',
        undefined,
      ]);
      expect(results[0].reason.message).toMatch(
        /simulated_board.*could not be programmed with the image of triple/,
      );
      await expect(x.read()).rejects.toThrow(/injected fault/);
      x.clearFailure();
      expect([await valuesOf(x), await valuesOf(z)]).toEqual([[2], [4]]);
      await triple(x, 0);
      expect(await valuesOf(x)).toEqual([6]);
    },
  );

  test('leaves the board with no image, and tells it so', async () => {
    const program = vi.fn().mockResolvedValueOnce().mockRejectedValueOnce(new Error('JTAG'));
    const { device, calls } = await scriptedBoard({ program });
    const { load } = await open(device);
    await load('add', undefined, { program: true });
    await expect(load('flip', undefined, { program: true })).rejects.toThrow(/JTAG/);
    expect([calls.at(-1), device.info.builtInKernels]).toEqual(['after undefined', []]);
  });
});

describe('a driver that fails to move the buffers', () => {
  const { run } = useTestIcd();

  test('in saving loses nothing, and in restoring fails all later commands', async () => {
    const result = await run(async ({ simulatedBoard, workbench, driver, errorOf }) => {
      const outcomes = [];
      for (const call of ['clEnqueueReadBuffer', 'clEnqueueWriteBuffer']) {
        const board = await simulatedBoard({ preservesMemory: false });
        const { context, increment, a, b, c } = await workbench({ devices: [board] });
        await c.fill(7);
        driver.refuse(call, 'CL_INVALID_OPERATION');
        const launch = await errorOf(increment(a, b));
        const read = await c.read().then(
          ([value]) => value,
          ({ code }) => code,
        );
        outcomes.push([launch.message.split('\n')[0], read]);
        await context.close();
      }
      return [...outcomes, driver.ledger().live];
    });
    expect(result).toEqual([
      [expect.stringMatching(/could not be programmed/), 7],
      [expect.stringMatching(/buffers were lost/), 'CL_DEVICE_NOT_AVAILABLE'],
      {},
    ]);
  });
});

describe('a simulated board', () => {
  test('is named as simulated', async () => {
    const board = await simulatedBoard({ name: 'mine' });
    expect(board).toMatchObject({ name: 'mine (simulated)', type: 'accelerator', simulated: true });
    expect([board.id, board.platform.name]).toEqual([
      expect.stringMatching(/^simulated:\d+$/),
      expect.stringMatching(/^Simulated/),
    ]);
    expect(JSON.stringify(board)).toContain('mine (simulated)');
  });

  test('is named by the binaries that are built for it', async () => {
    const { context } = await open(await quickBoard({ name: 'mine' }));
    const [binary] = await (await context.build(sourceOf('add'))).binaries();
    expect([binary, binaries.add].map((bytes) => inspectBinary(bytes).board)).toEqual([
      'mine',
      undefined,
    ]);
  });

  test('builds from source, and takes its programming time', async () => {
    const { context } = await open(await simulatedBoard({ programmingTime: 40 }));
    const [{ profile }] = await (await context.build(sourceOf('add'))).ready;
    expect(profile.ended - profile.started).toBeGreaterThan(38_000_000n);
  });

  test('has its declared memory, for all contexts together, and only buffers', async () => {
    const board = await quickBoard({ memory: 8192 });
    const [{ context }, second] = [await open(board), await open(board)];
    const taken = second.context.allocate(Uint8Array, 5000, { zero: false });
    expect(() => context.allocate(Uint8Array, 8193)).toThrow(/limit of 8192/);
    expect(() => context.allocate(Uint8Array, 4000)).toThrow(
      /hold 5000 of its 8192.*CL_MEM_OBJECT_ALLOCATION_FAILURE/,
    );
    taken.dispose();
    context.allocate(Uint8Array, 4000);
    expect(board.info).toMatchObject({ imageSupport: false, svmCapabilities: [] });
  });

  test('refuses a binary for another board, naming both', async () => {
    const [ours, theirs] = [
      await open(await quickBoard({ name: 'a10' })),
      await open(await quickBoard({ name: 's10' })),
    ];
    const [built] = await (await theirs.context.build(sourceOf('add'))).binaries();
    for (const binary of [built, aocx('s10', binaries.add)]) {
      await expect(ours.context.loadBinary(binary)).rejects.toThrow(
        /for the board s10, but this is a10.*CL_INVALID_BINARY/,
      );
    }
    const plain = await createContext();
    await expect(plain.loadBinary(aocx('s10', 'x'))).rejects.toThrow(
      `s10, but this is ${plain.devices[0].name}`,
    );
    await plain.close();
    await expect(ours.context.loadBinary(aocx('a10', 'not for the host'))).rejects.toThrow(
      /CL_INVALID_BINARY/,
    );
  });

  test('refuses bad options, and so does attachBoard', async () => {
    for (const [options, message] of [
      [{ memory: 1000 }, /multiple of 1024/],
      [{ name: '' }, /name must be a name/],
      [{ programmingTime: -1 }, /'programmingTime' must be/],
      [{ programmingTime: 2 ** 31 }, /'programmingTime' must be/],
      [{ preservesMemory: 'no' }, /true or false/],
      [{ preserveMemory: false }, /no option 'preserveMemory'/],
      [{ host: {} }, /a device from getDevices/],
      [{ name: 'a', description: {} }, /not both/],
      [{ preloaded: 'x' }, /a Uint8Array/],
    ]) {
      await expect(simulatedBoard(options)).rejects.toThrow(message);
    }
    const description = { name: 'b', memories: [memoryOf(1024)], kernels: [] };
    await expect(attachBoard({ description })).rejects.toThrow(/`program` method/);
    await expect(attachBoard({ description: {}, program() {} })).rejects.toThrow(/not valid/);
    const board = await quickBoard();
    expect(() => board.inject('fire')).toThrow(/one of programming/);
  });
});

describe('exceptions', () => {
  test("go to the listeners that chose their kind and device, and otherwise to 'notify'", async () => {
    const [a, b] = [await quickBoard({ name: 'a' }), await quickBoard({ name: 'b' })];
    const { context } = await open([a, b]);
    const heard = [];
    context.on('notify', (message) => heard.push(message));
    const stop = context.onException(
      { device: a, kinds: ['ecc-uncorrectable'] },
      ({ device, kind }) => heard.push([device, kind]),
    );
    a.inject('ecc-uncorrectable');
    a.inject('ecc-correctable');
    b.inject('ecc-uncorrectable');
    await setTimeout(0);
    stop();
    a.inject('ecc-uncorrectable');
    await setTimeout(0);
    const line = (name, kind) => `${name} (simulated) raised the exception ecc-${kind}: injected`;
    expect(heard).toEqual([
      [a, 'ecc-uncorrectable'],
      line('a', 'correctable'),
      line('b', 'uncorrectable'),
      line('a', 'uncorrectable'),
    ]);
    expect(() => context.onException({ kinds: [] }, () => {})).toThrow(TypeError);
    await expect(context.finish()).rejects.toThrow(/uncorrectable memory error/);
  });

  test('spoil the buffers if they are uncorrectable, whoever listens', async () => {
    const board = await quickBoard();
    const { context, upload } = await open(board);
    context.on('deviceException', () => {});
    const x = await upload(1);
    board.inject('ecc-correctable');
    expect(await valuesOf(x)).toEqual([1]);
    board.inject('ecc-uncorrectable');
    await expect(x.read()).rejects.toThrow(/uncorrectable memory error/);
    x.write(Int32Array.of(2));
    expect(await valuesOf(x)).toEqual([2]);
  });

  test("all go to a plain 'deviceException' listener, in each context", async () => {
    const { device, link } = await scriptedBoard();
    const events = [await open(device), await open(device)].map(({ context }) =>
      next(context, 'deviceException'),
    );
    link.raise('overheated', '95 degrees');
    const event = { device, kind: 'overheated', detail: '95 degrees' };
    expect(await Promise.all(events)).toEqual([event, event]);
  });
});

describe('the stall report', () => {
  test('says what the board and each queue wait for', async () => {
    const board = Object.assign(await scriptedBoard({ status: () => 'erasing flash' }), {
      hold: true,
    });
    const { context, load, upload } = await open(board.device, lazy);
    const [add, x] = [await load('add'), await upload(1)];
    expect(context.stallReport()).toEqual([]);
    add(x, 1);
    x.read(undefined, { queue: context.createQueue() });
    await board.began;
    expect(context.stallReport()).toEqual([
      'scripted is loading the image of add (the board says: erasing flash)',
      "scripted: 'add' waits for the programming; its queue has 1 command",
      "scripted: 'read' waits for 1 command of other queues or of the host; its queue has 1 command",
    ]);
    board.release();
  });

  test("goes to 'notify' once, when a wait has lasted too long", async () => {
    const board = Object.assign(await scriptedBoard(), { hold: true });
    const { context, load } = await open(board.device, { stallTimeout: 10 });
    const notified = [];
    context.on('notify', (message) => notified.push(message));
    await Promise.all([load('flip'), next(context, 'notify'), board.began]);
    await setTimeout(60);
    board.release();
    expect(notified).toEqual(['No progress for 10 ms:\n  scripted is loading the image of flip']);
  });
});
