import { spawn } from 'node:child_process';
import { createHash, randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { createContext, getDevice, getDevices } from 'clhost';
import { afterEach, describe, expect, onTestFinished, test, vi } from 'vitest';
import { root } from '../support/child.js';
import { collectGarbage } from '../support/contexts.js';
import { folderWith } from '../support/folders.js';
import { aocx, binaries, open, quickBoard, sourceOf, valuesOf } from './support.js';

const preloaded = { compilerMode: 'preloaded' };
afterEach(() => vi.unstubAllEnvs());

describe('preloaded', () => {
  test('runs the kernels that the board holds, whatever the source, and never programs it', async () => {
    const { context, load, upload, events } = await open(
      await quickBoard({ preloaded: binaries.triple }),
      preloaded,
    );
    const x = await upload(1);
    for (const program of [await context.build('no code'), await context.builtIn('triple')]) {
      expect([program.origin, Object.keys(program.kernels)]).toEqual(['built-in', ['triple']]);
      program.kernels.triple({ global: 1 }, x, 1);
    }
    expect(await valuesOf(x)).toEqual([13]);
    await expect(context.builtIn('add')).rejects.toThrow(
      /no built-in kernel 'add'. It has: triple/,
    );
    await expect((await load('add'))(x, 1)).rejects.toThrow(
      /never programs it.*CL_INVALID_PROGRAM_EXECUTABLE/,
    );
    expect(events).toEqual([]);
  });

  test('finds the image that an earlier context left', async () => {
    const board = await quickBoard();
    const first = await open(board);
    await first.load('flip', undefined, { program: true });
    await first.context.close();
    const { context, upload } = await open(board, preloaded);
    const x = await upload(0);
    (await context.build('')).kernels.flip({ global: 1 }, x, 1);
    expect(await valuesOf(x)).toEqual([257]);
  });
});

test('offline-create-library runs kernels on a simulated board without programming it', async () => {
  const options = { compilerMode: 'offline-create-library', libraryRoot: folderWith() };
  const { context, upload, events } = await open(await quickBoard(), options);
  const x = await upload(1);
  (await context.build(sourceOf('add'))).kernels.add({ global: 1 }, x, 1);
  expect([await valuesOf(x), events]).toEqual([[2], []]);
});

describe('the mode lock', () => {
  test.each([
    ['preloaded', 'online'],
    ['offline', 'preloaded'],
  ])('of %s keeps out %s, until the last context closes', async (mode, other) => {
    const devices = [await quickBoard()];
    const holders = [
      await open(devices, { compilerMode: mode }),
      await open(devices, { compilerMode: mode }),
    ];
    for (const { context } of holders) {
      await expect(createContext({ devices, compilerMode: other })).rejects.toThrow(
        /is locked.*CL_INVALID_VALUE/,
      );
      await context.close();
    }
    await open(devices, { compilerMode: other });
  });

  test('lets the modes that program share a board, and is not for ordinary devices', async () => {
    const board = await quickBoard();
    const ordinary = await getDevice();
    const modes = [];
    for (const [device, compilerMode] of [
      [board, 'online'],
      [board, 'offline'],
      [ordinary, 'online'],
      [ordinary, 'preloaded'],
    ])
      modes.push((await open(device, { compilerMode })).context.settings.compilerMode);
    expect(modes).toEqual(['online', 'offline', 'online', 'preloaded']);
  });

  test('makes creation by type skip the board', async () => {
    const byType = { type: 'accelerator', simulatedDevices: 2 };
    const [first, second] = (await getDevices(byType)).filter(({ simulated }) => simulated);
    await open(first, preloaded);
    const context = await createContext(byType);
    expect(context.devices.map(({ id }) => id)).toEqual([second.id]);
    await context.close();
    await open(second, preloaded);
    await expect(createContext(byType)).rejects.toMatchObject({ code: 'CL_DEVICE_NOT_AVAILABLE' });
  });

  test('is given back by a context that was forgotten', async () => {
    const devices = [await quickBoard()];
    await createContext({ devices }).then((context) =>
      context.loadBinary(binaries.add, { program: true }),
    );
    const reopen = () => collectGarbage().then(() => open(devices, preloaded));
    const { context } = await vi.waitFor(reopen, { timeout: 60_000 });
    expect(context.settings.compilerMode).toBe('preloaded');
  });

  test('is given back when creation fails half way', async () => {
    const [free, locked] = [await quickBoard(), await quickBoard()];
    await open(locked, preloaded);
    await expect(createContext({ devices: [free, locked] })).rejects.toThrow(/is locked/);
    const libraryRoot = join(folderWith({ file: '' }), 'file');
    await expect(createContext({ devices: [free], libraryRoot })).rejects.toThrow(
      /cannot be a folder/,
    );
    await expect(createContext({ devices: [free], stallTimeout: -1 })).rejects.toThrow(
      /stallTimeout must be/,
    );
    await open(free, preloaded);
  });
});

test('one process at a time owns a board, unless that is waived, and a dead one owns nothing', async () => {
  vi.stubEnv('TMPDIR', folderWith());
  const serial = randomUUID();
  const script = `import { createContext, simulatedBoard } from 'clhost';
    globalThis.context = await createContext({ devices: [await simulatedBoard({ serial: '${serial}' })] });
    console.log('open');
    process.stdin.resume();`;
  const owner = spawn(process.execPath, ['--input-type=module', '-e', script], { cwd: root });
  onTestFinished(() => void owner.kill());
  await once(owner.stdout, 'data');

  const devices = [await quickBoard({ serial })];
  await expect(createContext({ devices })).rejects.toThrow(/Another process.*CL_OUT_OF_RESOURCES/);
  await open(await quickBoard({ serial: 'another board' }));
  await (await createContext({ devices, allowMultiprocessing: true })).close();
  vi.stubEnv('CL_CONTEXT_ALLOW_MULTIPROCESSING_INTELFPGA', '1');
  await (await createContext({ devices })).close();
  vi.stubEnv('CL_CONTEXT_ALLOW_MULTIPROCESSING_INTELFPGA', '');

  owner.kill('SIGKILL');
  await once(owner, 'exit');
  for (let round = 0; round < 2; round++) {
    const both = await Promise.all([createContext({ devices }), createContext({ devices })]);
    await Promise.all(both.map((context) => context.close()));
  }
});

describe('split-kernel', () => {
  const hashed = `kernel_${createHash('sha1').update('triple').digest('hex')}.aocx`;
  const split = async (device, files, options?) => {
    const libraryRoot = folderWith(files);
    const opened = await open(device, { compilerMode: 'split-kernel', libraryRoot, ...options });
    return { ...opened, libraryRoot, program: () => opened.context.loadBinary(Uint8Array.of(0)) };
  };
  const files = { 'kernel_add.aocx': binaries.add, [hashed]: binaries.triple, 'other.aocx': 'x' };

  test.each([
    ['a board', () => quickBoard({ preservesMemory: false })],
    ['an ordinary device', () => getDevice()],
  ])("loads each kernel's image on demand, on %s", async (_, device) => {
    const { context, upload, program } = await split(await device(), files);
    let programmings = 0;
    context.on('programmed', () => programmings++);
    const { kernels, ready } = await program();
    expect([Object.keys(kernels).sort(), await ready, programmings]).toEqual([
      ['add', 'triple'],
      [],
      0,
    ]);
    const x = await upload(1);
    expect(() => kernels.add({ global: 1 }, x, 'one')).toThrow(/parameter 2 \(int k\)/);
    for (const name of ['add', 'add', 'triple', 'add']) kernels[name]({ global: 1 }, x, 1);
    expect([await valuesOf(x), programmings]).toEqual([[11], 3]);
  });

  test('refuses to ask the driver about a kernel that it may not hold', async () => {
    const { kernels } = await (await split(await getDevice(), files)).program();
    expect(() => kernels.add.info()).toThrow(/it has split kernels/);
  });

  test('keeps no image in memory, and notices a file that has changed or gone', async () => {
    const { upload, program, libraryRoot } = await split(await quickBoard(), files);
    const { add, triple } = (await program()).kernels;
    await add({ global: 1 }, await upload(1), 1);
    await triple({ global: 1 }, await upload(1), 1);
    const path = join(libraryRoot, 'kernel_add.aocx');
    writeFileSync(path, binaries.flip);
    await expect(add({ global: 1 }, await upload(1), 1)).rejects.toThrow(
      /kernel_add.aocx has changed/,
    );
    rmSync(path);
    await expect(add({ global: 1 }, await upload(1), 1)).rejects.toThrow(/ENOENT/);
    await triple({ global: 1 }, await upload(1), 1);
  });

  test('reads no file until its kernel is asked for, if preloading is off', async () => {
    vi.stubEnv('CL_PRELOAD_SPLIT_BINARIES_INTELFPGA', '0');
    const { upload, program, events } = await split(await quickBoard(), {
      ...files,
      'kernel_bad.aocx': '',
    });
    const [loaded, x] = [await program(), await upload(1)];
    expect(Object.keys(loaded.kernels)).toEqual([]);
    for (const name of ['add', 'add', 'triple'])
      await (
        await loaded.loadKernel(name)
      )({ global: 1 }, x, 1);
    expect([await valuesOf(x), events]).toEqual([[10], ['add', 'triple']]);
    expect(await loaded.loadKernel('add')).toBe(await loaded.loadKernel('add'));
    await expect(loaded.loadKernel('bad')).rejects.toThrow(/kernel_bad.aocx: The binary is empty/);
    await expect(loaded.loadKernel('../absent')).rejects.toMatchObject({
      code: 'CL_INVALID_KERNEL_NAME',
    });
  });

  test.each([
    [{}, /no kernel_\*\.aocx in/],
    [
      { 'kernel_a.aocx': aocx('s10', binaries.add) },
      /kernel_a.aocx: The binary is for the board s10/,
    ],
    [
      { 'kernel_a.aocx': binaries.add, 'kernel_b.aocx': binaries.add },
      /kernel_b.aocx has the kernel add, and so has/,
    ],
  ])('refuses a library that it cannot use (%#)', async (library, message) => {
    await expect((await split(await quickBoard(), library)).program()).rejects.toThrow(message);
  });
});
