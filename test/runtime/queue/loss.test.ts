import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { describe, expect, test } from 'vitest';
import { evaluate, root } from '../../support/child.js';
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
  needs('Linux', 'PoCL');
  const newFolder = temporaryFolders();

  test('rejects the build', async () => {
    const script = `
      import { createContext, getDevices } from 'clhost';
      const devices = (await getDevices()).filter((d) => d.platform.name.startsWith('Portable'));
      const context = await createContext({ devices: devices.slice(0, 1) });
      await context.build('kernel void f() {}').catch((error) => console.log(error.message));`;
    const limited = ['-c', 'ulimit -f 16; exec "$0" --input-type=module -e "$1"'];
    const { stdout } = await promisify(execFile)('sh', [...limited, process.execPath, script], {
      cwd: root,
      env: { ...process.env, POCL_CACHE_DIR: newFolder() },
    });
    expect(stdout).toMatch(/cannot write 8 MiB to its cache.*POCL_CACHE_DIR/);
  });
});
