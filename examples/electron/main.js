/** The main process: opens the window, and passes its requests to the utility process. */
import { join } from 'node:path';
import { app, BrowserWindow, ipcMain, utilityProcess } from 'electron';

const beside = (name) => join(import.meta.dirname, name);

const waiting = new Map();
let lastId = 0;
let worker;

function startWorker() {
  return utilityProcess
    .fork(beside('worker.js'), [], { serviceName: 'OpenCL' })
    .on('message', ({ id, reply }) => {
      waiting.get(id)?.(reply);
      waiting.delete(id);
    })
    .on('exit', (code) => {
      worker = undefined;
      const error = `The OpenCL process ended with code ${code}. Choose a filter to start another.`;
      for (const answer of waiting.values()) answer({ error });
      waiting.clear();
    });
}

ipcMain.handle('filter', (_event, name, picture) => {
  worker ??= startWorker();
  worker.postMessage({ id: ++lastId, name, picture });
  return new Promise((answer) => waiting.set(lastId, answer));
});

app.on('window-all-closed', () => app.quit());

// Awaiting this at the top level would hang: Electron is ready only once the module has run.
app.whenReady().then(() => {
  const webPreferences = { preload: beside('preload.cjs') };
  return new BrowserWindow({ width: 1100, height: 560, webPreferences }).loadFile(
    beside('index.html'),
  );
});
