import { join } from 'node:path';
import { expect, test } from 'vitest';
import { runNode } from '../support/child.js';
import { folderWith } from '../support/folders.js';
import { firstRun, imports, installInto, work, worked } from './project.js';

/** Runs `script` with its own copy as `clhost`, and a library's copy as `library.clhost`. */
async function withTwoCopies(script) {
  const cwd = folderWith({
    'main.mjs': `${imports}${work} import * as library from './library/index.mjs'; ${script}`,
    'library/index.mjs': `${imports}${work} export { algorithms, clhost, work };`,
  });
  for (const folder of [cwd, join(cwd, 'library')]) installInto(folder);
  const { stdout, stderr } = await runNode(['main.mjs'], { cwd, env: firstRun() });
  expect(stderr).toBe('');
  return JSON.parse(stdout);
}

test('two copies work side by side', async () => {
  const script = 'console.log(JSON.stringify(await Promise.all([work(), library.work()])));';
  expect(await withTwoCopies(script)).toEqual([worked, worked]);
});

test('one copy says so when it is given what another made', async () => {
  const messages = await withTwoCopies(`
    const other = library.clhost;
    const [ours, theirs] = [await clhost.createContext(), await other.createContext()];
    const code = 'kernel void f(global int *x, local int *y) {}';
    const { f } = (await ours.build(code)).kernels;
    const [x, y] = [ours.allocate('int', 1), clhost.local('int', 1)];
    const bundle = await clhost.registerBundle(await clhost.createBundle([{ code }]));
    const attempts = {
      context: () => bundle.program(theirs, 'f'),
      device: () => clhost.createContext({ devices: theirs.devices }),
      buffer: () => f({ global: 1 }, theirs.allocate('int', 1), y),
      local: () => f({ global: 1 }, x, other.local('int', 1)),
      queue: () => f({ global: 1, queue: theirs.queue }, x, y),
      ownMistake: () => bundle.program(x, 'f'),
    };
    const messages = {};
    for (const [name, attempt] of Object.entries(attempts))
      messages[name] = await (async () => attempt())().then(() => 'accepted', ({ message }) => message);
    console.log(JSON.stringify(messages));`);
  const { ownMistake, ...mixed } = messages;
  expect(ownMistake).toMatch(/needs a context, but got a buffer[^.]*\.$/);
  expect(Object.keys(mixed)).toHaveLength(5);
  for (const message of Object.values(mixed)) expect(message).toContain('another copy of clhost');
});
