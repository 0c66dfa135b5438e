/** A service in Electron: as the main process calls it, and as sandboxed pages do. */
import { chmodSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { build } from 'esbuild';
import { expect, test } from 'vitest';
import { electronPath } from '../../../scripts/setup/electron.js';
import { moduleUrl } from '../../service/support.js';
import { root } from '../../support/child.js';
import { projectWith } from '../../support/project.js';
import { inElectron, needsElectron, runElectron } from './support.js';

needsElectron();

test('the main process has its calls served by a utility process, which may die', async () => {
  const outcome = await inElectron(async ({ startService, module, app, BuildError }) => {
    const service = startService(module, { grace: 50 });
    const { api } = service;
    const failure = (promise) => promise.catch((error) => error);
    const outcome = {
      large: (await api.twice(new Int32Array(1 << 20).fill(4))).at(-1),
      pinned: [...(await api.pinned(2))],
      type: app.getAppMetrics().find(({ pid }) => pid === service.pid).type,
      build: (await failure(api.build('no'))) instanceof BuildError,
      signal: (await failure(api.crash())).signal,
      // This status is the number of that signal.
      status: (await failure(api.exit(11))).message,
      uncaught: (await failure(api.failLater())).cause.message,
      started: await api.echo(true),
      aborted: (await failure(service.with({ signal: AbortSignal.timeout(500) }).block())).name,
      after: [...(await api.twice(Int32Array.of(1)))],
    };
    await service.close();
    return outcome;
  });
  expect(outcome).toEqual({
    large: 8,
    pinned: [7, 7],
    type: 'Utility',
    build: true,
    signal: 'SIGSEGV',
    status: expect.stringContaining('exit status 11'),
    uncaught: 'nobody caught this',
    started: true,
    aborted: 'TimeoutError',
    after: [2],
  });
});

test.each(['app.quit()', "process.kill(process.pid, 'SIGKILL')"])(
  'a process that is stuck ends with the app: %s',
  async (ending) => {
    const cwd = projectWith({
      'main.cjs': `const { app } = require('electron');
        const { existsSync, writeFileSync } = require('node:fs');
        app.whenReady().then(async () => {
          const service = require('clhost/service').startService(${JSON.stringify(moduleUrl)});
          writeFileSync('pid', String(await service.api.pid()));
          service.api.block('blocked').catch(() => undefined);
          setInterval(() => existsSync('blocked') && ${ending}, 20);
        });`,
      // The end of this would take all processes along, so it stays to watch the service's.
      watcher: `#!/bin/sh
        '${electronPath}' "$@"
        while grep -qs ') [^Z] ' /proc/$(cat pid)/stat; do sleep 0.1; done
        cat blocked`,
    });
    const executable = join(cwd, 'watcher');
    chmodSync(executable, 0o755);
    expect((await runElectron(['main.cjs'], { cwd, executable })).stdout).toBe('blocked\n');
  },
);

/** A preload of the app's own, as a bundler makes it. */
const { outputFiles } = await build({
  stdin: { contents: "import 'clhost/service/preload';", resolveDir: root },
  bundle: true,
  external: ['electron'],
  format: 'cjs',
  write: false,
});
const html = `<script type="module">
  import * as page from '/PAGE';
  Object.assign(window, page, { failure: (promise) => promise.catch((error) => error) });
</script>`;
const files = {
  'preload.cjs': outputFiles[0].text,
  'app/client.js': readFileSync(join(root, 'dist/src/service/page.js')),
  'app/index.html': html.replace('/PAGE', './client.js'),
  'app/second.html': html.replace('/PAGE', './client.js'),
  'elsewhere/index.html': html.replace('/PAGE', '../app/client.js'),
};

/** The scenario also gets `open`, which makes a window, whose `run` runs a function in its page. */
function withPages(scenario) {
  const wrapper = (given, scenario) => {
    const open = (preload = `${process.cwd()}/preload.cjs`) => {
      const webPreferences = { sandbox: true, preload: preload || undefined };
      const { webContents } = new given.BrowserWindow({ webPreferences });
      return Object.assign(webContents, {
        go: (file = 'app/index.html') => webContents.loadFile(`${process.cwd()}/${file}`),
        run: (inPage) => webContents.executeJavaScript(`(${inPage})(window)`),
      });
    };
    return scenario({ ...given, open });
  };
  return inElectron(`(given) => (${wrapper})(given, ${scenario})`, { windows: true, files });
}

test('a page has the same API, across crashes and reloads', async () => {
  const [first, second] = await withPages(async ({ startService, module, open }) => {
    const service = startService(module, { grace: 50 });
    const page = open();
    service.connect(page);
    await page.go();
    const first = await page.run(async (window) => {
      const { connectService, failure, ServiceError } = window;
      const gpu = connectService();
      const { api } = gpu;
      const counted = [];
      for await (const at of api.count(3)) counted.push(at);
      const build = await failure(api.build('\nno'));
      const outcome = {
        sandboxed: typeof window.require === 'undefined',
        large: (await api.twice(new Int32Array(1 << 21).fill(4))).at(-1),
        counted,
        build: [build instanceof Error, build.name, build.diagnostics[0].line],
        imageData: (await failure(api.echo(new window.ImageData(1, 1)))).message,
        hidden: (await failure(api.constructor())).message,
      };
      const death = await failure(api.crash());
      outcome.death = [death instanceof ServiceError, death.signal];
      await api.twice(Int32Array.of(1));
      const bystander = failure(api.wait(1e6));
      outcome.aborted = (await failure(gpu.with({ signal: AbortSignal.timeout(300) }).spin())).name;
      outcome.after = [...(await api.twice(Int32Array.of(1)))];
      outcome.bystander = (await bystander).code;
      await api.count(5).next();
      return outcome;
    });
    const pid = service.pid;
    await page.go('app/second.html');
    const log = await page.run(({ connectService }) => connectService().api.takeLog());
    return [first, { log, spared: service.pid === pid }];
  });
  expect(first).toEqual({
    sandboxed: true,
    large: 8,
    counted: [0, 1, 2],
    build: [true, 'BuildError', 2],
    imageData: expect.stringContaining('Send its `data`'),
    hidden: expect.stringContaining("exports no function 'constructor'"),
    death: [true, 'SIGSEGV'],
    aborted: 'TimeoutError',
    after: [2],
    bystander: 'CLHOST_SERVICE_KILLED',
  });
  // The page that has gone left a stream open.
  expect(second).toEqual({ log: [0, 'tidied'], spared: true });
});

test("a page's calls do not pass through the main process", async () => {
  const log = await withPages(async ({ startService, module, open }) => {
    const service = startService(module);
    const page = open();
    service.connect(page);
    await page.go();
    await page.run(async ({ connectService }) => {
      const { api } = connectService();
      await api.echo();
      // These start once the main process is held up, and the last writes a file.
      setTimeout(() => api.echo(new Uint8Array(1 << 23)).then(() => api.block('called')), 500);
    });
    const { existsSync } = process.getBuiltinModule('node:fs');
    const early = existsSync('called');
    for (const end = Date.now() + 30_000; Date.now() < end && !existsSync('called'););
    return [early, existsSync('called')];
  });
  expect(log).toEqual([false, true]);
});

test('only the pages that the app has connected can call', async () => {
  const outcome = await withPages(async ({ startService, module, open }) => {
    const service = startService(module);
    const attempt = (page) =>
      page.run(({ connectService }) =>
        (globalThis.gpu ??= connectService()).api.echo('served').catch((error) => error.message),
      );
    const [page, bare] = [open(), open('')];
    service.connect(bare);
    await Promise.all([page.go(), bare.go()]);
    const outcome = { unconnected: await attempt(page), noPreload: await attempt(bare) };
    const disconnect = service.connect(page);
    outcome.connected = await attempt(page);
    disconnect();
    await page.run(() => new Promise((resolve) => setTimeout(resolve, 100)));
    outcome.disconnected = await attempt(page);
    service.connect(page);
    await page.go('elsewhere/index.html');
    outcome.elsewhere = await attempt(page);
    service.connect(page, { name: 'other', allow: (url) => url.pathname.includes('elsewhere') });
    outcome.allowed = await page.run(({ connectService }) =>
      connectService({ name: 'other' }).api.echo('served'),
    );
    await page.go();
    await service.close();
    outcome.closed = await attempt(page);
    return outcome;
  });
  expect(outcome).toEqual({
    unconnected: expect.stringContaining('Call `service.connect`'),
    noPreload: expect.stringContaining("Load 'clhost/service/preload'"),
    connected: 'served',
    disconnected: expect.stringMatching(/no such service|disconnected/),
    elsewhere: expect.stringContaining('elsewhere/index.html may not call'),
    allowed: 'served',
    closed: 'The service is closed.',
  });
});
