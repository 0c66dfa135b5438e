import { createDeviceGroup, getDevice, OpenCLError } from 'clhost';
import { describe, expect, onTestFinished, test } from 'vitest';
import { evaluate } from '../../support/child.js';
import { needs, onDriver } from '../../support/prerequisites.js';

const source = `kernel void square(global uint *out, uint first) {
  uint n = first + get_global_id(0);
  out[get_global_id(0)] = n * n;
}`;
const device = await getDevice();
const range = (length) => Array.from({ length }, (_, index) => index);
const shortage = () => new OpenCLError('CL_OUT_OF_RESOURCES', 'Out of luck');

function squares({ offset, length }, { kernels }, context) {
  const out = context.allocate(Uint32Array, length);
  kernels.square({ global: length }, out, offset);
  return out.read();
}

/** The one device twice, as members 0 and 1. */
async function pair(options, prepare = () => ({})) {
  const contexts = [];
  const group = await createDeviceGroup(
    [device, device],
    async (context) => {
      const member = contexts.push(context) - 1;
      return { member, ...(await prepare(context, member)) };
    },
    options,
  );
  onTestFinished(() => group.close());
  return { group, contexts };
}
const build = async (context) => ({ kernels: (await context.build(source)).kernels });

test('splits a range, and frees what each piece made', async () => {
  const { group, contexts } = await pair({}, build);
  const parts = await group.split(1000, squares, { multipleOf: 64 });
  expect(parts.flatMap((part) => [...part])).toEqual(range(1000).map((n) => n * n));
  await expect.poll(() => contexts.map(({ liveBytes }) => liveBytes)).toEqual([0, 0]);
});

test('maps any iterable over all members, in order, and an empty one too', async () => {
  const { group } = await pair();
  const results = await group.map(new Set('abcdef'), (job, { member }) => [job, member]);
  expect(results.map(([job]) => job).join('')).toBe('abcdef');
  expect(new Set(results.map(([, member]) => member)).size).toBe(2);
  expect([
    await group.map([], expect.unreachable),
    await group.split(0, expect.unreachable),
  ]).toEqual([[], []]);
});

test('gives the jobs of a failed device to the others, and tries it again in the next batch', async () => {
  const failures = [];
  const { group } = await pair({ onFailure: ({ code }, { id }) => failures.push([code, id]) });
  const results = await group.map(range(5), (job, { member }) => {
    if (member === 0) throw shortage();
    return job;
  });
  expect([results, failures]).toEqual([range(5), [['CL_OUT_OF_RESOURCES', device.id]]]);
  expect(await group.map([1, 2], (_, { member }) => member)).toContain(0);
});

test('leaves out a device that cannot be prepared, and closes its context', async () => {
  const { group, contexts } = await pair({ onFailure() {} }, (context, member) =>
    member === 0 ? context.build('no OpenCL') : {},
  );
  expect(group.devices).toEqual([device]);
  expect(contexts.map(({ closed }) => closed)).toEqual([true, false]);
});

test('names every failure when no device is left', async () => {
  const { group } = await pair({ onFailure() {} });
  const error = await group.map([1], () => Promise.reject(shortage())).catch((error) => error);
  expect(error.errors).toHaveLength(2);
  expect(error.message).toMatch(/^Every device of the group failed\.(\n.*\): Out of luck.*){2}$/);
});

test("ends at the caller's own mistake, in a job or in preparing", async () => {
  const { group } = await pair({}, build);
  let calls = 0;
  const wrong = (_, { kernels }) => (calls++, kernels.square({ global: 1 }));
  await expect(group.map(range(50), wrong)).rejects.toThrow(TypeError);
  expect(calls).toBe(2);

  const contexts = [];
  const preparing = pair({}, (context, member) => contexts.push(context) && member && null.field);
  await expect(preparing).rejects.toThrow(TypeError);
  expect(contexts.map(({ closed }) => closed)).toEqual([true, true]);
});

test('starts nothing after an abort', async () => {
  const { group } = await pair();
  const controller = new AbortController();
  const started = [];
  const task = (job) => started.push(job) === 4 && controller.abort();
  await expect(group.map(range(50), task, { signal: controller.signal })).rejects.toThrow(/abort/);
  expect(started).toEqual(range(4));
});

test('closes after the batches that have begun, and refuses others', async () => {
  const { group, contexts } = await pair({}, build);
  const batch = group.split(100, squares, { multipleOf: 25 });
  const closing = group.close();
  await expect(group.map([1], () => 1)).rejects.toThrow('The group is closed');
  await closing;
  expect((await batch).at(-1).at(-1)).toBe(99 * 99);
  expect(contexts.every(({ closed }) => closed)).toBe(true);
});

test.each([
  [() => createDeviceGroup([], String), /at least one device/],
  [() => createDeviceGroup(device, String), /but got the device/],
  [() => createDeviceGroup([device]), /'prepare' needs a function/],
  [() => createDeviceGroup([device], String, { onfailure: 1 }), /no option 'onfailure'/],
  [() => createDeviceGroup([device], String, { offlineDevice: 'a10gx' }), /no option 'offlineD/],
  [() => createDeviceGroup([device], String, { cacheLimit: -1 }), /cacheLimit must be/],
  [(group) => group.map(5, String), /an array of jobs, but got 5/],
  [(group) => group.map([1], String, { signal: true }), /an AbortSignal/],
  [(group) => group.split(1.5, String), /'length' must be a whole number/],
  [(group) => group.split(8, String, { multipleOf: 0 }), /'multipleOf' must be from 1/],
  [(group) => group.split(8, String, { multipleOf: 4, maxLength: 2 }), /to 'maxLength'/],
])('refuses %s', async (call, message) => {
  await expect(call((await pair()).group)).rejects.toThrow(message);
});

describe('across platforms', () => {
  needs('PoCL 7.1', 'Intel CPU', 'Oclgrind');

  test("three vendors' devices share a range", async () => {
    const script = `import { createDeviceGroup, getDevices } from 'clhost';
      const group = await createDeviceGroup(await getDevices(), (context) => context.build(\`${source}\`));
      const used = new Set();
      const parts = await group.split(4096, (piece, program, context) => {
        used.add(context.devices[0].platform.name);
        return (${squares})(piece, program, context);
      }, { multipleOf: 256 });
      console.log(JSON.stringify([used.size, parts.flatMap((part) => [...part])]));`;
    const env = onDriver('PoCL 7.1', 'Intel CPU', 'Oclgrind');
    expect(await evaluate(script, { env })).toEqual([3, range(4096).map((n) => n * n)]);
  });
});
