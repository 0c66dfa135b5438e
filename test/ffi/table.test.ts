import { stat } from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import {
  CL,
  createFunctionTable,
  decodeStructs,
  encodeStruct,
  OpenCLError,
  openLibrary,
} from 'clhost/ffi';
import { discover } from 'clhost/icd';
import { beforeAll, describe, expect, test, vi } from 'vitest';
import { evaluate } from '../support/child.js';
import { cc, needs, temporaryFolders } from '../support/prerequisites.js';

describe('a table of stand-in functions', () => {
  const possible = needs('Linux', 'a C compiler');
  const newFolder = temporaryFolders();
  let library, cl;

  beforeAll(async () => {
    if (!possible) return;
    const path = join(newFolder(), 'stand-ins.so');
    const source = `
      #include <stdint.h>
      #include <unistd.h>
      int clFlush(intptr_t status) { return -status; }
      uint64_t clCreateUserEvent(uint64_t handle, int *status) {
        *status = handle ? 0 : -34;
        return handle;
      }
      /* Sets the second flag, then waits for the first. */
      int clWaitForEvents(unsigned count, volatile int *flags) {
        for (flags[1] = 1; !flags[0];) usleep(1000);
        return 0;
      }
      /* Takes 8 MiB of stack, a page at a time. */
      int clUnloadCompiler(void) {
        volatile char deep[8 << 20];
        for (int at = sizeof deep - 1; at > 0; at -= 4096) deep[at] = 0;
        return 0;
      }`;
    cc(['-shared', '-fPIC', '-xc', '-', '-o', path], source);
    library = await openLibrary(path);
    cl = createFunctionTable('Stand-in', library.symbol);
  });

  describe.each([
    ['on this thread', () => cl],
    ['on another thread', () => cl.offThread],
  ])('%s', (_name, functions) => {
    const call = async (name, ...args) => functions()[name](...args);

    test('a failed status is an OpenCLError that names the call', async () => {
      const error = await call('clFlush', 36n).catch((error) => error);
      expect(error).toBeInstanceOf(OpenCLError);
      expect(error).toMatchObject({
        code: 'CL_INVALID_COMMAND_QUEUE',
        status: -36,
        call: 'clFlush',
        message: 'clFlush failed (CL_INVALID_COMMAND_QUEUE, -36)',
      });
      expect(await call('clFlush', null)).toBeUndefined();
    });

    test('a status in the last parameter is checked too, and a handle keeps all its bits', async () => {
      await expect(call('clCreateUserEvent', null)).rejects.toMatchObject({
        code: 'CL_INVALID_CONTEXT',
        call: 'clCreateUserEvent',
      });
      expect(await call('clCreateUserEvent', 0xfedcba9876543211n)).toBe(0xfedcba9876543211n);
    });

    test('a status with no name keeps its number', async () => {
      await expect(call('clFlush', 9999n)).rejects.toMatchObject({
        code: 'CL_UNKNOWN_ERROR',
        status: -9999,
      });
    });

    test('a missing function is an error that says where it comes from', async () => {
      await expect(call('clSVMFree', null, null)).rejects.toMatchObject({
        code: 'CL_INVALID_OPERATION',
        call: 'clSVMFree',
        message: expect.stringContaining('Stand-in has no clSVMFree, which is part of OpenCL 2.0'),
      });
      await expect(call('clTerminateContextKHR', null)).rejects.toThrow('part of an extension');
    });

    test('an argument of the wrong kind is a TypeError, and later calls work', async () => {
      await expect(call('clWaitForEvents', 'one', null)).rejects.toMatchObject({
        name: 'TypeError',
      });
      expect(await call('clCreateUserEvent', 1n)).toBe(1n);
    });
  });

  test('a function is looked up at its first use, and only then', () => {
    const lookUp = vi.fn(library.symbol);
    const table = createFunctionTable('Stand-in', lookUp);
    expect(lookUp).not.toHaveBeenCalled();
    table.clFlush(null);
    table.clFlush(null);
    expect(lookUp.mock.calls).toEqual([['clFlush']]);
  });

  test("calls that block leave libuv's threads free, and those beyond the pool wait their turn", async () => {
    const flags = Array.from({ length: 12 }, () => new Int32Array(2));
    const calls = flags.map((pair) => cl.offThread.clWaitForEvents(1, pair));
    const blocked = () => flags.filter(([, entered]) => entered).length;
    try {
      await expect.poll(blocked, { timeout: 30_000 }).toBeGreaterThan(4);
      const starved = setTimeout(30_000, 'starved', { ref: false });
      expect(await Promise.race([stat('.').then(() => 'free'), starved])).toBe('free');
    } finally {
      for (const pair of flags) pair[0] = 1;
    }
    await Promise.all(calls);
    expect(blocked()).toBe(12);
  });

  test('a call on another thread has a stack that is deep enough for a compiler', async () => {
    await expect(cl.offThread.clUnloadCompiler()).resolves.toBeUndefined();
  });

  test("a missing library rejects with the system's reason", async () => {
    await expect(openLibrary(join(newFolder(), 'absent.so'))).rejects.toThrow('No such file');
  });
});

describe('with a real driver', () => {
  needs('PoCL');

  test.each(['system', 'direct'])(
    'extension functions resolve by platform, by the %s route',
    async (loader) => {
      const { platforms } = await discover(loader);
      const { cl } = platforms.find(({ info }) => info.icdSuffixKhr === 'POCL');
      expect(() => cl.clSetContentSizeBufferPoCL(null, null)).toThrow(
        expect.objectContaining({ status: CL.INVALID_MEM_OBJECT }),
      );
      expect(() => cl.clSetPerfHintQCOM(null, 0)).toThrow(
        'Portable Computing Language has no clSetPerfHintQCOM',
      );
    },
  );

  test('kernels build and run when the application has loaded and used koffi first', async () => {
    const nested = `${'('.repeat(100)}x[0]${' + 1)'.repeat(100)}`;
    const result = await evaluate(`
      import koffi from 'koffi';
      const abs = koffi.load(null).func('int abs(int)');
      koffi.struct('cl_buffer_region', { mine: 'char' });
      koffi.struct('cl_name_version', { mine: 'char' });
      const { createContext } = await import('clhost');
      const context = await createContext();
      const { kernels } = await context.build('kernel void add(global int *x) { x[0] = ${nested}; }');
      const x = await context.upload(Int32Array.of(1, 2));
      kernels.add({ global: 1 }, x.subBuffer(0, 1));
      console.log(JSON.stringify([...(await x.read()), abs(-3)]));`);
    expect(result).toEqual([101, 2, 3]);
  });
});

test('a struct is encoded as C lays it out, and only whole ones are decoded', () => {
  const bytes = encodeStruct('cl_name_version', { version: 0x01020304, name: 'abc' });
  expect([...bytes]).toEqual([4, 3, 2, 1, 97, 98, 99, ...Array(61).fill(0)]);
  expect(
    decodeStructs('cl_name_version', Buffer.concat([bytes, bytes, bytes.subarray(1)])),
  ).toEqual(Array(2).fill({ version: 0x01020304, name: 'abc' }));
});
