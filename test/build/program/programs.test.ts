import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { BuildError, createContext } from 'clhost';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { basics, onBothRoutes } from '../../support/contexts.js';
import { folderWith } from '../../support/folders.js';
import { needs } from '../../support/prerequisites.js';

onBothRoutes('programs', basics, ({ loader, context, program }) => {
  async function run({ kernels }, length = 1) {
    const out = context.allocate(Int32Array, length);
    kernels.f({ global: 1 }, out);
    return [...(await out.read())];
  }
  const failure = (promise) =>
    promise.then(
      () => expect.unreachable(),
      (error) => error,
    );

  test('reports what it was built from', async () => {
    const parts = ['kernel void f(global int *o)', '{ o[0] = A + B; }'];
    const built = await context.build(parts, {
      flags: '-cl-mad-enable -D A=1  ',
      defines: { B: 2 },
    });
    expect(await run(built)).toEqual([3]);
    expect(built).toMatchObject({ source: parts.join(''), options: '-cl-mad-enable -D A=1 -DB=2' });
    expect(built.builds).toMatchObject([
      { device: context.devices[0], code: 'CL_SUCCESS', binaryType: 'executable' },
    ]);
    expect(Object.keys(program.kernels).sort()).toEqual(['saxpy', 'shift', 'spin']);
    expect(() => program.kernel('toString')).toThrow(/no kernel 'toString'. Kernels: .*saxpy/);
  });

  test('passes defines through as text, and keeps line numbers', async () => {
    const text = `a "b" $(c); 'd' é`;
    const built = await context.build(
      `kernel void f(global int *o) { constant char *s = TEXT;
         o[0] = sizeof(TEXT) - 1; o[1] = s[2]; o[2] = TWICE(ON + BIG); o[3] = __LINE__; }`,
      { defines: { TEXT: JSON.stringify(text), 'TWICE(x)': '(2 * (x))', ON: true, BIG: 20n } },
    );
    expect(await run(built, 4)).toEqual([Buffer.byteLength(text), 34, 42, 2]);
  });

  test('builds files as editors save them, in folders with any name', async () => {
    const odd = `mes noyaux é "x" $(y); 'z'`;
    const folder = folderWith({
      [`${odd}/main.cl`]:
        '\uFEFF// été\r\n#include "near.h"\r\nkernel void f(global int *o) { o[0] = NEAR; }',
      [`${odd}/near.h`]: '\uFEFF#include <far.h>\r\n#define NEAR (FAR + 1) // à',
      ['other place/far.h']: '#define FAR 6',
    });
    const url = pathToFileURL(join(folder, odd, 'main.cl'));
    expect(
      await run(await context.buildFile(url, { flags: `-I "${folder}/other place"` })),
    ).toEqual([7]);
  });

  test('shows the user’s files, lines and text in a build error', async () => {
    const folder = folderWith({
      'a b/main.cl': '#include "head.h"\r\nkernel void f() {\r\n\tint é = missing;\r\n}',
      'a b/head.h': '\nconstant int x = absent;',
    });
    const [main, head] = [join(folder, 'a b/main.cl'), join(folder, 'a b/head.h')];
    const error = await failure(context.buildFile(main, { defines: { A: 1, B: 2 } }));
    expect(error).toBeInstanceOf(BuildError);
    expect(error).toMatchObject({ code: 'CL_BUILD_PROGRAM_FAILURE', status: -11 });
    expect(error.diagnostics).toContainEqual({
      file: head,
      line: 2,
      column: 18,
      severity: 'error',
      message: "use of undeclared identifier 'absent'",
    });
    expect(error.message).toContain(`${main}:3:11: error: use of undeclared identifier 'missing'`);
    expect(error.message).toContain('  3 | \tint é = missing;\n    | \t        ^');
    expect(error.message).toContain('  2 | constant int x = absent;');
    expect(error.message + error.log).not.toMatch(/tempfile|<kernel>|kernels\.cl|\d\.d\//);
  });

  test('shows the log when an error has no line', async () => {
    await needs('a driver that compiles kernels');
    const unlinked = await failure(
      context.build('void absent(); kernel void f(int a) { absent(); }'),
    );
    expect(unlinked.message).toMatch(/absent/);
    await needs('a compiler that warns, and names an option that it refuses');
    const flagged = await failure(context.build(basics, { flags: '-cl-bogus' }));
    expect([flagged.name, flagged.message]).toEqual([
      'BuildError',
      expect.stringContaining('-cl-bogus'),
    ]);
  });

  test('keeps warnings', async () => {
    await needs('a compiler that warns, and names an option that it refuses');
    // NVIDIA's own cache keeps no warnings, so this must be a source that it has not seen.
    const built = await context.build(
      `\n#warning careful\nkernel void f${process.hrtime.bigint()}(int a) {}`,
    );
    expect(built.diagnostics, built.log).toMatchObject([
      { file: '<source>', line: 2, severity: 'warning' },
    ]);
  });

  test('builds a source nested 200 deep, and refuses one nested 100,000 deep', async () => {
    const nested = (depth) =>
      `kernel void f(global int *o) { o[0] = ${'(1 + '.repeat(depth)}0${')'.repeat(depth)}; }`;
    expect(await run(await context.build(nested(200)))).toEqual([200]);
    expect((await failure(context.build(nested(100_000)))).message).toMatch(/nest/);
  });

  test('keeps the name of a kernel that is called like a built-in function', async () => {
    // Other compilers refuse such a name.
    await needs('a device of PoCL');
    const { kernels } = await context.build('kernel void dot(global int *o) { o[0] = 1; }');
    expect(await run({ kernels: { f: kernels.dot } })).toEqual([1]);
  });

  test('outlives a recursive function, which a driver either runs or refuses', async () => {
    await needs('a driver that compiles kernels');
    const source = `int even(int n); int odd(int n) { return n < 2 ? n : even(n - 1) + even(n - 2); }
      int even(int n) { return n < 2 ? n : odd(n - 1) + odd(n - 2); }
      kernel void f(global int *o) { o[0] = odd(o[0] + 10); }`;
    const outcome = await context.build(source).then(run, (error) => error.message);
    expect(String(outcome)).toMatch(/^55$|recursi(on|ve)/i);
  });

  test('refuses a driver’s own binary that was cut short', async () => {
    const [native] = await program.binaries({ native: true });
    expect(await failure(context.loadBinary(native.subarray(0, native.length / 2)))).toBeInstanceOf(
      BuildError,
    );
  });

  test('builds a source with no kernel', async () => {
    expect(Object.keys((await context.build('')).kernels)).toEqual([]);
  });

  test('stops waiting when the signal fires', async () => {
    const controller = new AbortController();
    const build = context.build('kernel void f(int aborted) {}', { signal: controller.signal });
    controller.abort(new Error('enough'));
    await expect(build).rejects.toThrow('enough');
  });

  test.each([
    [() => context.build(7), /source needs a string/],
    [() => context.build('a\0b'), /zero byte/],
    [() => context.build('', { defines: { 'A B': 1 } }), /no name for a macro/],
    [() => context.build('', { defines: { A: '1\n#error' } }), /must end on its line/],
    [() => context.build('', { defines: { A: '1 /*' } }), /must end on its line/],
    [() => context.build('', { flags: '-DA="b' }), /not closed/],
    [() => context.build('', { devices: [] }), /some of `context.devices`/],
    [() => context.buildFile('no such file.cl'), /ENOENT.*no such file.cl/],
    [() => context.buildFile('.'), /is not a file/],
    [() => context.loadBinary('text'), /needs a Uint8Array/],
    [() => context.loadBinary(new Uint8Array()), /empty/],
    [() => context.loadBinary([]), /0 binaries for 1 devices/],
    [
      () => context.loadBinary(Buffer.from('no binary at all, but long enough')),
      /refused the binary|crashes the/,
    ],
    [() => context.builtIn('absent'), /no built-in kernel 'absent'/],
  ])('rejects %s', (misuse, message) => expect(misuse()).rejects.toThrow(message));

  test('refuses a binary of its own that was cut or altered anywhere', async () => {
    const [binary] = await program.binaries();
    const place = fc.oneof(fc.nat(60), fc.nat(binary.length - 1));
    const damage = fc.asyncProperty(place, fc.nat(255), async (at, mask) => {
      const damaged = mask % 2 ? binary.with(at, binary[at] ^ mask) : binary.subarray(0, at);
      expect(await failure(context.loadBinary(damaged))).toBeInstanceOf(BuildError);
    });
    await fc.assert(damage, { seed: 1, numRuns: 100 });
  });

  test('takes signatures or typed values for a driver’s own binary', async () => {
    const [native] = await program.binaries({ native: true });
    const y = await context.upload(Int32Array.of(1));
    const bare = await context.loadBinary(native);
    expect(bare.origin).toBe('binary');
    bare.kernels.shift({ global: 1 }, Int32Array.of(3), y);
    expect(() => bare.kernels.shift({ global: 1 }, Int32Array.of(3), BigInt64Array.of(8n))).toThrow(
      /needs a buffer/,
    );
    if (!bare.kernels.shift.parameters[0].typeName) {
      expect(() => bare.kernels.shift({ global: 1 }, 3, y)).toThrow(/type is unknown/);
    }
    const declared = await context.loadBinary(native, {
      signatures: { shift: ['int k', '__global int* y'] },
    });
    declared.kernels.shift({ global: 1 }, 1, y);
    expect([...(await y.read())]).toEqual([11]);
    for (const shift of [['int k'], ['int k', 'long y']]) {
      await expect(context.loadBinary(native, { signatures: { shift } })).rejects.toThrow(
        /but the kernel takes/,
      );
    }
  });

  test('loads binaries but builds no source when offline', async () => {
    const offline = await createContext({ loader, compilerMode: 'offline' });
    await expect(offline.build(basics)).rejects.toMatchObject({
      code: 'CL_COMPILER_NOT_AVAILABLE',
    });
    expect(Object.keys((await offline.loadBinary(await program.binaries())).kernels)).toContain(
      'saxpy',
    );
    await offline.close();
  });
});
