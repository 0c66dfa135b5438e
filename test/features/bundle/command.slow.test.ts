/** On the default device, with no SPIR-V tools. */
import { execSync } from 'node:child_process';
import {
  chmodSync,
  cpSync,
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  rmSync,
  symlinkSync,
} from 'node:fs';
import { join } from 'node:path';
import { registerBundle } from 'clhost';
import { expect, test } from 'vitest';
import { evaluate, root } from '../../support/child.js';
import { folderWith } from '../../support/folders.js';
import { cli, giving } from '../../support/libraries.js';
import { newContext, scaleSource, scaleSpirv, valueOf } from './support.js';

async function build(cwd, line) {
  const { code, stdout, stderr } = await cli(['build', '--json', ...line.split(' ')], { cwd });
  expect(code, stderr).toBe(0);
  return JSON.parse(stdout).images.map(
    ({ name, format, kernels }) => `${name} ${format} ${kernels}`,
  );
}

test('clhost build --bundle writes each file, and a native image of each source', async () => {
  const cwd = folderWith({
    'scale.cl': scaleSource,
    'scale.spv': scaleSpirv,
    'made.CL': '#define MAKE(name) kernel void name(global int *o) { o[0] = N; }\nMAKE(f)',
  });
  const line = 'scale.cl scale.spv made.CL -D N=5 --constant FACTOR=1 --bundle out/k.bundle';
  expect(await build(cwd, line)).toEqual([
    'scale.cl source scale',
    'scale.cl native scale',
    'scale.spv spirv scale',
    'made.CL source f',
    'made.CL native f',
  ]);
  const bundle = await registerBundle(join(cwd, 'out/k.bundle'));
  const context = await newContext({ compilerMode: 'offline' });
  expect(await valueOf(context, await bundle.kernel(context, 'f'))).toBe(5);
  expect(bundle.images[2].constants).toEqual({ 0: 0, FACTOR: 1 });
});

test("a bundle made with no device gets a machine's native images later, once", async () => {
  const cwd = folderWith({ 'k.cl': giving('N', '#include "n.h"'), 'n.h': '#define N 1' });
  expect(await build(cwd, 'k.cl --no-native --device none --bundle k.bundle')).toEqual([
    'k.cl source f',
  ]);
  for (let times = 0; times < 2; times++)
    expect(await build(cwd, 'k.bundle --bundle k.bundle')).toEqual([
      'k.cl source f',
      'k.cl native f',
    ]);
});

test.each([
  ['bad.cl --bundle out', /bad.cl:2:\d+: error/],
  ['none.cl --bundle out --no-native', /none.cl/],
  ['k.spv --bundle out --no-native --constant N=9', /no SPIR-V file has a constant with that id/],
  ['k.spv --bundle out --constant N', /as in WIDTH=0/],
  ['k.spv --constant N=1', /go with --bundle/],
])('clhost build %s fails, and leaves what was there', async (line, message) => {
  const cwd = folderWith({ 'bad.cl': giving('nothing'), 'k.spv': scaleSpirv, out: 'earlier' });
  const { code, stderr } = await cli(['build', ...line.split(' ')], { cwd });
  expect([code, stderr, readFileSync(join(cwd, 'out'), 'utf8')]).toEqual([
    1,
    expect.stringMatching(message),
    'earlier',
  ]);
});

test('the example package works from its tarball, which has no kernel files', async () => {
  const cwd = folderWith({
    'node_modules/.bin/clhost': `#!/bin/sh\nexec node '${root}dist/src/cli/main.js' "$@"`,
  });
  chmodSync(join(cwd, 'node_modules/.bin/clhost'), 0o755);
  symlinkSync(root, join(cwd, 'node_modules/clhost'));
  cpSync(join(root, 'examples/kernel-package'), join(cwd, 'project'), { recursive: true });
  const installed = join(cwd, 'node_modules/gpu-smooth');
  mkdirSync(installed);
  execSync('npm pack --offline --silent', { cwd: join(cwd, 'project') });
  execSync('tar xzf ../../project/*.tgz --strip-components=1', { cwd: installed });
  expect(existsSync(join(installed, 'kernels'))).toBe(false);
  const script = `import { createContext } from 'clhost';
    import { smooth } from 'gpu-smooth';
    const context = await createContext();
    const signal = Float32Array.of(0, 0, 15, 0, 0);
    const results = [await smooth(context, signal), await smooth(context, signal, 2)];
    console.log(JSON.stringify(results.map((result) => Array.from(result, Math.round))));`;
  expect(await evaluate(script, { cwd })).toEqual([
    [0, 5, 5, 5, 0],
    [3, 3, 3, 3, 3],
  ]);
});

test.each([
  ['above the source', '"../common/n.h"'],
  ['that only the working directory has', '"common/n.h"'],
  ['that another header includes', '<outer.h>'],
])('a header %s is in the bundle, and no file takes its place', async (_, name) => {
  const project = folderWith({
    'kernels/k.cl': giving('N', `#include ${name}`),
    'common/n.h': '#define N 1',
    'include/outer.h': '#include <inner.h>',
    'include/inner.h': '#define N 1',
  });
  const cwd = folderWith({ 'common/n.h': '#define N 2', 'inner.h': '#define N 2' });
  await build(project, `kernels/k.cl -I include --no-native --bundle ${join(cwd, 'k.bundle')}`);
  rmSync(project, { recursive: true });
  const script = `
    import { createContext, registerBundle } from 'clhost';
    process.chdir(${JSON.stringify(cwd)});
    const context = await createContext({ libraryRoot: 'library' });
    const out = context.allocate(Int32Array, 1);
    (await (await registerBundle('k.bundle')).kernel(context, 'f'))({ global: 1 }, out);
    console.log((await out.read())[0]);`;
  expect(await evaluate(script)).toBe(1);
});

test.each(['a.cl', 'folder'])(
  '--bundle %s fails, and leaves the files as they were',
  async (output) => {
    const cwd = folderWith({ 'a.cl': giving(1), 'folder/b.cl': giving(2) });
    const args = ['build', '--no-native', '--bundle', output, 'folder/b.cl'];
    const { code, stderr } = await cli(args, { cwd });
    expect([code, stderr]).toEqual([1, expect.stringMatching(/takes the file to write/)]);
    expect(readdirSync(cwd).sort()).toEqual(['a.cl', 'folder']);
    expect(readFileSync(join(cwd, 'a.cl'), 'utf8')).toBe(giving(1));
  },
);
