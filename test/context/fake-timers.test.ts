import { expect, test } from 'vitest';
import { evaluate } from '../support/child.js';
import { folderWith } from '../support/folders.js';

const fakers = {
  '@sinonjs/fake-timers': `(await import('@sinonjs/fake-timers')).default.install();`,
  "node:test's mock": `(await import('node:test')).mock.timers.enable();`,
};
const load = `const { createContext } = await import('clhost');`;
const work = `
  const context = await createContext({ profiling: true });
  const { kernels } = await context.build('kernel void add(global int *y) { y[0]++; }');
  const y = await context.upload(new Int32Array(2e6).fill(2));
  for (let count = 0; count < 300; count++) {
    kernels.add({ global: 1 }, y);
    await context.queue.ready;
  }
  const [first, second] = await y.read();
  y.dispose();
  await context.close();
  writeSync(1, JSON.stringify([first, second]));`;

test.each(
  Object.entries(fakers).flatMap(([name, install]) => [
    [name, 'before', install + load],
    [name, 'after', load + install],
  ]),
)('a script runs to its end under %s, installed %s the import', async (_name, _when, start) => {
  // With the module's exports in step, as a test runner leaves them for ES modules.
  const script = `import { writeSync } from 'node:fs';
    import { syncBuiltinESMExports } from 'node:module';
    ${start.replace(/(install|enable)\(\);/, '$& syncBuiltinESMExports();')} ${work}`;
  expect(await evaluate(script)).toEqual([302, 2]);
});

const underSinon = (script, env?) =>
  evaluate(
    `import { writeSync } from 'node:fs';
    ${fakers['@sinonjs/fake-timers']} ${load} ${script}`,
    { env },
  );

test('a first start, which would probe the drivers, ends also with a fake process.nextTick', async () => {
  const env = { CLHOST_PROBE_DRIVERS: undefined, XDG_CACHE_HOME: folderWith() };
  expect(await underSinon(work, env)).toEqual([302, 2]);
});

test.each([{ isolateCompiler: true }, { compileCommand: 'true' }, { servers: ['127.0.0.1:1'] }])(
  'with a fake process.nextTick, %j fails with that reason',
  async (options) => {
    const message = await underSinon(`
      const error = await createContext(${JSON.stringify(options)})
        .then((context) => context.build('kernel void nothing() {}'))
        .catch((error) => error);
      writeSync(1, JSON.stringify(error.message));`);
    expect(message).toMatch(/process\.nextTick.*toNotFake/);
  },
);
