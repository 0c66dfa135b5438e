/**
 * The part of Electron's API that the example uses, as its documentation describes it: the window is
 * a page of real Chromium, and the utility process a child of Node.
 */
import { fork } from 'node:child_process';
import { EventEmitter } from 'node:events';
import { readFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { pathToFileURL } from 'node:url';
import { transformSync } from 'esbuild';
import { onTestFinished } from 'vitest';

const parentPort = `process.parentPort = {
  on: (event, listener) => process.on(event, (data) => listener({ data })),
  postMessage: (message) => process.send(message),
}`;

const inPage = (preload) => `{
  const require = () => ({
    contextBridge: { exposeInMainWorld: (name, api) => (window[name] = api) },
    ipcRenderer: { invoke: (...args) => invoke(...args) },
  });
  ${readFileSync(preload, 'utf8')}
}`;

/** Runs an app's main script with `page` as its window. Gives the utility processes, as they start. */
export function runApp(main, page, env) {
  const handlers = new Map();
  const children = [];
  onTestFinished(() => children.forEach((child) => child.kill()));
  const electron = {
    app: Object.assign(new EventEmitter(), { whenReady: async () => undefined }),
    ipcMain: { handle: (channel, handler) => handlers.set(channel, handler) },
    utilityProcess: {
      fork(script, args) {
        const child = fork(script, args, {
          env: { ...process.env, ...env },
          execArgv: ['--import', `data:text/javascript,${encodeURIComponent(parentPort)}`],
          serialization: 'advanced',
        });
        children.push(child);
        return Object.assign(child, { postMessage: child.send });
      },
    },
    BrowserWindow: function ({ width, height, webPreferences }) {
      this.loadFile = async (file) => {
        await page.setViewportSize({ width, height });
        await page.exposeFunction('invoke', (channel, ...args) =>
          handlers.get(channel)({}, ...args),
        );
        await page.addInitScript(inPage(webPreferences.preload));
        await page.goto(pathToFileURL(file).href);
      };
    },
  };
  const define = { 'import.meta.dirname': JSON.stringify(dirname(main)) };
  const { code } = transformSync(readFileSync(main, 'utf8'), { format: 'cjs', define });
  new Function('require', code)((name) => process.getBuiltinModule(name) ?? electron);
  return children;
}
