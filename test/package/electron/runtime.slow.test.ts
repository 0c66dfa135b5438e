/** What is different about clhost itself in Electron. `npm run test:platforms` runs the manual there. */
import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { createPackage } from '@electron/asar';
import { createBundle, createContext } from 'clhost';
import { beforeAll, describe, expect, test } from 'vitest';
import { electronPath } from '../../../scripts/setup/electron.js';
import { machineWith, needsBadIcds } from '../../support/bad-icd/index.js';
import { root } from '../../support/child.js';
import { folderWith } from '../../support/folders.js';
import { temporaryFolders } from '../../support/prerequisites.js';
import { projectWith } from '../../support/project.js';
import {
  electronWith,
  inElectron,
  needsElectron,
  runElectron,
  withoutRunAsNode,
} from './support.js';

const hasElectron = needsElectron();

describe('with the runAsNode fuse off', () => {
  needsBadIcds();
  const newFolder = temporaryFolders();
  let executable;
  beforeAll(async () => {
    if (hasElectron) executable = await electronWith(withoutRunAsNode, newFolder());
  });

  const recursive = `int f(int n) { return n < 2 ? 1 : f(n - 1) + f(n - 2); }
    kernel void k(global int *x) { x[0] = f(x[1]); }`;
  const scenarios = {
    'the main process': async ({ createContext, getDevices }, source) => {
      const ids = (await getDevices()).map(({ id }) => id);
      const context = await createContext({ isolateCompiler: true });
      return [ids, await context.build(source).catch((error) => error.name)];
    },
    'a service': async ({ startService, module }, source) => {
      const { api } = startService(module);
      return [await api.devices(), await api.build(source).catch((error) => error.name)];
    },
  };

  test.each(Object.keys(scenarios))(
    '%s survives a driver that crashes, and a recursive kernel',
    async (name) => {
      const env = { ...machineWith({ bad: 'crash-on-load' }).env, CLHOST_PROBE_DRIVERS: '1' };
      const [ids, outcome] = await inElectron(scenarios[name], {
        executable,
        env,
        argument: recursive,
      });
      expect(ids).toContain('pocl:0');
      expect(outcome).toBe('BuildError');
    },
  );

  test('a main module that awaits a context, and so is never ready, still gets one', async () => {
    const cwd = projectWith({
      'main.mjs': `import { app } from 'electron';
        import { createContext } from 'clhost';
        console.log((await createContext()).devices[0].id);
        app.exit();`,
    });
    const env = { ...machineWith().env, CLHOST_PROBE_DRIVERS: undefined };
    expect((await runElectron(['main.mjs'], { executable, cwd, env })).stdout).toBe('pocl:0\n');
  });
});

test.each([
  [
    'as the app gets ready',
    'app.whenReady().then(async () => { start(); await 0; app.exit(3); });',
  ],
  ['before that', 'start(); app.whenReady().then(() => app.exit(3));'],
])('app.exit() is safe while a first context is starting %s', async (_when, script) => {
  const cwd = projectWith({
    'main.cjs': `const { app } = require('electron');
      const start = require('clhost').createContext;
      ${script}`,
  });
  // Without the guard, about one run in three crashes.
  const codes = [];
  for (let run = 0; run < 6; run++) codes.push((await runElectron(['main.cjs'], { cwd })).code);
  expect(codes).toEqual(Array(6).fill(3));
});

test('the command runs under ELECTRON_RUN_AS_NODE', () => {
  const env = { ...process.env, ELECTRON_RUN_AS_NODE: '1' };
  const args = [join(root, 'dist/src/cli/main.js'), 'devices', '--json'];
  expect(JSON.parse(execFileSync(electronPath, args, { env, encoding: 'utf8' }))).not.toEqual([]);
});

test('a renderer is told to use a service', async () => {
  const message = await inElectron(
    async ({ BrowserWindow }) => {
      const webPreferences = { nodeIntegration: true, contextIsolation: false, sandbox: false };
      const window = new BrowserWindow({ webPreferences });
      await window.loadFile(`${process.cwd()}/page.html`);
      const attempt = "try { require('clhost'); } catch (error) { error.message; }";
      return window.webContents.executeJavaScript(attempt);
    },
    { windows: true, files: { 'page.html': '' } },
  );
  expect(message).toContain('Run it as a service');
});

test('sources, headers, shipped libraries and bundles are read from inside an asar', async () => {
  const archive = join(folderWith(), 'app.asar');
  const app = folderWith({
    'k.cl': '#include "seven.h"\nkernel void k(global int *x) { x[0] = SEVEN; }',
    'seven.h': '#define SEVEN 7',
    'k.bundle': await createBundle([{ code: 'kernel void bundled(int a) {}' }]),
  });
  const builder = await createContext({ libraryRoot: join(app, 'library') });
  await builder.buildFile(join(app, 'k.cl'));
  await builder.close();
  await createPackage(app, archive);
  const result = await inElectron(
    async ({ createContext, registerBundle }, archive) => {
      const outcomes = [];
      for (const shippedLibraries of [[], [`${archive}/library`]]) {
        const context = await createContext({ shippedLibraries });
        const program = await context.buildFile(`${archive}/k.cl`);
        const x = context.allocate('int', 1);
        program.kernels.k({ global: 1 }, x);
        outcomes.push([program.origin, ...(await x.read())]);
      }
      return [...outcomes, (await registerBundle(`${archive}/k.bundle`)).kernels];
    },
    { kind: 'utility', argument: archive },
  );
  expect(result).toEqual([['compiler', 7], ['library', 7], ['bundled']]);
});

test("buffers larger than Electron's heap allows work and are freed, and others are refused", async () => {
  const outcome = await inElectron(
    async ({ createContext }) => {
      const { readFileSync } = process.getBuiltinModule('node:fs');
      const mappedMiB = () => /VmSize:\s*(\d+)/.exec(readFileSync('/proc/self/status'))[1] / 1024;
      const context = await createContext();
      const { kernels } = await context.build(
        'kernel void set(global int *x, uint at) { x[at] = 7; }',
      );
      const ends = [];
      // The largest that the heap is asked for, and the least that is known to crash it.
      for (const length of [1e9 / 4, 2 ** 28]) {
        const buffer = context.allocate('int', length, { zero: false });
        kernels.set({ global: 1 }, buffer, length - 1);
        ends.push(...(await buffer.read({ offset: length - 1 })));
      }
      const refusals = [
        () => context.allocate('int', 2 ** 28 + 1, { shared: true }),
        () => context.createImage({ format: 'rgba32float', width: 1024, height: 1024, depth: 65 }),
      ].map((attempt) => {
        try {
          return attempt().type;
        } catch (error) {
          return error.message;
        }
      });
      const before = mappedMiB();
      await context.close();
      await new Promise(setImmediate);
      return { ends, refusals, freed: before - mappedMiB() > 900 };
    },
    { kind: 'utility', env: { CLHOST_DEVICE: 'pocl' } },
  );
  expect(outcome).toEqual({
    ends: [7, 7],
    refusals: ['a shared buffer', 'an image'].map((what) =>
      expect.stringContaining(`In Electron, ${what}`),
    ),
    freed: true,
  });
});
