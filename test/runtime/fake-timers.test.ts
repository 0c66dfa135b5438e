import { expect, test } from 'vitest';
import { evaluate } from '../support/child.js';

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
