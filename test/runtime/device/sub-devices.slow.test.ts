import { createContext, getDevice, partitionDevice } from 'clhost';
import { describe, expect, test } from 'vitest';
import { evaluate } from '../../support/child.js';
import { basics } from '../../support/contexts.js';
import { needs, onDriver } from '../../support/prerequisites.js';

const device = await getDevice();
const { partitionProperties = [], maxComputeUnits } = device.info;
const divisible = partitionProperties.includes('equally') && maxComputeUnits > 1;

describe('on a device that can be divided', () => {
  needs({ 'a device that can be divided equally': divisible });

  test('the parts have the units asked for, ids of their own, and the same platform', async () => {
    const equal = await partitionDevice(device, { equally: 1 });
    const counted = await partitionDevice(device, { byCounts: [maxComputeUnits - 1, 1] });
    const units = (parts) => parts.map(({ info }) => info.maxComputeUnits);
    expect(units(equal)).toEqual(Array(maxComputeUnits).fill(1));
    expect(units(counted)).toEqual([maxComputeUnits - 1, 1]);
    const all = [device, ...equal, ...counted];
    expect(new Set(all.map(({ id }) => id)).size).toBe(all.length);
    expect(new Set(all.map(({ platform }) => platform)).size).toBe(1);
  });

  test('the same partition gives the same devices, which outlast a context', async () => {
    for (let round = 0; round < 2; round++) {
      const [[first], [again]] = await Promise.all(
        [1, 1].map((equally) => partitionDevice(device, { equally })),
      );
      expect(again).toBe(first);
      const context = await createContext({ devices: [first] });
      const y = context.allocate(Int32Array, 2);
      (await context.build(basics)).kernels.shift({ global: 2 }, 3, y);
      expect([...(await y.read())]).toEqual([3, 3]);
      await context.close();
    }
  });

  test.each([
    [{}, /exactly one of/],
    [{ equally: 1, byCounts: [1] }, /exactly one of/],
    [{ counts: [1] }, /no option 'counts'/],
    [{ equally: 0 }, /each part needs a compute unit/],
    [{ equally: 1.5 }, /whole number/],
    [{ byCounts: [] }, /at least one number/],
    [{ byCounts: [maxComputeUnits, 1] }, new RegExp(`has ${maxComputeUnits} in all`)],
    [{ byAffinityDomain: 'socket' }, /byAffinityDomain/],
  ])('refuses %j', async (partition, message) => {
    await expect(partitionDevice(device, partition)).rejects.toThrow(message);
  });
});

test('refuses what is no device', async () => {
  await expect(partitionDevice('cpu', { equally: 1 })).rejects.toThrow(/needs a device/);
});

describe.each(['PoCL 3.1', 'PoCL 7.1', 'Intel CPU'])('on %s', (driver) => {
  needs(driver);

  test('two parts share a context, a program and a buffer, in call order', async () => {
    const script = `
      import { createContext, getDevice, partitionDevice } from 'clhost';
      const devices = await partitionDevice(await getDevice(), { byCounts: [1, 1] });
      const context = await createContext({ devices });
      const { kernels } = await context.build(${JSON.stringify(basics)});
      const y = context.allocate(Int32Array, 1);
      const queues = devices.map((device) => context.createQueue({ device }));
      for (let k = 0; k < 4; k++) kernels.shift({ global: 1, queue: queues[k % 2] }, k, y);
      console.log((await y.read())[0]);
      await context.close();`;
    expect(await evaluate(script, { env: onDriver(driver) })).toBe(11);
  });
});

describe('on PoCL 3.1', () => {
  needs('PoCL 3.1');

  test('a source that crashes the compiler is an error on a part too', async () => {
    const script = `
      import { createContext, getDevice, partitionDevice } from 'clhost';
      const context = await createContext({ devices: await partitionDevice(await getDevice(), { byCounts: [1] }) });
      const source = 'int f(int n) { return n < 2 ? n : f(n - 1) + f(n - 2); } kernel void k(global int *y) { *y = f(*y); }';
      console.log(JSON.stringify(await context.build(source).catch((error) => error.message)));`;
    expect(await evaluate(script, { env: onDriver('PoCL 3.1') })).toMatch(/no recursion/);
  });
});

describe('on Oclgrind', () => {
  needs('Oclgrind');

  test('a device that cannot be divided says so', async () => {
    const script = `
      import { getDevice, partitionDevice } from 'clhost';
      const error = await partitionDevice(await getDevice(), { equally: 1 }).catch((error) => error);
      console.log(JSON.stringify(error.message));`;
    expect(await evaluate(script, { env: onDriver('Oclgrind') })).toMatch(
      /cannot be divided with 'equally'. Use it whole \(CL_DEVICE_PARTITION_FAILED/,
    );
  });
});
