import { expect, test } from 'vitest';
import { runScript } from '../../support/child.js';
import { needs } from '../../support/prerequisites.js';

test('a binary loads right after its last program is disposed, on PoCL without its cache', async () => {
  await needs('a device of PoCL');
  const script = `
    import { createContext } from 'clhost';
    const context = await createContext();
    const binaries = await (await context.build('kernel void f(global int *y) { *y = 7; }')).binaries();
    for (let turn = 0; turn < 300; turn++) (await context.loadBinary(binaries)).dispose();
    const y = context.allocate('int', 1);
    (await context.loadBinary(binaries)).kernels.f({ global: 1 }, y);
    console.log(...(await y.read()));`;
  const env = { POCL_KERNEL_CACHE: '0' };
  expect(await runScript(script, { env })).toMatchObject({ code: 0, stdout: '7\n' });
});
