import { DeviceLostError, getDevice } from 'clhost';
import { expect, test } from 'vitest';
import { failureOf, isRunning, serviceWith } from './support.js';

/** Gives what the faulty call and a bystander reject with, once the next call has been served. */
async function survive(name) {
  const { api } = serviceWith();
  const pid = await api.pid();
  const bystander = failureOf(api.wait(1e6));
  const error = await failureOf(api[name]());
  expect(await api.twice(Int32Array.of(21))).toEqual(Int32Array.of(42));
  expect(isRunning(pid)).toBe(false);
  expect(await bystander).toBe(error);
  return error;
}

test('a wild store crashes a CPU or loses a GPU, and the next call has a new process', async () => {
  const error = await survive('storeWildly');
  const { type } = await getDevice();
  if (type === 'cpu') expect(error.signal).toBe('SIGSEGV');
  else expect([error.constructor, error.kernels]).toEqual([DeviceLostError, ['wild']]);
});

test('a device that is reported as lost ends the process', async () => {
  expect(await survive('reportLoss')).toBeInstanceOf(DeviceLostError);
});
