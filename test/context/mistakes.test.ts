import { createContext, getDevice, getDevices, openLibrary, sampler } from 'clhost';
import { afterAll, expect, test } from 'vitest';

const context = await createContext();
afterAll(() => context.close());
const program = await context.build('kernel void f(int a) {}');

test.each([
  [
    'a switch that is no boolean',
    TypeError,
    [
      () => createContext({ profiling: 1 }),
      () => context.createQueue({ profiling: 1 }),
      () => program.binaries({ native: 1 }),
    ],
  ],
  [
    'a count below zero',
    RangeError,
    [
      () => createContext({ stallTimeout: -1 }),
      () => context.allocate('int', -1),
      () => program.kernels.f({ global: -1 }, 0),
    ],
  ],
  [
    'a count that is no number',
    TypeError,
    [
      () => createContext({ stallTimeout: '1' }),
      () => context.allocate('int', '1'),
      () => program.kernels.f({ global: '1' }, 0),
    ],
  ],
  [
    'a word that is none of the choices',
    TypeError,
    [
      () => createContext({ compilerMode: 'x' }),
      () => getDevices({ type: 'x' }),
      () => getDevices({ loader: 'x' }),
      () => sampler({ filter: 'x' }),
    ],
  ],
  [
    'something that is no device',
    TypeError,
    [
      () => createContext({ devices: [1] }),
      () => context.build('', { devices: [1] }),
      () => context.createQueue({ device: 1 }),
    ],
  ],
  [
    'a name or a path that is no string',
    TypeError,
    [
      () => getDevice(1),
      () => openLibrary(1),
      () => context.buildFile(1),
      () => program.kernel(1),
      () => program.loadKernel(1),
    ],
  ],
])('%s gives one kind of error everywhere', async (_mistake, Kind, calls) => {
  for (const call of calls)
    await expect(async () => call(), String(call)).rejects.toBeInstanceOf(Kind);
});
