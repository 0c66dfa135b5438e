/** The module that the tests run as a service, in Node and in Electron. */
import { channel } from 'node:diagnostics_channel';
import { appendFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { createContext, DeviceLostError, getDevices } from 'clhost';
import { callSignal } from 'clhost/service';
import koffi from 'koffi';

let opening;
const device = () =>
  (opening ??= (async () => {
    const context = await createContext();
    const { kernels } = await context.build(`
      kernel void twice(global int *x) { x[get_global_id(0)] *= 2; }
      kernel void spin(global volatile int *x) { while (x[0] == 0) x[1]++; }`);
    return { context, kernels };
  })());

export const notAFunction = 1;
export const echo = (value) => value;
export const all = (...values) => values;
export const pid = () => process.pid;
export const variable = (name) => process.env[name];
export const flags = () => process.execArgv;
export const wait = (milliseconds, value) => sleep(milliseconds, value);
export const waitPolitely = () => sleep(1e6, undefined, { signal: callSignal() });
export const die = (signal) => new Promise(() => process.kill(process.pid, signal));
export const crash = () => koffi.load(null).func('void *memset(void *, int, size_t)')(8n, 0, 8);
export const exit = (status) => process.exit(status);
export const devices = async () => (await getDevices()).map(({ id }) => id);

export function fail(thrown) {
  throw thrown;
}

export function failLater() {
  return new Promise(() => void Promise.reject(new RangeError('nobody caught this')));
}

export function block(file) {
  if (file) appendFileSync(file, 'blocked\n');
  for (;;);
}

export function noteAndDie(file) {
  appendFileSync(file, 'ran\n');
  return die('SIGKILL');
}

export async function waitPolitelyLater() {
  await sleep(0);
  await waitPolitely();
}

class QuotaError extends RangeError {
  name = 'QuotaError';
  left = 3n;
  retry = () => {};
}

export function failWithOwnClass() {
  throw new QuotaError('over the quota', { cause: new TypeError('the cause') });
}

export async function twice(numbers) {
  const { context, kernels } = await device();
  return context.scope(async () => {
    const x = await context.upload(numbers);
    kernels.twice({ global: x.length }, x);
    return x.read();
  });
}

export async function build(source) {
  await (await device()).context.build(source);
}

export async function buffer() {
  return { frames: [(await device()).context.allocate('int', 1)] };
}

export async function pinned(length) {
  const buffer = await (await device()).context.allocatePinned('int', length);
  return buffer.map((array) => array.fill(7));
}

export async function storeWildly() {
  const { context } = await device();
  const source = 'kernel void wild(ulong at) { *(global int *)at = 1; }';
  await (await context.build(source)).kernels.wild({ global: 1 }, 1n << 44n);
}

/** Reports a loss as the runtime does, for drivers that cannot lose their device. */
export async function reportLoss() {
  const error = Object.assign(Object.create(DeviceLostError.prototype), { message: 'lost' });
  channel('clhost:device-lost').publish(error);
  throw error;
}

async function launchSpin() {
  const { context, kernels } = await device();
  const x = context.allocate('int', 2);
  kernels.spin({ global: 1 }, x);
  return x;
}

export const spin = async () => (await launchSpin()).read();

/** It ends as soon as it is asked to, but its kernel does not. */
export async function spinBehind() {
  const signal = callSignal();
  await launchSpin();
  await sleep(1e6, undefined, { signal });
}

/** It has no command left on the device by the time that it says so. */
export async function* workThenWait() {
  yield await twice(Int32Array.of(1));
}

export async function* spinning() {
  const x = await launchSpin();
  yield 'launched';
  yield x.read();
}

const log = [];
export const takeLog = () => log.splice(0);
export const note = (entry) => void log.push(entry);

export async function* count(limit, failure) {
  try {
    for (let at = 0; at < limit; at++) {
      log.push(at);
      const sent = yield at;
      if (sent !== undefined) log.push(sent);
    }
    if (failure) throw failure;
    return 'counted';
  } finally {
    log.push('tidied');
  }
}

export function chain(length, link) {
  let value;
  for (let at = 0; at < length; at++)
    value =
      link === 'error'
        ? new Error('', { cause: value })
        : link === 'map'
          ? new Map([[0, value]])
          : { next: value };
  return value;
}

const scratch = new Uint8Array(8);
export const filled = (value) => scratch.fill(value);

export async function* firstBytes() {
  for (let array; ;) array = yield array?.[0];
}

/** One array, filled anew for each frame. */
export async function* frames(count, length) {
  const frame = new Uint8ClampedArray(length);
  for (let at = 0; at < count; at++) yield frame.fill(at);
}
