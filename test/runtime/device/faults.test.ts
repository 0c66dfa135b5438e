import { expect, test } from 'vitest';
import { useTestIcd } from '../../support/test-icd/index.js';

const { run } = useTestIcd();

test.each([
  [['cpu', 'accelerator', 'gpu'], 'gpu'],
  [['cpu', 'gpu second-platform'], 'gpu'],
  [['custom', 'cpu', 'accelerator'], 'accelerator'],
  [['gpu unavailable', 'cpu'], 'cpu'],
])('among %j the default device is the %s', async (devices, type) => {
  const types = await run(
    async ({ createContext }) => (await createContext()).devices.map(({ type }) => type),
    { devices },
  );
  expect(types).toEqual([type]);
});

test('unavailable devices are hidden, and asking for them says so', async () => {
  const result = await run(
    async ({ createContext, getDevice, getDevices, getPlatforms, outcome }) => ({
      listed: (await getDevices()).map(({ id }) => id),
      ofPlatform: (await getPlatforms())[0].devices.map(({ id }) => id),
      byType: await outcome(createContext({ type: 'gpu' })),
      byId: await outcome(getDevice('test:0')),
      absentType: await outcome(createContext({ type: 'accelerator' })),
      ofContext: (await createContext({ type: 'cpu' })).devices.map(({ id }) => id),
    }),
    { devices: ['gpu unavailable', 'cpu', 'cpu unavailable'] },
  );
  expect(result).toEqual({
    listed: ['test:1'],
    ofPlatform: ['test:1'],
    byType: 'CL_DEVICE_NOT_AVAILABLE',
    byId: 'CL_DEVICE_NOT_AVAILABLE',
    absentType: 'CL_DEVICE_NOT_FOUND',
    ofContext: ['test:1'],
  });
});

test('custom devices are listed only when asked for', async () => {
  const result = await run(
    async ({ getDevices }) => ({
      all: (await getDevices()).map(({ type }) => type),
      custom: (await getDevices({ type: 'custom' })).map(({ type }) => type),
    }),
    { devices: ['custom', 'cpu'] },
  );
  expect(result).toEqual({ all: ['cpu'], custom: ['custom'] });
});

test('a context takes devices of one platform only', async () => {
  const result = await run(
    async ({ createContext, driver, getDevices, outcome }) => {
      const devices = await getDevices({ loader: 'direct' });
      return {
        ids: devices.map(({ id }) => id),
        both: await outcome(createContext({ devices })),
        created: driver.ledger().created,
        byType: (await createContext({ type: 'cpu' })).devices.length,
      };
    },
    { devices: ['cpu', 'cpu second-platform'] },
  );
  expect(result).toEqual({
    ids: ['test:0', 'test-2:0'],
    both: 'CL_INVALID_DEVICE',
    created: {},
    byType: 1,
  });
});

test("the allocation limit is the smallest among the context's devices", async () => {
  const result = await run(
    async ({ createContext, outcome }) => {
      const context = await createContext({ type: 'cpu' });
      return {
        limit: context.maxAllocation,
        at: await outcome(() => context.allocate(Uint8Array, 4096).read()),
        over: await outcome(() => context.allocate(Uint8Array, 4097)),
      };
    },
    { devices: [8192, 4096, 16384].map((bytes) => `cpu max-allocation=${bytes}`) },
  );
  expect(result).toEqual({ limit: 4096, at: 'ok', over: 'CL_INVALID_BUFFER_SIZE' });
});

test('a device with no compiler is offline, and refuses source', async () => {
  const result = await run(
    async ({ createContext, driver, outcome }) => {
      const context = await createContext();
      return {
        mode: context.settings.compilerMode,
        build: await outcome(context.build('kernel void nothing() {}')),
        created: driver.ledger().created,
      };
    },
    { devices: ['accelerator no-compiler'] },
  );
  expect(result).toEqual({
    mode: 'offline',
    build: 'CL_COMPILER_NOT_AVAILABLE',
    created: { contexts: 1, queues: 1 },
  });
});

test('runs a built-in kernel, by name or as what the mode preloaded finds', async () => {
  const results = await run(async ({ createContext }) => {
    const context = await createContext({ compilerMode: 'preloaded' });
    const x = await context.upload(Int32Array.of(3));
    const seen = [];
    for (const program of [await context.builtIn('negate'), await context.build('ignored')]) {
      program.kernels.negate({ global: 1 }, x);
      seen.push(program.origin, ...(await x.read()));
    }
    return seen;
  });
  expect(results).toEqual(['built-in', -3, 'built-in', 3]);
});
