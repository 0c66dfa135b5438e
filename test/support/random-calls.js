/** Random calls, valid and not, checked against arrays. Plain JavaScript, so that workers can run it. */
import assert from 'node:assert/strict';
import { setImmediate } from 'node:timers/promises';
import { createContext, local } from 'clhost';
import fc from 'fast-check';
import { withCopyEngines } from './copy-engines.js';

const source = `kernel void blend(int k, global const int *x, global int *y) {
  size_t i = get_global_id(0);
  y[i] = (y[i] * 3 + x[i] + k) & 0xffff;
}`;

const pick = (list, n) => list[n % list.length];
const detach = (array) => (structuredClone(array.buffer, { transfer: [array.buffer] }), array);
const pattern = (length, seed) => new Int32Array(length).map((_, i) => (seed + i) & 0xffff);
const resizable = (length) =>
  new Int32Array(new ArrayBuffer(length * 4, { maxByteLength: length * 4 }));
const same = (a, b) =>
  assert.ok(Buffer.from(a.buffer).equals(Buffer.from(b.buffer)), 'a read differs from the model');

function rangeOf({ values }, a, b) {
  if (a % 3 === 0) return { offset: 0, length: values.length };
  const offset = a % (values.length + 1);
  return { offset, length: b % (values.length - offset + 1) };
}
const part = ({ values }, { offset, length }) => values.subarray(offset, offset + length);

/** Each step gets the world and some random numbers. A model buffer is `{ real, values, root, gone }`. */
const steps = {
  allocate(w, [a, b]) {
    const length = b % 24 ? pick([0, 1, 7, 300, 1000, 20_000, 300_000], a) : 1_400_000;
    const values = new Int32Array(length);
    w.attempt([], () => w.buffers.push({ real: w.context.allocate(Int32Array, length), values }));
  },
  /** The new buffer gets the old one's memory from the pool, if no command still needs that. */
  replace(w, [a]) {
    const old = pick(w.buffers, a);
    const values = new Int32Array(old.values.length);
    old.real.dispose();
    old.gone = true;
    w.attempt([], () => w.buffers.push({ real: w.context.allocate('int', values.length), values }));
  },
  async pin(w, [a]) {
    if (w.closed) return;
    const values = new Int32Array(pick([0, 300, 20_000], a));
    w.buffers.push({ real: await w.context.allocatePinned('int', values.length), values });
  },
  map(w, [a, , , d]) {
    const pinned = w.buffers.filter(({ real }) => real.map);
    if (pinned.length === 0) return;
    const buffer = pick(pinned, a);
    w.command([buffer], d, (options) => {
      const completion = buffer.real.map((array) => array.reverse().slice(), options);
      const expected = buffer.values.reverse().slice();
      w.checks.push(async () => same(await completion, expected));
      return completion;
    });
  },
  /** A run of like launches, which the queue may treat as one command. */
  launches(w, [a, b, k, d]) {
    for (let step = 0; step < 3; step++) steps.launch(w, [a, b, k + step, d]);
  },
  subBuffer(w, [a, b, c]) {
    const parent = pick(w.buffers, a);
    const unit = w.context.subBufferAlignment / 4;
    const offset = unit * (b % (Math.floor(parent.values.length / unit) + 1));
    const range = { offset, length: c % (parent.values.length - offset + 1) };
    w.attempt([parent], () =>
      w.buffers.push({
        real: parent.real.subBuffer(offset, range.length),
        values: part(parent, range),
      }),
    );
  },
  write(w, [a, b, c, d]) {
    const buffer = pick(w.buffers, a);
    const range = rangeOf(buffer, b, c);
    const data = d % 4 ? new Int32Array(range.length) : resizable(range.length);
    data.set(pattern(range.length, d));
    w.command([buffer], d, (options) => {
      const completion = buffer.real.write(data, { ...range, ...options });
      part(buffer, range).set(data);
      if (data.buffer.resizable) data.buffer.resize(0);
      return completion;
    });
  },
  fill(w, [a, b, c, d]) {
    const buffer = pick(w.buffers, a);
    const range = rangeOf(buffer, b, c);
    w.command([buffer], d, (options) => {
      const completion = buffer.real.fill(d, { ...range, ...options });
      part(buffer, range).fill(d);
      return completion;
    });
  },
  copy(w, [a, b, , d]) {
    const [from, to] = [pick(w.buffers, a), pick(w.buffers, b)];
    if (from.values.buffer === to.values.buffer) return;
    const length = Math.min(from.values.length, to.values.length);
    w.command([from, to], d, (options) => {
      const completion = from.real.copyTo(to.real, { length, ...options });
      to.values.set(from.values.subarray(0, length));
      return completion;
    });
  },
  launch(w, [a, b, k, d]) {
    const [x, y] = [pick(w.buffers, a), pick(w.buffers, b)];
    if (x !== y && x.values.buffer === y.values.buffer) return;
    const global = Math.min(x.values.length, y.values.length);
    w.command([x, y, w.program], d, (options) => {
      const completion = w.program.real.kernels.blend(
        { global, local: 1, ...options },
        k,
        x.real,
        y.real,
      );
      for (let i = 0; i < global; i++) y.values[i] = (y.values[i] * 3 + x.values[i] + k) & 0xffff;
      return completion;
    });
  },
  read(w, [a, b, c, d]) {
    const buffer = pick(w.buffers, a);
    const range = rangeOf(buffer, b, c);
    const expected = part(buffer, range).slice();
    w.command([buffer], d, (options) => {
      const completion = buffer.real.read({ ...range, ...options });
      w.checks.push(async () => same(await completion, expected));
      return completion;
    });
  },
  readIntoLostArray(w, [a, b]) {
    const buffer = pick(w.buffers, a);
    const { length } = buffer.values;
    if (length === 0) return;
    const into = b % 2 || length > 1000 ? resizable(length) : new Int32Array(length);
    w.attempt([buffer], () => {
      const read = buffer.real.read(into);
      // A full queue can settle a command during the very call that makes it.
      const inTime = read.status === 'complete';
      if (into.buffer.resizable) into.buffer.resize(0);
      else detach(into);
      if (!inTime) w.failures.push(assert.rejects(async () => read, /detached/));
    });
  },
  async misuse(w, [a, b, c, d]) {
    const { real } = pick(w.buffers, a);
    const junk = [
      () => 'text',
      () => -1,
      () => NaN,
      () => 2 ** 60,
      () => 1n << 70n,
      () => Symbol('junk'),
      () => () => 1,
      () => [[]],
      () => ({ unknown: 1 }),
      () => detach(new Int32Array(4)),
      () => new Float64Array(3),
      () => local('float', 1),
      () => w.context,
      () => w.foreign,
    ];
    const [value, { blend }] = [pick(junk, b)(), w.program.real.kernels];
    const calls = [
      () => real.write(value),
      () => real.read(value, {}),
      () => real.read({ offset: value }),
      () => real.fill(0, { length: value }),
      () => real.fill(0, { queue: value }),
      () => real.fill(0, { after: value }),
      () => real.copyTo(value),
      () => real.as(value),
      () => real.subBuffer(value),
      () => blend({ global: value }, 0, real, real),
      () => blend({ global: 1, local: value }, 0, null, null),
      () => blend({ global: 0 }, 0, value, real),
      () => blend({ global: 0 }, 0, real, real, value),
      () => blend(value, 0, real, real),
      () => w.context.allocate('int', value),
      () => w.context.createQueue({ device: value }),
      () => w.context.loadBinary([value, value]),
    ];
    await assert.rejects(async () => pick(calls, c + d)(), { name: /^(Type|Range|OpenCL)Error$/ });
  },
  dispose(w, [a, b]) {
    const victim = b % 8 ? pick(w.buffers, a) : pick([w.program, ...w.queues.slice(1)], a);
    victim.real.dispose();
    victim.gone = true;
  },
  forget(w, [a]) {
    if (w.buffers.length > 1) w.buffers.splice(a % w.buffers.length, 1);
  },
  async pause(w, [a]) {
    if (a % 8 === 0) globalThis.gc();
    await pick([setImmediate, () => w.completions.at(-1), () => w.context.queue.ready], a)();
    if (a % 2) await Promise.allSettled(w.completions);
  },
  async close(w, [a]) {
    if (a % 4) return;
    await Promise.all(w.failures);
    w.closed = true;
    w.checks.push(
      (
        (closing) => () =>
          closing
      )(w.context.close()),
    );
  },
};

const weights = {
  allocate: 4,
  write: 6,
  launch: 6,
  launches: 2,
  replace: 2,
  read: 8,
  fill: 3,
  copy: 3,
  subBuffer: 3,
  misuse: 4,
  pause: 4,
};
const names = Object.keys(steps).flatMap((name) => Array(weights[name] ?? 1).fill(name));
const number = fc.noBias(fc.nat(999_999));
const plans = fc.array(
  fc.tuple(fc.noBias(fc.constantFrom(...names)), fc.tuple(number, number, number, number)),
  {
    maxLength: 120,
    size: 'max',
  },
);

async function createWorld(binary, foreign, staged) {
  const context = await createContext();
  if (staged) withCopyEngines(context);
  const values = pattern(1000, 1);
  const queues = [context.queue, context.createQueue(), context.createQueue({ outOfOrder: true })];
  const world = {
    context,
    foreign,
    program: { real: await context.loadBinary(binary) },
    buffers: [{ real: await context.upload(values), values }],
    queues: queues.map((real) => ({ real })),
    completions: [],
    checks: [],
    failures: [],
    /** The call must throw exactly when the model says that something it needs is gone. */
    attempt(needs, call) {
      if (world.closed || needs.some(({ gone }) => gone)) assert.throws(call, /disposed|closed/);
      else call();
    },
    command(needs, n, call) {
      const queue = pick(world.queues, n);
      const after = n % 5 === 0 ? pick(world.completions, n) : undefined;
      world.attempt([...needs, queue], () =>
        world.completions.push(call({ queue: queue.real, after })),
      );
    },
  };
  return world;
}

/** `interrupt` is called after each step, with the work of the earlier ones in flight. */
export async function checkRandomCalls({ seed, numRuns, interrupt }) {
  const home = await createContext();
  const [binary] = await (await home.build(source)).binaries();
  const foreign = home.allocate(Int32Array, 1000);
  let reads = 0;
  const property = fc.asyncProperty(plans, async (plan) => {
    const world = await createWorld(binary, foreign, plan.length % 2);
    for (const [name, numbers] of plan) {
      await steps[name](world, numbers);
      interrupt?.();
    }
    world.buffers.forEach((_, index) => steps.read(world, [index, 0, 0, 3]));
    await Promise.all([...world.failures, ...world.checks.map((check) => check())]);
    await world.context.close();
    assert.equal(world.context.liveBytes, 0);
    reads += world.checks.length;
  });
  await fc.assert(property, { seed, numRuns });
  return reads;
}
