/** Banks, device globals and queries, where no runtime of Intel's is needed. */
import { boardFunction, boardTemperature, getDevice, parseBoardDescription } from 'clhost';
import { expect, test } from 'vitest';
import { runNode } from '../support/child.js';
import { sectionsOf } from '../support/fpga/images.js';
import { open, quickBoard, scriptedBoard, valuesOf } from './support.js';

test('a simulated board checks the memory and the bank of a buffer', async () => {
  const { context } = await open(await quickBoard({ memory: 2 ** 20 }));
  const x = await context.upload(Int32Array.of(5), { memory: 'DDR', bank: 0 });
  expect(await valuesOf(x)).toEqual([5]);
  expect(() => context.allocate('int', 1, { memory: 'HBM' })).toThrow(/It has: DDR/);
  expect(() => context.allocate('int', 1, { bank: 1 })).toThrow(/'bank' must be below 1/);
});

test('a device that is no board ignores them, if they have the right types', async () => {
  const { context } = await open(await getDevice());
  expect(await valuesOf(context.allocate('int', 1, { memory: 'HBM', bank: 3 }))).toEqual([0]);
  expect(() => context.allocate('int', 1, { bank: -1 })).toThrow(/'bank'/);
  expect(() => context.allocate('int', 1, { memory: 1 })).toThrow(/'memory'/);
});

test('a board of your own tells its temperature, and other devices tell none', async () => {
  const { device } = await scriptedBoard({ temperature: () => 55 });
  const plain = await getDevice();
  expect([await boardTemperature(device), await boardTemperature(plain)]).toEqual([55, undefined]);
  expect(await boardFunction(plain, 'watts')).toBeUndefined();
  await expect(boardTemperature('fpga')).rejects.toThrow(/a device from getDevices/);
});

test('an autodiscovery string tells device globals and named pipes', () => {
  const text = sectionsOf(['scale', 'square_named'])['.acl.autodiscovery'];
  expect(parseBoardDescription(text)).toMatchObject({
    globals: [
      { name: 'factor', size: 4, hostAccess: 'read-write' },
      { name: 'calls', size: 4, hostAccess: 'read' },
      { name: 'table', size: 16, hostAccess: 'read-write' },
    ],
    namedPipes: [
      { name: 'numbers', direction: 'to-device', width: 4, depth: 16 },
      { name: 'squares', direction: 'to-host', width: 4, depth: 16 },
    ],
  });
});

test('the example simulates a board if it is given no files', async () => {
  const { stdout, stderr } = await runNode(['--import', 'tsx', 'examples/fpga-board/main.ts']);
  expect(stdout, stderr).toMatch(
    /holds add.\n.*holds triple.\nThe buffer holds 34, 37, 40, 43.\n$/,
  );
});
