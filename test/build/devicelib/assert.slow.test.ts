import { join } from 'node:path';
import { createContext, DeviceAssertionError, local, simulatedBoard } from 'clhost';
import { afterAll, describe, expect, test } from 'vitest';
import { folderWith } from '../../support/folders.js';

const source = `#include <clhost/assert.h>
#define POSITIVE(x) assert((x) > 0)
int inverse(int x);
int twice(int x) { return 2 * x; }
int outer(int x) { return twice(inverse(x)); }
int inverse(int x) {
  return assert(x != 0) ? 60 / x : -1;
}
void first_row(void) { assert(get_global_id(1) == 0); }
kernel void below(global int *data, int limit) {
  size_t i = get_global_id(0);
  assert(data[i] < limit && "too large");
  data[i]++;
}
kernel void spot(int x, int y, int z) {
  assert(get_global_id(0) != x || get_global_id(1) != y || get_global_id(2) != z);
}
kernel void divide(global int *data) { data[get_global_id(0)] = outer(data[get_global_id(0)]); }
kernel void rows() { first_row(); }
kernel void mirror(global int *data, local int *group) {
  size_t i = get_local_id(0);
  POSITIVE(group[i] = data[i]);
  barrier(CLK_LOCAL_MEM_FENCE);
  data[i] = group[get_local_size(0) - 1 - i];
}
kernel void nested(int x) { assert(inverse(x) == 30); }
kernel void plain(global int *data) { data[0] = twice(data[0]); }`;

const context = await createContext();
const program = await context.build(source, { flags: '-Werror' });
const { kernels } = program;
afterAll(() => context.close());

const failureOf = (completion) =>
  completion.then(
    () => undefined,
    (error) => error,
  );
const upload = (...values) => context.upload(Int32Array.from(values));

test('a failed assert rejects its launch with the file, the line and the work-item', async () => {
  const error = await failureOf(
    kernels.below({ global: 4, local: 2 }, await upload(1, 2, 3, 9), 5),
  );
  expect(error).toBeInstanceOf(DeviceAssertionError);
  expect(error.message).toBe(
    'below: assert(data[i] < limit && "too large") failed at <source>:12, in work-item [3, 0, 0] (local [1, 0, 0]).',
  );
  const range = { global: [4, 6, 4], local: [2, 3, 2], offset: [10, 0, 0] };
  expect(await failureOf(kernels.spot(range, 13, 5, 2))).toMatchObject({
    code: 'CLHOST_ASSERTION',
    kernel: 'spot',
    file: '<source>',
    line: 16,
    globalId: [13, 5, 2],
    localId: [1, 2, 0],
    failures: 1,
  });
});

test('what the launch wrote is not trusted, and the context and the kernel go on', async () => {
  const data = await upload(7);
  kernels.below({ global: 1 }, data, 5);
  await expect(data.read()).rejects.toThrow(DeviceAssertionError);
  data.write(Int32Array.of(1));
  kernels.below({ global: 1 }, data, 5);
  expect([...(await data.read())]).toEqual([2]);
  kernels.spot({ global: 1 }, 0, 0, 0);
  await expect(context.finish()).rejects.toThrow(/spot: assert/);
});

test('it works in helpers, through prototypes and macros, and across a barrier', async () => {
  const data = await upload(1, 2, 3);
  kernels.divide({ global: 3 }, data);
  expect([...(await data.read())]).toEqual([120, 60, 40]);
  await kernels.rows({ global: [2, 1] });
  const errors = await Promise.all(
    [
      kernels.divide({ global: 3 }, await upload(1, 0, 3)),
      kernels.rows({ global: [1, 2] }),
      kernels.mirror({ global: 4, local: 4 }, await upload(1, 2, -3, 4), local('int', 4)),
      kernels.nested({ global: 1 }, 3),
    ].map((completion) => failureOf(completion)),
  );
  expect(errors.map(({ line, globalId, condition }) => [line, globalId, condition])).toEqual([
    [7, [1, 0, 0], 'x != 0'],
    [9, [0, 1, 0], 'get_global_id(1) == 0'],
    [22, [2, 0, 0], '(group[i] = data[i]) > 0'],
    [26, [0, 0, 0], 'inverse(x) == 30'],
  ]);
});

test('when many work-items fail, one is reported whole, and all are counted', async () => {
  const data = context.allocate('int', 1 << 16);
  const error = await failureOf(kernels.below({ global: data.length, local: 64 }, data, 0));
  expect(error.message).toMatch(/one of 65536 failures/);
  expect(error.globalId[0] % 64).toBe(error.localId[0]);
});

test.each([{}, { outOfOrder: true }, { profiling: true }])(
  'only the launches that failed are rejected, among many in flight on two queues (%o)',
  async (options) => {
    const queues = [context.createQueue(options), context.createQueue(options)];
    const wanted = Array.from({ length: 300 }, (_, index) => (index % 7 ? undefined : index));
    const launches = wanted.map((x = -1, index) =>
      kernels.spot({ global: 320, queue: queues[index % 2] }, x, 0, 0),
    );
    const errors = await Promise.all(launches.map((completion) => failureOf(completion)));
    expect(errors.map((error) => error && error.globalId[0])).toEqual(wanted);
  },
);

test('the profile of a launch is that of its kernel, and not of reading its record', async () => {
  const queue = context.createQueue({ profiling: true });
  const {
    kernels: { spin },
  } = await context.build(`#include <clhost/assert.h>
    kernel void spin(float x) { for (int i = 0; i < 20000000; i++) x = x * 0.5f + 1; assert(x > 0); }`);
  const long = spin({ global: 1, queue }, 0);
  await long;
  // No device does twenty million dependent steps in five milliseconds.
  expect(long.profile.ended - long.profile.started).toBeGreaterThan(5_000_000n);
});

test('the hidden parameter stays hidden, also in a program that is loaded from its binary', async () => {
  const loaded = await context.loadBinary(await program.binaries());
  for (const { kernels } of [program, loaded]) {
    expect(kernels.below.parameters.map(({ name }) => name)).toEqual(['data', 'limit']);
    expect(() => kernels.rows({ global: 1 }, 1)).toThrow(/takes 0 arguments/);
    expect(await failureOf(kernels.rows({ global: [1, 2] }))).toMatchObject({ line: 9 });
  }
  expect(program.source).toBe(source);
});

test('a bare binary has the parameters that were written, and so no asserts', async () => {
  const signatures = { plain: ['global int *data'], below: ['global int *data', 'int limit'] };
  const unchecked = await context.build(source, { defines: { NDEBUG: 1 }, flags: '-Werror' });
  for (const built of [program, unchecked]) {
    const bare = await context.loadBinary(await built.binaries({ native: true }), { signatures });
    const data = await upload(7);
    bare.kernels.below({ global: 1 }, data, 5);
    expect([...(await data.read())]).toEqual([8]);
  }
  const loaded = await context.loadBinary(await program.binaries());
  await expect(loaded.binaries({ native: true })).rejects.toThrow(/with NDEBUG defined/);
});

test('it names the file that was built, or the header, and comes back from the library', async () => {
  const folder = folderWith({
    'check.h': '\nvoid check(int x, CLHOST_ASSERT_PARAMETER) { assert(x != 2); }',
    'my kérnel.cl': `\ufeff#include <clhost/assert.h>\r\n#include "check.h"\r
kernel void run(int x) { check(x, CLHOST_ASSERT_ARGUMENT); \\\r\n assert(x != 1); }`,
  });
  await using stored = await createContext({ libraryRoot: join(folder, 'library') });
  for (const origin of ['compiler', 'library']) {
    const built = await stored.buildFile(join(folder, 'my kérnel.cl'));
    expect(built.origin).toBe(origin);
    const run = (x) => failureOf(built.kernels.run({ global: 1 }, x));
    expect(await run(0)).toBeUndefined();
    expect(await run(1)).toMatchObject({ file: 'my kérnel.cl', line: 4 });
    expect(await run(2)).toMatchObject({ file: expect.stringMatching(/check\.h$/), line: 2 });
  }
});

describe('in a header, a macro or a define', () => {
  const headers = {
    'check.h': `#pragma once
      #define REQUIRE(c) assert(c)
      typedef struct { int index; float unused; } Found;
      void check(int i, int n) { REQUIRE(i < n); }
      Found find(int i, int n) { check(i, n); Found found = { i, 0 }; return found; }
      int same(int i, int n) { if (i) assert(i < n); else return 0; return i; }`,
  };
  const text = `#include <clhost/assert.h>
    #include "check.h"
    #define ID get_global_id(0)
    kernel void direct(global int *x, int n) { assert(ID < n); x[ID] = 1; }
    kernel void helper(global int *x, int n) { check(ID, n); x[ID] = 1; }
    kernel void deep(global int *x, int n) { x[same(find(ID, n).index, n)] = 1; }
    kernel void defined(global int *x, int n) { FROM_DEFINE; x[ID] = 1; }
    kernel void looped(global int *x, int n) { for (int k = 0; k < 2; k++) switch (k) { case 0: assert(ID < n); } x[ID] = 1; }
    kernel void valued(global int *x, int n) { bool holds = REQUIRE(ID < n); x[ID] = 1; }
    kernel void chosen(global int *x, int n) { n < 0 ? true : assert(ID < n); x[ID] = 1; }
    kernel void waits(global int *x, int n) { check(ID, n); barrier(CLK_GLOBAL_MEM_FENCE); x[ID] = 1; }
    kernel void counts(global int *x, int n) { assert(ID < n); atomic_inc(x + ID); }
    kernel void quoted(int n) { REQUIRE(same(1, 2) + 1 > n); assert(same(1, 2) + same(1, 3) > n + 5); }
    #define IGNORE(c) (void)assert(c)
    kernel void cast(global int *x, int n) { (void)assert(ID < n); x[ID] = 1; }
    kernel void enclosed(global int *x, int n) { if (n) (assert(ID < n)); x[ID] = 1; }
    kernel void ignored(global int *x, int n) { (IGNORE(ID < n)); (void)same(0, n); x[ID] = 1; }`;
  const built = context.build(text, {
    headers,
    defines: { FROM_DEFINE: 'check(ID, n)' },
    flags: '-Werror',
  });
  const run = async (name) => {
    const x = await upload(0, 0, 0, 0);
    const error = await failureOf((await built).kernels[name]({ global: 4, local: 4 }, x, 2));
    x.clearFailure();
    return [error.failures, ...(await x.read())];
  };

  test.each(['direct', 'helper', 'deep', 'defined', 'looped', 'cast', 'enclosed', 'ignored'])(
    'a failed statement ends its work-item, and no other (%s)',
    async (name) => expect(await run(name)).toEqual([2, 1, 1, 0, 0]),
  );

  test.each(['valued', 'chosen', 'waits', 'counts'])(
    'the work-item goes on if the value is used, or others may wait for it (%s)',
    async (name) => expect(await run(name)).toEqual([2, 1, 1, 1, 1]),
  );

  test('a cast to void builds with NDEBUG too', async () => {
    const options = { headers, defines: { FROM_DEFINE: '', NDEBUG: 1 } };
    const x = await upload(0, 0);
    (await context.build(text, options)).kernels.cast({ global: 2 }, x, 0);
    expect([...(await x.read())]).toEqual([1, 1]);
  });

  test('the error has the header and the condition as they were written', async () => {
    const { helper, quoted } = (await built).kernels;
    const errors = await Promise.all(
      [
        helper({ global: 1 }, await upload(0), 0),
        quoted({ global: 1 }, 2),
        quoted({ global: 1 }, 0),
      ].map((launch) => failureOf(launch)),
    );
    expect(errors.map(({ file, line, condition }) => [file, line, condition])).toEqual([
      ['check.h', 4, 'i < n'],
      ['<source>', 13, 'same(1, 2) + 1 > n'],
      ['<source>', 13, 'same(1, 2) + same(1, 3) > n + 5'],
    ]);
  });
});

test('it follows conditions, overloads, and kernels that a macro writes', async () => {
  const text = `
    #ifdef CHECKED
    #include <clhost/assert.h>
    #else
    #define assert(x)
    #endif
    __attribute__((overloadable)) void odd(int x) { assert(x % 2); }
    __attribute__((overloadable)) void odd(float x) {}
    #ifdef WIDE
    void check(long x) {
    #else
    void check(int x) {
    #endif
      odd((int)x); odd(1.0f); /* assert( { */ (void)'}';
    }
    #define KERNEL(T) kernel void run_##T(T x) { if (x) { check(x); } }
    KERNEL(int)
    #define NAMED(name) my_##name
    kernel __attribute__((reqd_work_group_size(1, 1, 1))) void NAMED(run)(int x) { check(x); }`;
  const outcomes = async (defines) => {
    const { run_int, my_run } = (await context.build(text, { defines })).kernels;
    const launches = [run_int, my_run].flatMap((run) =>
      [1, 2].map((x) => failureOf(run({ global: 1 }, x))),
    );
    return (await Promise.all(launches)).map((error) => error?.line);
  };
  expect(await outcomes({ CHECKED: 1 })).toEqual([undefined, 7, undefined, 7]);
  expect(await outcomes({})).toEqual([undefined, undefined, undefined, undefined]);
});

test('objects pass the record by its macros, and fail to link if they do not', async () => {
  const objects = (parameter, argument) =>
    Promise.all(
      [
        `void check(int x${parameter}) { assert(x != 1); }`,
        `void check(int x${parameter}); kernel void run(int x) { check(x${argument}); assert(x != 2); }`,
      ].map((text, index) =>
        context.compile(`#include <clhost/assert.h>${'\n'.repeat(index + 1)}${text}`),
      ),
    );
  const linked = await context.link(
    await objects(', CLHOST_ASSERT_PARAMETER', ', CLHOST_ASSERT_ARGUMENT'),
  );
  const errors = await Promise.all(
    [0, 1, 2].map((x) => failureOf(linked.kernels.run({ global: 1 }, x))),
  );
  expect(errors.map((error) => error?.line)).toEqual([undefined, 2, 3]);
  await expect(context.link(await objects('', ''))).rejects.toThrow(/did not link/);
});

test('it works on a simulated board, across a reprogramming', async () => {
  await using board = await createContext({
    devices: [await simulatedBoard({ preservesMemory: false })],
  });
  const [asserting, other] = await Promise.all([
    board.build(source),
    board.build('kernel void other(int x) {}'),
  ]);
  await asserting.kernels.spot({ global: 2 }, -1, 0, 0);
  other.kernels.other({ global: 1 }, 0);
  expect(await failureOf(asserting.kernels.spot({ global: 2 }, 1, 0, 0))).toMatchObject({
    globalId: [1, 0, 0],
  });
});

const head = 'kernel void f(int x)';
const include = '#include <clhost/assert.h>\n';
test.each([
  ['a header that includes it', `#include "common.h"\n${head} { assert(x); }`, 2, 'x'],
  ['a continued include', `# include /* */ \\\n<clhost/assert.h>\n${head} { assert(x); }`, 3, 'x'],
  ['CRLF', `${include}// a\r\nkernel void f(int x // b\r\n) {\r\nassert(x); }`, 5, 'x'],
  ['lone CRs', `${include}// a\r${head} {\rassert(x); }`, 4, 'x'],
  [
    'other names for a function',
    `${include}void g(int x) { assert(x); }\n#define G g\n#define H G\n#define A assert\n${head} { A(1); H(x); }`,
    2,
    'x',
  ],
  [
    'text under #if 0',
    `${include}#if 0\nvoid old( {\n#if 1\n#else\n#endif\n(\n#else\n${head} { assert(x); }\n#endif`,
    9,
    'x',
  ],
  [
    'a call in the argument of a macro',
    `${include}#define CHECK(c) assert(c)\nint g(int x) { assert(1); return x; }\n${head} { CHECK(g(x)); }`,
    4,
    'g(x)',
  ],
])('it has the line and the condition with %s', async (_, text, line, condition) => {
  const { kernels } = await context.build(text, { headers: { 'common.h': include } });
  expect(await failureOf(kernels.f({ global: 1 }, 0))).toMatchObject({ line, condition });
});
