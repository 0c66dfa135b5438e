import { execFileSync, spawnSync } from 'node:child_process';
import { existsSync, readFileSync, renameSync, rmSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { createContext, openLibrary } from 'clhost';
import { quote } from 'shlex';
import { describe, expect, test } from 'vitest';
import { evaluate, runScript } from '../../support/child.js';
import { folderWith, writeFiles } from '../../support/folders.js';
import {
  argumentInfo,
  buildAndRun,
  buildAndRunScript,
  elf,
  entriesIn,
  giving,
  nativeBinary,
  recorded,
  recorder,
} from '../../support/libraries.js';
import { needs } from '../../support/prerequisites.js';

const odd = `a b 'c' "d" $(touch ran) \`touch ran\`; é`;
const keyOf = (entry) => entry.split('/').slice(-3).join('');

async function workshop() {
  const folder = folderWith({
    binary: await nativeBinary(giving(5)),
    stub: elf({ '.acl.kernel_arg_info.xml': argumentInfo }),
  });
  const calls = join(folder, 'calls');
  const copy = (from, to) => recorder(calls, `cp ${quote(join(folder, from))} ${to}`);
  return { folder, calls, copy, libraryRoot: join(folder, odd) };
}

test('calls a compiler as aoc is called, with every added word as text', async () => {
  const { folder, calls, copy, libraryRoot } = await workshop();
  const options = { flags: '-v -D X', defines: { T: odd }, includePaths: [join(folder, odd)] };
  const settings = { libraryRoot, compileCommand: copy('binary', 'kernels.aocx') };
  expect(await buildAndRun(settings, giving(5), options)).toEqual(['compiler', 5]);
  expect(await buildAndRun(settings, giving(5), options)).toEqual(['library', 5]);
  const [entry] = entriesIn(libraryRoot);
  execFileSync('sh', [join(entry, 'build.cmd')]);
  const line = [
    entry,
    expect.stringMatching(/^-board=.+ \| /),
    `-hash=${keyOf(entry)}`,
    `-initial-dir=${process.cwd()}`,
    join(entry, 'kernels.cl'),
  ];
  expect(recorded(calls)).toEqual(
    Array(2).fill([...line, '-v', '-D', 'X', `-DT=${odd}`, `-I${join(folder, odd)}`]),
  );
  expect(existsSync(join(entry, 'ran'))).toBe(false);
  expect(await buildAndRun({ libraryRoot }, giving(5), { ...options, flags: '-DX' })).toEqual([
    'compiler',
    5,
  ]);
});

test('places source, output and options by placeholders, quoted or not', async () => {
  const { calls, copy, libraryRoot } = await workshop();
  const compileCommand = `${copy('binary', '{output}')} "{source}" '{hash}' {options} "{options}" "in={source}" \${source-unset}`;
  await buildAndRun({ libraryRoot, compileCommand }, giving(5), { defines: { A: 1, T: odd } });
  const [entry] = entriesIn(libraryRoot);
  const source = join(entry, 'kernels.cl');
  expect(recorded(calls)).toEqual([
    [
      entry,
      source,
      keyOf(entry),
      '-DA=1',
      `-DT=${odd}`,
      `-DA=1 -DT=${odd}`,
      `in=${source}`,
      'unset',
    ],
  ]);
  expect(existsSync(join(entry, 'ran'))).toBe(false);
});

test.each([
  [
    'echo "$PWD/kernels.cl:2:8: error: no good" >&2; exit 3;',
    /ended with status 3.*\n<source>:2:8: error: no good\n {2}2 \| kernel void f/,
  ],
  ['echo all fine; true', /left no kernels.aocx or kernels.bin.*\nall fine/],
  ['touch kernels.bin; true', /left no kernels/],
  ['no-such-compiler', /status 127.*\n.*not found/],
])('turns `%s` into a build error', async (compileCommand, message) => {
  const error = await buildAndRun({ libraryRoot: folderWith(), compileCommand }, giving(1)).catch(
    (error) => error,
  );
  expect(error).toMatchObject({ name: 'BuildError', message: expect.stringMatching(message) });
});

describe('a compiler with a child', () => {
  // Both keep the pipe open, so that it ends only when both have ended.
  const slow = (pipe) => `exec 4>${quote(pipe)}; sleep 1000 & echo begun; wait; true`;
  function watch() {
    const pipe = join(folderWith(), 'pipe');
    execFileSync('mkfifo', [pipe]);
    return { compileCommand: slow(pipe), ended: readFile(pipe) };
  }

  test('streams its log, and ends when the last caller cancels', async () => {
    const { compileCommand, ended } = watch();
    const libraryRoot = folderWith();
    const context = await createContext({ libraryRoot, compileCommand });
    const [early, late] = [new AbortController(), new AbortController()];
    const first = context.build(giving(1), { signal: early.signal, onLog: () => early.abort() });
    let [log, over] = ['', false];
    const second = context.build(giving(1), {
      signal: late.signal,
      onLog: (text) => (log += text),
    });
    void ended.then(() => (over = true));
    await expect(first).rejects.toMatchObject({ name: 'AbortError' });
    await setTimeout(200);
    expect([log, over]).toEqual(['begun\n', false]);
    late.abort();
    await expect(second).rejects.toMatchObject({ name: 'AbortError' });
    await Promise.all([ended, context.close()]);
    expect(readFileSync(join(entriesIn(libraryRoot)[0], 'build.log'), 'utf8')).toBe('begun\n');
  });

  test('ends with a process that is killed, which then blocks nobody', async () => {
    const { compileCommand, ended } = watch();
    const libraryRoot = folderWith();
    const script = buildAndRunScript({ libraryRoot, compileCommand }, giving(1)).replace(
      'source, options)',
      "source, { onLog: () => process.kill(process.pid, 'SIGKILL') })",
    );
    expect(await runScript(script)).toMatchObject({ signal: 'SIGKILL' });
    await ended;
    expect(await buildAndRun({ libraryRoot }, giving(1))).toEqual(['compiler', 1]);
  });
});

describe('clang', () => {
  needs('clang 15', 'PoCL');
  test('builds a file with headers and defines, whose launches are checked', async () => {
    const folder = folderWith({
      [`${odd}/k.cl`]: `\uFEFF${giving('N + sizeof(T)', '#include "n.h"\r')}`,
      [`${odd}/n.h`]: '#define N 100',
    });
    const compileCommand =
      'clang-15 -c -target spir64 -emit-llvm -Xclang -no-opaque-pointers {options} -o {output} {source}';
    const context = await createContext({ libraryRoot: join(folder, 'lib'), compileCommand });
    await needs('a device that takes LLVM bitcode');
    const { kernels } = await context.buildFile(join(folder, odd, 'k.cl'), {
      defines: { T: JSON.stringify(odd) },
    });
    const out = context.allocate(Int32Array, 1);
    kernels.f({ global: 1 }, out);
    expect([...(await out.read())]).toEqual([101 + Buffer.byteLength(odd)]);
    expect(() => kernels.f({ global: 1 }, out.as('float'))).toThrow(TypeError);
    await context.close();
  });
});

describe('capture, build, move, and run with no compiler', () => {
  const mode = (name, library, rest) => ({
    env: { CLHOST_COMPILER_MODE: name, CLHOST_LIBRARY_ROOT: library, ...rest },
  });

  test('with an external compiler', async () => {
    const { folder, calls, copy, libraryRoot } = await workshop();
    const script = `${buildAndRunScript({}, giving(5))}
      await context.build(${JSON.stringify(giving('2 + 3'))});
      try { program.kernels.f({ global: 1 }, 7); process.exit(1); } catch {}`;
    const commands = { CLHOST_COMPILE_COMMAND: `${copy('stub', 'kernels.aocr')} -rtl` };
    const capture = await runScript(script, mode('offline-create-library', libraryRoot, commands));
    expect(
      [capture.code, capture.stdout, capture.stderr.match(/KERNELS DO NOT RUN/g)?.length],
      capture.stderr,
    ).toEqual([0, '["compiler",0]\n', 1]);
    expect(recorded(calls).map(([, first]) => first)).toEqual(['-rtl', '-rtl']);

    const early = await runScript(script, mode('offline-use-library', libraryRoot));
    expect(early.stderr).toMatch(/has no binary yet[^]*sh '.*build\.cmd'/);

    writeFiles(folder, { 'bin/aoc': `#!/bin/sh\n${copy('binary', 'kernels.aocx')} "$@"` });
    execFileSync('chmod', ['+x', join(folder, 'bin/aoc')]);
    for (const entry of entriesIn(libraryRoot)) {
      expect(readFileSync(join(entry, 'build.stub.cmd'), 'utf8')).toContain('-rtl');
      execFileSync(join(entry, 'build.cmd'), {
        env: { PATH: `${folder}/bin:${process.env.PATH}` },
      });
      expect(recorded(calls).at(-1)).toEqual([
        entry,
        '-tidy',
        expect.any(String),
        `-hash=${keyOf(entry)}`,
        expect.any(String),
        join(entry, 'kernels.cl'),
      ]);
    }
    await runScript(script, mode('offline-create-library', libraryRoot, commands));
    expect(recorded(calls)).toHaveLength(4);

    const moved = join(folderWith(), 'shipped');
    renameSync(libraryRoot, moved);
    rmSync(folder, { recursive: true });
    expect(await evaluate(script, mode('offline-use-library', moved))).toEqual(['library', 5]);
    for (const entry of entriesIn(moved))
      writeFiles(entry, {
        'kernels.aocx': readFileSync(join(entry, 'kernels.aocx')).subarray(0, 900),
      });
    expect((await runScript(script, mode('offline-use-library', moved))).stderr).toMatch(
      /is damaged/,
    );
  });

  test('with the driver’s compiler, for another driver and without the headers', async () => {
    const folder = folderWith({
      [`${odd}/src/k.cl`]: giving('N + sizeof(T)', '#include "../shared/a.h"'),
      [`${odd}/shared/a.h`]: '#include <b.h>',
      'far/b.h': '#define N 10',
    });
    const [file, library] = [join(folder, odd, 'src/k.cl'), join(folder, 'lib')];
    const script = buildAndRunScript({}, file, {
      defines: { T: `"$(x); 'y'"` },
      includePaths: [join(folder, 'far')],
    });
    expect(await evaluate(script, mode('offline-create-library', library))).toEqual([
      'compiler',
      20,
    ]);
    for (const path of [join(dirname(file), '../shared'), join(folder, 'far')])
      rmSync(path, { recursive: true });

    const [moved, other] = [
      join(folder, `${basename(library)} 2`),
      { CLHOST_DRIVER_VERSION_OVERRIDE: 'other' },
    ];
    renameSync(library, moved);
    expect((await runScript(script, mode('offline-use-library', moved, other))).stderr).toMatch(
      /this is other/,
    );
    execFileSync(join(entriesIn(moved)[0], 'build.cmd'), { env: { ...process.env, ...other } });
    expect(await evaluate(script, mode('offline-use-library', moved, other))).toEqual([
      'library',
      20,
    ]);
  });
});

describe('an entry that an external compiler made', () => {
  /** The compiler copies the binary that lies beside the first `n.h` on its include path. */
  async function project() {
    const folder = folderWith({
      'inc/n.h': '#define N 1',
      'k.cl': giving('N', '#include <n.h>'),
      '1': await nativeBinary(giving(1)),
      '2': await nativeBinary(giving(2)),
      cc: `[ -e "$(dirname "$0")/broken" ] && { : > "$1"; exit 1; }
        output=$1; shift
        for flag; do [ -f "\${flag#-I}/n.h" ] && exec cp "$(dirname "$0")/$(cut -d' ' -f3 "\${flag#-I}/n.h")" "$output"; done`,
      stub: elf({ '.acl.kernel_arg_info.xml': argumentInfo }),
    });
    const compileCommand = `sh ${folder}/cc {output} {options}`;
    const libraryRoot = join(folder, 'lib');
    const build = (settings?) =>
      buildAndRun({ libraryRoot, compileCommand, ...settings }, join(folder, 'k.cl'), {
        includePaths: [join(folder, 'inc')],
      });
    const script = (root = libraryRoot) =>
      spawnSync('sh', [join(entriesIn(root)[0], 'build.cmd')]).status;
    return { folder, libraryRoot, compileCommand, build, script };
  }
  const offline = { compilerMode: 'offline-use-library' };

  test('is finished from the headers as they were recorded', async () => {
    const { folder, compileCommand, build, script } = await project();
    await build({
      compilerMode: 1,
      compileCommand: `cp ${folder}/stub {output}`,
      finishCommand: compileCommand,
    });
    writeFiles(folder, { 'inc/n.h': '#define N 2' });
    expect(script()).toBe(0);
    await expect(build(offline)).rejects.toThrow(/has changed/);
    writeFiles(folder, { 'inc/n.h': '#define N 1' });
    expect(await build(offline)).toEqual(['library', 1]);
  });

  test('is mended by its build.cmd after a move, and outlives a run of it that fails', async () => {
    const { folder, libraryRoot, build, script } = await project();
    await build();
    const moved = join(folder, odd);
    renameSync(libraryRoot, moved);
    writeFiles(entriesIn(moved)[0], { 'kernels.bin': 'cut' });
    expect(script(moved)).toBe(0);
    writeFiles(folder, { broken: '' });
    expect(script(moved)).toBe(1);
    expect(await build({ ...offline, libraryRoot: moved })).toEqual(['library', 1]);
  });

  test('outlives rebuilds that fail', async () => {
    const { folder, build } = await project();
    await build();
    writeFiles(folder, { broken: '', 'inc/n.h': '#define N 2' });
    for (let n = 0; n < 2; n++) await expect(build()).rejects.toThrow(/status 1/);
    writeFiles(folder, { 'inc/n.h': '#define N 1' });
    expect(await build()).toEqual(['library', 1]);
  });

  test('is not reused when the command has include paths of its own', async () => {
    const { folder, build } = await project();
    const settings = { compileCommand: `sh ${folder}/cc {output} -I${folder}/own` };
    for (const n of [1, 2]) {
      writeFiles(folder, { 'own/n.h': `#define N ${n}` });
      expect(await build(settings)).toEqual(['compiler', n]);
    }
  });

  test('is pruned if it never built, and a listener that throws fails only the build', async () => {
    const settings = { libraryRoot: folderWith(), compileCommand: 'echo begun; sleep 1000; true' };
    const onLog = () => JSON.parse('{');
    await expect(buildAndRun(settings, giving(1), { onLog })).rejects.toThrow(SyntaxError);
    expect(await (await openLibrary(settings.libraryRoot)).prune()).toMatchObject([
      { state: 'failed' },
    ]);
  });
});
