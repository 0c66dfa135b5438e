/** These run each test file in a realm of its own, where what Node makes is no instance of anything. */
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { root, runNode } from '../support/child.js';
import { needs } from '../support/prerequisites.js';
import {
  appTools,
  firstRun,
  imports,
  projectWith,
  requires,
  tool,
  work,
  worked,
} from './project.js';

needs(appTools, 'Linux');

const suite = `${work}
  test('builds afresh, also in a child process', async () => {
    expect(await work({ isolateCompiler: true })).toBe('${worked}');
  });
  test("takes Node's bytes, and gives this realm's arrays and errors", async () => {
    const context = await clhost.createContext();
    const code = 'kernel void f(global float *x) { x[get_global_id(0)] *= 2; }';
    fs.writeFileSync('f.bundle', await clhost.createBundle([{ code }]));
    const f = await (await clhost.registerBundle(fs.readFileSync('f.bundle'))).kernel(context, 'f');
    const x = await context.upload(Float32Array.of(1, 2));
    f({ global: 2 }, x);
    expect(await x.read()).toStrictEqual(Float32Array.of(2, 4));
    expect(() => f({ global: 2 }, 1)).toThrow(TypeError);
    await expect(context.build('kernel void (')).rejects.toThrow(clhost.BuildError);
    await expect(context.buildFile('absent.cl')).rejects.toThrow('absent.cl');
    await context.close();
  });
  test("works under the runner's fake timers", async () => {
    runner.useFakeTimers();
    expect(await work({ isolateCompiler: true, libraryRoot: 'another' })).toBe('${worked}');
    runner.useRealTimers();
  });`;

const counting = `
  test('counts the threads', async () => {
    await (await clhost.createContext()).close();
    fs.appendFileSync('threads', process.report.getReport().workers.length + '\\n');
  });`;

const jest = [tool('jest/bin/jest.js'), '--runInBand', '--testTimeout=100000', '--no-cache'];
const vitest = [join(root, 'node_modules/vitest/vitest.mjs'), 'run', '--testTimeout=100000'];
const esm = `${imports} import fs from 'node:fs';`;
const commonJs = `${requires} const fs = require('node:fs');`;

async function passes(cwd, args, count) {
  const { code, stdout, stderr } = await runNode(args, {
    cwd,
    env: { ...firstRun(), NO_COLOR: '1' },
  });
  expect(stdout + stderr).toMatch(new RegExp(`Tests:? +${count} passed`));
  expect(stdout + stderr).not.toMatch(/warning: (?!VM Modules)|did not exit/i);
  expect(code).toBe(0);
}

test.each([
  ['Jest', '{}', `${commonJs} const runner = jest;`, jest],
  [
    'Jest with ES modules',
    '{ "type": "module" }',
    `${esm} import { jest as runner } from '@jest/globals';`,
    ['--experimental-vm-modules', ...jest],
  ],
  [
    "Vitest's vmThreads",
    '{ "type": "module" }',
    `${esm} import { expect, test, vi as runner } from 'vitest';`,
    [...vitest, '--pool=vmThreads', '--config=vitest.config.js'],
  ],
])('%s needs no setting', async (_runner, manifest, head, args) => {
  const cwd = projectWith({
    'package.json': manifest,
    'vitest.config.js': 'export default {};',
    'a.test.js': head + suite,
  });
  await passes(cwd, args, 3);
});

test('Jest loads clhost for each of many files, and they share the threads', async () => {
  const files = Array.from({ length: 12 }, (_, index) => [`${index}.test.js`, commonJs + counting]);
  const cwd = projectWith(Object.fromEntries(files));
  await passes(cwd, jest, files.length);
  const counts = readFileSync(join(cwd, 'threads'), 'utf8').trim().split('\n').map(Number);
  expect(counts[0]).toBeGreaterThan(0);
  // The pool of at most eight, and the one for the driver's messages.
  expect(counts.at(-1)).toBeLessThanOrEqual(9);
});
