/** Banks, device globals, queries, exceptions and locks, on a board of Intel's runtime. */
import { expect, test } from 'vitest';
import { memories } from '../../support/fpga/images.js';
import { onEachRuntime } from '../../support/fpga/index.js';

const matching = (...patterns) => patterns.map((pattern) => expect.stringMatching(pattern));
const inSimulator = { env: { CL_CONTEXT_MPSIM_DEVICE_INTELFPGA: '1' } };

onEachRuntime(({ run }) => {
  test('puts a buffer in the bank and the memory that were asked for', async () => {
    const addresses = await run(async ({ open, valuesOf }) => {
      const { context, load } = await open();
      const { locate, locate_in_hbm } = (await load('locate')).kernels;
      const addressOf = async (kernel, buffer) => {
        kernel({ global: 1 }, buffer);
        const [address] = await valuesOf(buffer);
        buffer.dispose();
        return address;
      };
      return [
        await addressOf(locate, context.allocate('int', 1, { bank: 1 })),
        await addressOf(locate, context.allocate('int', 1)),
        await addressOf(locate, await context.upload(Int32Array.of(0), { bank: 1, memory: 'DDR' })),
        await addressOf(locate, context.allocate('int', 1, { bank: 0 })),
        await addressOf(locate_in_hbm, context.allocate('int', 1, { memory: 'HBM' })),
      ];
    });
    const bounds = [...memories.DDR, memories.HBM[1]];
    expect(addresses.map((at) => bounds.findLastIndex((start) => at >= start))).toEqual([
      1, 0, 1, 0, 2,
    ]);
  });

  test('fills a memory that was asked for, and no other, and refuses one that is not there', async () => {
    const result = await run(async ({ open, errorOf, outcome }) => {
      const { context, load } = await open();
      const allocating = (length, options) => () => context.allocate('char', length, options);
      const errors = [await errorOf(allocating(1, { memory: 'HBM' }))];
      await load('add');
      errors.push(
        await errorOf(allocating(1, { memory: 'QDR' })),
        await errorOf(allocating(1, { bank: 2 })),
        await errorOf(allocating(2 ** 27, { memory: 'HBM' })),
      );
      const kept = [];
      const touch = (options) => {
        kept.push(allocating(40 * 2 ** 20, { zero: false, ...options })());
        return outcome(kept.at(-1).write(Int8Array.of(1)));
      };
      const outcomes = [
        await touch({ memory: 'HBM' }),
        await touch({ memory: 'HBM' }),
        await touch({}),
      ];
      return [...errors.map(({ message }) => message), ...outcomes];
    });
    expect(result).toEqual(
      matching(
        /Load one first/,
        /It has: DDR, HBM/,
        /below 2/,
        /room for 67108864/,
        'ok',
        'ALLOCATION_FAILURE',
        'ok',
      ),
    );
  });

  test("reads and writes device globals in Intel's simulator, in the order of the calls", async () => {
    const result = await run(async ({ open, getDevices, valuesOf, errorOf }) => {
      const { load, upload } = await open();
      await load('simulated_add', { program: true });
      const [program, x] = [await load('simulated_scale'), await upload(1, 2)];
      program.writeGlobal('factor', Int32Array.of(5));
      program.kernels.scale({ global: 2 }, x);
      program.writeGlobal('table', Int32Array.of(8, 9), { offset: 1 });
      const read = [program.readGlobal('calls', 'int'), program.readGlobal('table', 'int', 4)];
      const errors = [
        await errorOf(() => program.readGlobal('nothing', 'int')),
        await errorOf(() => program.writeGlobal('calls', Int32Array.of(1))),
        await errorOf(() => program.readGlobal('table', 'int', 4, { offset: 1 })),
      ];
      return {
        devices: (await getDevices()).map(({ name }) => name),
        values: [await valuesOf(x), ...(await Promise.all(read)).map((array) => [...array])],
        errors: errors.map(({ message }) => message),
      };
    }, inSimulator);
    expect(result).toEqual({
      devices: ['SimulatorDevice : Mock board 0'],
      values: [[5, 10], [2], [0, 8, 9, 0]],
      errors: matching(/It has: factor, calls, table/, /may not write 'calls'/, /has 16 bytes/),
    });
  });

  test('refuses device globals on hardware, where the runtime would crash', async () => {
    const message = await run(async ({ open, errorOf }) => {
      const program = await (await open()).load('scale');
      return (await errorOf(() => program.readGlobal('factor', 'int'))).message;
    });
    expect(message).toMatch(/only in its simulator/);
  });

  test("tells each board's temperature, and finds the board's own functions", async () => {
    const result = await run(
      async ({ getDevices, boardTemperature, boardFunction, koffi }) => {
        const devices = await getDevices();
        const watts = koffi.call(
          await boardFunction(devices[0], 'mock_watts'),
          koffi.proto('int watts()'),
        );
        const missing = await boardFunction(devices[0], 'mock_volts');
        koffi.load(null).func('int fflush(void *)')(null); // The runtime has printed a complaint.
        return [await Promise.all(devices.map(boardTemperature)), watts, missing ?? 'none'];
      },
      { boards: 2 },
    );
    expect(result).toEqual([[41, 42], 75, 'none']);
  });

  test('hears exceptions while it is idle, and spoils buffers for an uncorrectable one', async () => {
    const result = await run(async ({ open, board, until, outcome }) => {
      const { context, upload, heard } = await open();
      const [x, kinds] = [await upload(1), []];
      context.onException({ kinds: ['ecc-uncorrectable'] }, ({ kind }) => kinds.push(kind));
      board.raise(1);
      await until(() => heard.length > 0);
      const before = await outcome(x.read());
      board.raise(2);
      await until(() => kinds.length > 0);
      return [heard, kinds, before, (await outcome(x.read())) !== 'ok'];
    });
    const notice = 'a10gx : Mock board 0 raised the exception ecc-correctable';
    expect(result).toEqual([[notice], ['ecc-uncorrectable'], 'ok', true]);
  });

  test('keeps out another process, another thread and the other kind of mode', async () => {
    const result = await run(async ({ open, outcome, inWorker }) => {
      const { execFileSync } = process.getBuiltinModule('node:child_process');
      const script = `import { createContext } from 'clhost';
        console.log(await createContext().then(() => 'ok', ({ code }) => code));`;
      const inProcess = (env) =>
        `${execFileSync(process.execPath, ['--input-type=module', '-e', script], { env: { ...process.env, ...env } })}`.trim();
      const { context } = await open();
      const worker = inWorker(({ createContext, outcome }) => outcome(createContext()));
      const outcomes = [
        await worker.result,
        await outcome(open({ compilerMode: 'preloaded' })),
        inProcess(),
        inProcess({ CL_CONTEXT_ALLOW_MULTIPROCESSING_INTELFPGA: '1' }),
      ];
      await worker.terminate();
      await context.close();
      return [...outcomes, inProcess()];
    });
    expect(result).toEqual([
      'CL_OUT_OF_RESOURCES',
      'CL_INVALID_VALUE',
      'CL_OUT_OF_RESOURCES',
      'ok',
      'ok',
    ]);
  });
});
