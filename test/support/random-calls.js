/** Random calls, valid and not, checked against arrays. Plain JavaScript, so that workers can run it. */
import assert from 'node:assert/strict';
import { setImmediate } from 'node:timers/promises';
import { createContext, local } from 'clhost';
import { map } from 'clhost/algorithms';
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
const part = ({ values, spoiled }, { offset, length }) => ({
  values: values.subarray(offset, offset + length),
  spoiled: spoiled.subarray(offset, offset + length),
});
const modelOf = (real, values = new Int32Array(real.length)) => ({
  real,
  values,
  spoiled: new Uint8Array(values.length),
});
const blended = (x, y, k, count) => {
  for (let i = 0; i < count; i++) y.values[i] = (y.values[i] * 3 + x.values[i] + k) & 0xffff;
};
const ignore = () => undefined;
/** What `finish` and `close` may reject with, depending on what was listened to. */
const unlessExpected = (error) => assert.match(error.message, /planned failure|detached/);

/**
 * Each step gets the world and some random numbers. A model buffer is `{ real, values, spoiled, gone }`,
 * and a model command or user event is `{ real, queue, fails }`. The model knows every outcome at the call.
 */
const steps = {
  allocate(w, [a, b]) {
    const length = b % 24 ? pick([0, 1, 7, 300, 1000, 20_000, 300_000], a) : 1_400_000;
    w.attempt([], () => w.buffers.push(modelOf(w.context.allocate(Int32Array, length))));
  },
  /** The new buffer gets the old one's memory from the pool, or from its last command. */
  replace(w, [a]) {
    const old = pick(w.buffers, a);
    old.real.dispose();
    old.gone = true;
    w.attempt([], () => w.buffers.push(modelOf(w.context.allocate('int', old.values.length))));
  },
  async pin(w, [a]) {
    if (w.closed) return;
    w.buffers.push(modelOf(await w.context.allocatePinned('int', pick([0, 300, 20_000], a))));
  },
  map(w, [a, , , d]) {
    const pinned = w.buffers.filter(({ real }) => real.map);
    if (pinned.length === 0) return;
    const buffer = pick(pinned, a);
    w.command([buffer], d, {
      updates: buffer,
      call: (options) => buffer.real.map((array) => array.reverse().slice(), options),
      apply: () => buffer.values.reverse().slice(),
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
        ...part(parent, range),
      }),
    );
  },
  /** Parts that overlap, each disposed of while its launch is in flight. */
  parts(w, [a, b, k, d]) {
    const first = w.buffers.length;
    for (let step = 0; step < 4; step++) {
      steps.subBuffer(w, [a % first, b % 2, k + step]);
      if (w.buffers.length === first) return;
      steps.launch(w, [first, first, k, d + (b % 3) * step]);
      w.buffers.pop().real.dispose();
    }
  },
  /** Each result takes the place of its input, and may get the memory of the one before. */
  chain(w, [a, b, , d]) {
    let from = pick(w.buffers, a);
    if (w.closed || from.gone || pick(w.queues, d).gone) return;
    for (let step = 0; step < 4; step++) {
      const length = Math.max(0, from.values.length - (b % 3) * step);
      const to = modelOf(w.context.allocate('int', length, { zero: false }));
      const source = part(from, { offset: 0, length });
      const { real } = from;
      w.command([from], d, {
        reads: source,
        overwrites: to,
        call: (options) => real.copyTo(to.real, { length, ...options }),
        apply: () => void to.values.set(source.values),
      });
      if (step > 0) real.dispose();
      from = to;
    }
    // What a failed copy has left there is unknown.
    if (from.spoiled.includes(1)) from.real.dispose();
    else w.buffers.push(from);
  },
  /** A launch, then a nested copy through a new buffer, behind a promise that a later step settles. */
  defer(w, [a, b, k, d]) {
    const [x, y] = [pick(w.buffers, a), pick(w.buffers, b)];
    const length = Math.min(x.values.length, y.values.length);
    if (x.values.buffer === y.values.buffer || length === 0 || w.next || d % 5 === 0) return;
    const queue = pick(w.queues, d);
    const promised = { real: {}, fails: k % 7 === 0 };
    const ready = new Promise((complete, fail) => (promised.real = { complete, fail }));
    const make = () => {
      w.deferredProgram.kernels.blend({ global: length, local: 1 }, k, x.real, y.real);
      const copy = w.context.allocate('int', 1, { zero: false });
      y.real.copyTo(copy, { length: 1 });
      w.context.defer(setImmediate(), { reads: [copy], writes: [y.real] }, () =>
        copy.copyTo(y.real, { targetOffset: y.values.length - 1 }),
      );
      copy.dispose();
    };
    w.attempt([x, y, queue], () => {
      const options = { reads: [x.real], writes: [y.real], queue: queue.real };
      const real = w.context.defer(ready, options, make);
      w.open.push(promised);
      const fails = promised.fails || x.spoiled.includes(1) || y.spoiled.includes(1);
      if (fails) y.spoiled.fill(1);
      else {
        blended(x, y, k, length);
        y.values[y.values.length - 1] = y.values[0];
      }
      w.expect({ real, queue, fails });
    });
  },
  /** Between ranges that start anywhere. The first one of a context has yet to be built. */
  algorithm(w, [a, b, k, d]) {
    const [from, to] = [pick(w.buffers, a), pick(w.buffers, b)];
    const queue = pick(w.queues, d);
    if (!w.hasAlgorithms || w.closed || [from, to, queue].some(({ gone }) => gone)) return;
    const { offset, length: room } = rangeOf(to, k, d);
    const length = Math.min(room, from.values.length);
    const [source, target] = [part(from, { offset: 0, length }), part(to, { offset, length })];
    const [x, into] = [from.real.subBuffer(0, length), to.real.subBuffer(offset, length)];
    map('(x + k) & 0xffff', { x, k }, { into, queue: queue.real });
    for (const view of [x, into]) view.dispose();
    const fails = source.spoiled.includes(1);
    if (!fails) target.values.set(source.values.map((value) => (value + k) & 0xffff));
    target.spoiled.fill(Number(fails));
    // It gives no completion that would tell a later marker's outcome.
    if (fails) return w.finish();
  },
  write(w, [a, b, c, d]) {
    const buffer = pick(w.buffers, a);
    const range = rangeOf(buffer, b, c);
    const data = d % 4 ? new Int32Array(range.length) : resizable(range.length);
    data.set(pattern(range.length, d));
    const target = part(buffer, range);
    w.command([buffer], d, {
      overwrites: target,
      call(options) {
        const completion = buffer.real.write(data, { ...range, ...options });
        if (data.buffer.resizable) data.buffer.resize(0);
        return completion;
      },
      apply: () => void target.values.set(pattern(range.length, d)),
    });
  },
  fill(w, [a, b, c, d]) {
    const buffer = pick(w.buffers, a);
    const range = rangeOf(buffer, b, c);
    const target = part(buffer, range);
    w.command([buffer], d, {
      overwrites: target,
      call: (options) => buffer.real.fill(d, { ...range, ...options }),
      apply: () => void target.values.fill(d),
    });
  },
  copy(w, [a, b, , d]) {
    const [from, to] = [pick(w.buffers, a), pick(w.buffers, b)];
    if (from.values.buffer === to.values.buffer) return;
    const length = Math.min(from.values.length, to.values.length);
    const [source, target] = [from, to].map((buffer) => part(buffer, { offset: 0, length }));
    w.command([from, to], d, {
      reads: source,
      overwrites: target,
      call: (options) => from.real.copyTo(to.real, { length, ...options }),
      apply: () => void target.values.set(source.values),
    });
  },
  launch(w, [a, b, k, d]) {
    const [x, y] = [pick(w.buffers, a), pick(w.buffers, b)];
    if (x !== y && x.values.buffer === y.values.buffer) return;
    const global = Math.min(x.values.length, y.values.length);
    w.command([x, y, w.program], d, {
      ...(global > 0 && { reads: x, updates: y }),
      call: (options) =>
        w.program.real.kernels.blend({ global, local: 1, ...options }, k, x.real, y.real),
      apply: () => blended(x, y, k, global),
    });
  },
  read(w, [a, b, c, d]) {
    const buffer = pick(w.buffers, a);
    const range = rangeOf(buffer, b, c);
    const source = part(buffer, range);
    w.command([buffer], d, {
      reads: source,
      call: (options) => buffer.real.read({ ...range, ...options }),
      apply: () => source.values.slice(),
    });
  },
  /** The next command waits for a user event, which a later step completes or fails. */
  userEvent(w, [a]) {
    if (w.closed) return;
    w.next = { real: w.context.createUserEvent(), fails: a % 3 > 0 };
    w.open.push(w.next);
  },
  settleEvent(w, [a]) {
    for (const { real, fails } of w.open.splice(a % (w.open.length || 1), 1)) {
      if (fails) real.fail(new Error('planned failure'));
      else real.complete();
    }
  },
  /** As a logger would. It changes nothing in the model. */
  listen(w, [a]) {
    for (const { real } of w.commands.slice(-1 - (a % 4))) real.catch(ignore);
  },
  /** The next command waits for a barrier or a marker. */
  async barrier(w, [a, b]) {
    const queue = pick(w.queues, a);
    const isDoomed = (command) =>
      command.queue === queue && command.fails && command.real.status === 'pending';
    const fails = w.commands.some(isDoomed);
    // It would also report an earlier failure that nothing has heard of.
    if (!fails && queue.hasFailed) await w.finish();
    w.attempt([queue], () => {
      w.next = { real: queue.real[pick(['barrier', 'marker'], b)](), queue, fails };
      w.expect(w.next);
    });
  },
  clearFailure(w, [a, b, c]) {
    const buffer = pick(w.buffers, a);
    const range = rangeOf(buffer, b, c);
    w.attempt([buffer], () => {
      buffer.real.clearFailure(range);
      part(buffer, range).spoiled.fill(0);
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
      const inTime = read.status !== 'pending';
      if (into.buffer.resizable) into.buffer.resize(0);
      else detach(into);
      w.queues[0].hasFailed = true;
      if (!inTime) w.failures.push(assert.rejects(async () => read, /detached|planned failure/));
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
    if (a % 4 === 0) return setImmediate();
    w.settleEvents();
    await pick(
      [setImmediate, () => w.commands.at(-1)?.real.catch(ignore), () => w.context.queue.ready],
      a,
    )();
    if (a % 2) await w.finish();
  },
  async close(w, [a]) {
    if (a % 4) return;
    w.settleEvents();
    await Promise.all(w.failures);
    w.closed = true;
    const closing = w.context.close().catch(unlessExpected);
    w.checks.push(() => closing);
  },
};

const weights = {
  allocate: 4,
  write: 6,
  launch: 6,
  launches: 2,
  replace: 2,
  parts: 2,
  chain: 3,
  defer: 4,
  algorithm: 4,
  read: 8,
  fill: 3,
  copy: 3,
  subBuffer: 3,
  misuse: 4,
  pause: 4,
  userEvent: 4,
  settleEvent: 2,
  listen: 3,
  barrier: 2,
  clearFailure: 3,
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

async function createWorld(binary, foreign, staged, hasAlgorithms) {
  const context = await createContext();
  if (staged) withCopyEngines(context);
  const values = pattern(1000, 1);
  const queues = [context.queue, context.createQueue(), context.createQueue({ outOfOrder: true })];
  const world = {
    context,
    foreign,
    program: { real: await context.loadBinary(binary) },
    deferredProgram: await context.loadBinary(binary),
    hasAlgorithms,
    buffers: [modelOf(await context.upload(values), values)],
    queues: queues.map((real) => ({ real })),
    commands: [],
    open: [],
    next: undefined,
    checks: [],
    failures: [],
    /** The call must throw exactly when the model says that something it needs is gone. */
    attempt(needs, call) {
      if (world.closed || needs.some(({ gone }) => gone)) assert.throws(call, /disposed|closed/);
      else call();
    },
    /** `apply` does to the model what a command that succeeds does, and returns its result. */
    command(needs, n, { reads, updates, overwrites, call, apply }) {
      const queue = pick(world.queues, n);
      const after = world.next ?? (n % 5 === 0 ? pick(world.commands, n) : undefined);
      world.attempt([...needs, queue], () => {
        const real = call({ queue: queue.real, after: after?.real });
        const isSpoiled = [reads, updates].some((input) => input?.spoiled.includes(1));
        const fails = isSpoiled || !!after?.fails;
        if (fails) updates?.spoiled.fill(1);
        overwrites?.spoiled.fill(Number(fails));
        const reason = after?.fails ? undefined : /(planned failure|detached)[^]*clearFailure/;
        world.expect({ real, queue, fails }, fails ? undefined : apply(), reason);
        world.next = undefined;
      });
    },
    /** A barrier passes on whichever failure is ahead of it, which may be that of a lost array. */
    expect(command, result, reason = /planned failure|detached/) {
      const { real, queue, fails } = command;
      world.commands.push(command);
      queue.hasFailed ||= fails;
      world.checks.push(async () => {
        if (fails) await assert.rejects(async () => real, reason);
        else if (result) same(await real, result);
        else await real;
      });
    },
    settleEvents() {
      while (world.open.length > 0) steps.settleEvent(world, [0]);
    },
    async finish() {
      world.settleEvents();
      await context.finish().catch(unlessExpected);
      for (const queue of world.queues) queue.hasFailed = false;
    },
  };
  return world;
}

/** `interrupt` is called after each step, with the work of the earlier ones in flight. */
export async function checkRandomCalls({ seed, numRuns, interrupt, algorithms = false }) {
  const home = await createContext();
  const [binary] = await (await home.build(source)).binaries();
  const foreign = home.allocate(Int32Array, 1000);
  let checked = 0;
  const property = fc.asyncProperty(plans, async (plan) => {
    const world = await createWorld(binary, foreign, plan.length % 2, algorithms);
    for (const [name, numbers] of plan) {
      await steps[name](world, numbers);
      interrupt?.();
    }
    world.next = undefined;
    // The second round shows that the commands that failed did not run.
    for (const step of [steps.read, steps.clearFailure, steps.read]) {
      world.buffers.forEach((_, index) => step(world, [index, 0, 0, 3]));
    }
    world.settleEvents();
    await Promise.all([...world.failures, ...world.checks.map((check) => check())]);
    await world.context.close().catch(unlessExpected);
    assert.equal(world.context.liveBytes, 0);
    checked += world.checks.length;
  });
  await fc.assert(property, { seed, numRuns });
  return checked;
}
