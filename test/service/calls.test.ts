import { runInNewContext } from 'node:vm';
import { BuildError, OpenCLError } from 'clhost';
import { callSignal, startService } from 'clhost/service';
import fc from 'fast-check';
import { afterAll, describe, expect, test } from 'vitest';
import { failureOf, moduleUrl } from './support.js';

class QuotaError extends RangeError {}

const service = startService(moduleUrl, { errors: [QuotaError], env: { GREETING: 'héllo' } });
const { api } = service;
afterAll(() => service.close());

const isSame = (a, b) => Buffer.from(a.buffer).equals(Buffer.from(b.buffer));

describe('a call', () => {
  test('runs a kernel in another process', async () => {
    expect(await api.twice(Int32Array.of(1, 2, 3))).toEqual(Int32Array.of(2, 4, 6));
    expect(await api.pid()).toBe(service.pid);
    expect(service.pid).not.toBe(process.pid);
    expect(await api.variable('GREETING')).toBe('héllo');
  });

  test('does not wait for an earlier one to end', async () => {
    const slow = api.wait(300, 'slow');
    expect(await Promise.race([slow, api.echo('quick')])).toBe('quick');
    await slow;
  });

  test.each(['notAFunction', 'constructor', '__proto__', 'missing'])(
    'reaches only exported functions, not %s',
    async (name) => {
      await expect(api[name]()).rejects.toThrow(`exports no function '${name}'. It has: all, `);
    },
  );

  test('is not made by awaiting or printing the API', async () => {
    expect(await api).toBe(api);
    expect(JSON.stringify(api) + api).toBe('{}[object Object]');
  });

  test('has its signal after an await too, and one that never aborts outside a service', async () => {
    const [pid, signal] = [await api.pid(), AbortSignal.timeout(20)];
    expect(await failureOf(service.with({ signal }).waitPolitelyLater())).toBe(signal.reason);
    expect([await api.pid(), callSignal().aborted]).toEqual([pid, false]);
  });

  test('gives its result as it was returned, though the next call changes it', async () => {
    const values = Array.from({ length: 50 }, (_, at) => at);
    const results = await Promise.all(values.map((value) => api.filled(value)));
    expect(results.map(([first]) => first)).toEqual(values);
  });
});

describe('values', () => {
  test('come back as they went', async () => {
    const anything = fc.anything({
      ...{ withBigInt: true, withDate: true, withMap: true, withSet: true, withTypedArray: true },
    });
    await fc.assert(
      fc.asyncProperty(anything, async (value) => {
        expect(await api.echo(value)).toEqual(value);
      }),
      { seed: 24, numRuns: 200 },
    );
  });

  test('keep cycles, shared parts and a key named __proto__', async () => {
    const array = new Float32Array(1 << 16);
    const value = { ...JSON.parse('{"__proto__": {"a": 1}}'), array, again: new Map([[1, array]]) };
    value.self = value;
    const back = await api.echo(value);
    expect(back.self).toBe(back);
    expect(back.again.get(1)).toBe(back.array);
    expect([back.a, Object.keys(back)[0]]).toEqual([undefined, '__proto__']);
  });

  test('may come from another realm', async () => {
    const value = runInNewContext('({ list: [Int8Array.of(1)], error: new RangeError("far") })');
    const { list, error } = await api.echo(value);
    expect(list).toEqual([Int8Array.of(1)]);
    expect(error).toBeInstanceOf(RangeError);
  });

  test.each([24, 1 << 20])('a view of %i bytes brings only its own memory', async (size) => {
    const whole = Uint8Array.from({ length: size + 16 }, (_, at) => at % 251).buffer;
    const views = [
      new Float64Array(whole, 8, size / 8),
      new DataView(whole, 8, size),
      Buffer.from(whole, 8, size),
    ];
    for (const [at, back] of (await api.all(...views)).entries()) {
      expect(back.constructor).toBe(views[at].constructor);
      expect(isSame(back, new Uint8Array(whole.slice(8, -8)))).toBe(true);
    }
    expect(Buffer.from(await api.echo(whole)).equals(Buffer.from(whole))).toBe(true);
  });

  test.each([4, 1 << 18])('a pinned array of %i crosses as an ordinary one', async (length) => {
    const back = await api.pinned(length);
    expect(back.buffer).toBeInstanceOf(ArrayBuffer);
    expect(isSame(back, new Int32Array(length).fill(7))).toBe(true);
  });

  test('arrays of any size are copied at the call, however many are under way', async () => {
    const sizes = fc.array(fc.nat(400_000), { minLength: 1, maxLength: 12 });
    const inFlight = fc.asyncProperty(sizes, async (lengths) => {
      const source = new Uint8Array(400_000);
      const calls = lengths.map((length, at) =>
        api.wait(at % 3, source.fill(at + 1).subarray(0, length)),
      );
      source.fill(0);
      for (const [at, back] of (await Promise.all(calls)).entries())
        expect(isSame(back, new Uint8Array(lengths[at]).fill(at + 1))).toBe(true);
    });
    await fc.assert(inFlight, { seed: 24, numRuns: 30 });
  });

  test('hundreds of large arrays cross in one call, or in as many', async () => {
    const tiles = Array.from({ length: 300 }, (_, at) => new Int32Array(4096 + at * 64).fill(at));
    for (const back of [
      await api.echo(tiles),
      await Promise.all(tiles.map((tile) => api.echo(tile))),
    ])
      expect(tiles.filter((tile, at) => !isSame(tile, back[at]))).toEqual([]);
  });

  test.each([
    [[1, { onProgress() {} }], /^all: argument 2\.onProgress is a function.*async generator/],
    [[AbortSignal.abort()], /argument 1 is an AbortSignal.*service\.with/],
    [[[Promise.resolve()]], /argument 1\[0\] is a Promise.*Await/],
    [[new (class Scene {})()], /is a Scene.*plain objects/],
    [[Symbol()], /is a symbol/],
  ])('an argument that cannot cross is refused with advice: %#', async (args, message) => {
    const error = await failureOf(api.all(...args));
    expect(error).toBeInstanceOf(TypeError);
    expect(error.message).toMatch(message);
  });

  test('nested too deeply are refused, and an error is cut short', async () => {
    expect((await api.chain(500)).next.next).toBeTypeOf('object');
    expect(await api.chain(500, 'map')).toBeInstanceOf(Map);
    await expect(api.chain(2200)).rejects.toThrow('result.next.next.next… is nested over 500');
    expect((await api.chain(2200, 'error')).cause).toBeInstanceOf(Error);
  });

  test('an array that has lost its memory is refused', async () => {
    const array = new Int32Array(4);
    structuredClone(array.buffer, { transfer: [array.buffer] });
    await expect(api.echo(array)).rejects.toThrow('echo: argument 1 has lost its memory');
  });

  test('a buffer in a result is refused with advice', async () => {
    await expect(api.buffer()).rejects.toThrow(
      /^buffer: the result\.frames\[0\] is a DeviceBuffer.*read\(\)/,
    );
  });
});

describe('errors', () => {
  test("clhost's keep their class, their fields and their stack", async () => {
    const error = await failureOf(api.build('kernel void k(int a) {\n  nothing = 1;\n}'));
    expect(error).toBeInstanceOf(BuildError);
    expect(error).toBeInstanceOf(OpenCLError);
    expect(error).toMatchObject({ name: 'BuildError', code: 'CL_BUILD_PROGRAM_FAILURE' });
    expect(error.diagnostics[0]).toMatchObject({ severity: 'error', line: 2 });
    expect(error.builds[0].device.name).toEqual(expect.any(String));
    expect(Object.keys(error)).not.toContain('builds');
    expect(error.stack).toContain('nothing = 1');
  });

  test("the user's keep their class if it is named, and their cause", async () => {
    const error = await failureOf(api.failWithOwnClass());
    expect(error).toBeInstanceOf(QuotaError);
    expect(error).toMatchObject({ name: 'QuotaError', message: 'over the quota', left: 3n });
    expect(error.cause).toBeInstanceOf(TypeError);
  });

  test('one of an unknown class becomes the nearest known, and keeps its name', async () => {
    const thrown = Object.assign(new (class Odd extends SyntaxError {})('odd'), { name: 'Odd' });
    const error = await failureOf(api.fail(thrown));
    expect([error.constructor, error.name, error.message]).toEqual([SyntaxError, 'Odd', 'odd']);
  });

  test('aggregates and DOMExceptions cross', async () => {
    const thrown = new AggregateError([new DOMException('late', 'TimeoutError')], 'all');
    const { errors } = await failureOf(api.fail(thrown));
    expect(errors[0]).toBeInstanceOf(DOMException);
    expect(errors[0]).toMatchObject({ name: 'TimeoutError', message: 'late', code: 23 });
  });

  test.each([undefined, 0, 'text'])('a function that throws %s still rejects', async (thrown) => {
    expect(await failureOf(api.fail(thrown))).toBe(thrown);
  });
});

describe('a stream', () => {
  test('advances only as far as it is read, and tidies up when it is left', async () => {
    for await (const at of api.count(100)) {
      await api.wait(5);
      expect(await api.takeLog()).toEqual([at]);
      if (at === 2) break;
    }
    expect(await api.takeLog()).toEqual(['tidied']);
  });

  test('tidies up when it is disposed', async () => {
    const stream = api.count(5);
    await stream.next();
    await stream[Symbol.asyncDispose]();
    expect(await api.takeLog()).toEqual([0, 'tidied']);
  });

  test('goes on after a value that cannot cross', async () => {
    const stream = api.count(5);
    await stream.next();
    await expect(stream.next(Symbol())).rejects.toThrow('the argument of next is a symbol');
    await stream.return();
    expect(await api.takeLog()).toEqual([0, 'tidied']);
  });

  test('takes values, and gives its result', async () => {
    const stream = api.count(1);
    expect(await Promise.all([stream.next(), stream.next('sent'), stream.next()])).toEqual([
      { done: false, value: 0 },
      { done: true, value: 'counted' },
      { done: true, value: undefined },
    ]);
    expect(await api.takeLog()).toEqual([0, 'sent', 'tidied']);
  });

  test('passes errors both ways', async () => {
    await expect(api.count(0, new URIError('bad')).next()).rejects.toBeInstanceOf(URIError);
    const stream = api.count(5);
    await stream.next();
    await expect(stream.throw(new EvalError('stop'))).rejects.toBeInstanceOf(EvalError);
    expect(await api.takeLog()).toEqual(['tidied', 0, 'tidied']);
  });

  test('gives each frame as it was when it was yielded', async () => {
    const frames = [];
    for await (const frame of api.frames(4, 1 << 20)) frames.push(frame);
    expect(frames.map((frame) => frame.at(-1))).toEqual([0, 1, 2, 3]);
  });

  test.each([8, 1 << 20])(
    'does so too when frames of %i bytes are asked for ahead',
    async (size) => {
      const stream = api.frames(4, size);
      const items = await Promise.all(Array.from({ length: 6 }, () => stream.next()));
      expect(items.map(({ value }) => value?.at(-1))).toEqual([0, 1, 2, 3, undefined, undefined]);
    },
  );

  test('copies what it is sent at once, before its first item and after', async () => {
    const [stream, array] = [api.firstBytes(), new Uint8Array(1)];
    for (const values of [
      [1, 2, 3],
      [4, 5],
    ]) {
      const items = values.map((value) => stream.next(array.fill(value)));
      array.fill(0);
      const heard = (await Promise.all(items)).map(({ value }) => value);
      expect(heard).toEqual(values.map((value) => (value === 1 ? undefined : value)));
    }
    await stream.return();
  });

  test('that is aborted between two items tidies up, and spares the process', async () => {
    const [pid, controller] = [service.pid, new AbortController()];
    const stream = service.with({ signal: controller.signal }).count(5);
    await stream.next();
    controller.abort('enough');
    await expect(stream.next()).rejects.toBe('enough');
    expect([await api.takeLog(), service.pid]).toEqual([[0, 'tidied'], pid]);
  });

  test('that is forgotten tidies up', async () => {
    await api.count(5).next();
    const log = [];
    const collected = async () => (gc(), log.push(...(await api.takeLog())), log);
    await expect.poll(collected).toEqual([0, 'tidied']);
  });

  test('is not what an ordinary function gives', async () => {
    await expect(api.echo(1).next()).rejects.toThrow('echo is not an async generator');
  });
});

test.each([
  [() => startService('./gpu.js'), "new URL('./gpu.js', import.meta.url)"],
  [() => startService(moduleUrl, { timeout: 1 }), "no option 'timeout'"],
  [() => startService(moduleUrl, { grace: -1 }), "'grace' must be a whole number"],
  [() => startService(moduleUrl, { errors: [Date] }), 'classes that extend Error'],
  [() => service.with(AbortSignal.abort()), 'with({ signal })'],
  [() => service.with({ timeout: 5 }), 'with({ signal })'],
  [() => service.connect({}), 'webContents'],
])('a mistake is refused at once: %s', (mistake, message) => {
  expect(mistake).toThrow(message);
});
