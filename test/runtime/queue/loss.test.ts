import { describe, expect, test } from 'vitest';
import { evaluate, runScript } from '../../support/child.js';
import { needs, temporaryFolders } from '../../support/prerequisites.js';

test.for(['launch', 'read', 'finish'])(
  'a lost device gives one clear error, to a %s and to all that follows',
  async (first) => {
    // Other drivers do not lose their device.
    await needs('an NVIDIA GPU');
    const seen = await evaluate(`
      import { subscribe } from 'node:diagnostics_channel';
      import { createContext } from 'clhost';
      let published = 0;
      subscribe('clhost:device-lost', () => published++);
      const [context, other] = [await createContext(), await createContext()];
      const source = 'kernel void wild(ulong at) { *(global int *)at = 1; }';
      const { kernels } = await context.build(source);
      const [y, z] = [context, other].map((one) => one.allocate('int', 100_000));
      await Promise.all([y.read(), z.read()]);
      const launch = kernels.wild({ global: 1 }, 1n << 44n);
      const calls = { launch: () => launch, read: () => y.read(), finish: () => context.finish() };
      const errors = [];
      for (const call of [calls.${first}, () => z.read(), () => z.fill(1), createContext])
        errors.push(await call().catch((error) => error));
      await Promise.allSettled([context.close(), other.close()]);
      const told = errors.map(({ name, kernels }) => [name, kernels]);
      console.log(JSON.stringify({ published, told, message: errors[0].message }));`);
    expect(seen).toEqual({
      published: 1,
      told: Array(4).fill(['DeviceLostError', ['wild']]),
      message: expect.stringMatching(/was lost while it ran wild.*Only a new process/),
    });
  },
);

describe("no room in the driver's cache", () => {
  needs('Linux', 'a device of PoCL');
  const newFolder = temporaryFolders();

  test.each([
    ['the build', `fill(); await context.build('kernel void f() {}')`],
    [
      'a guarded launch, which the driver compiles again',
      `const { kernels } = await context.build('kernel void f(global int *x) { x[x[0]] = 1; }');
      const x = context.allocate('int', 4);
      await kernels.f({ global: 1 }, x);
      fill();
      await kernels.f({ global: 2, local: 2 }, x)`,
    ],
  ])('rejects %s', async (_, calls) => {
    const script = `
      import { execFileSync } from 'node:child_process';
      import { createContext, getDevices } from 'clhost';
      const devices = (await getDevices()).filter((d) => d.platform.name.startsWith('Portable'));
      const context = await createContext({ devices: devices.slice(0, 1) });
      const fill = () => execFileSync('prlimit', ['--pid=' + process.pid, '--fsize=8192']);
      try { ${calls}; } catch (error) { console.log(error.message); }`;
    const { stdout } = await runScript(script, { env: { POCL_CACHE_DIR: newFolder() } });
    expect(stdout).toMatch(/cannot write 8 MiB to its cache.*POCL_CACHE_DIR/);
  });
});
