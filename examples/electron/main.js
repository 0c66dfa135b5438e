/** The main process: starts the service, and connects a window to it. No picture passes through here. */
import { fileURLToPath } from 'node:url';
import { startService } from 'clhost/service';
import { app, BrowserWindow } from 'electron';

const pathOf = (specifier) => fileURLToPath(import.meta.resolve(specifier));

app.on('window-all-closed', () => app.quit());

// Awaiting this at the top level would hang: Electron is ready only once the module has run.
app.whenReady().then(() => {
  const service = startService(new URL('./gpu.js', import.meta.url));
  // An app with a preload of its own imports this one there.
  const webPreferences = { sandbox: true, preload: pathOf('clhost/service/preload') };
  const window = new BrowserWindow({ width: 1100, height: 560, webPreferences });
  service.connect(window.webContents);
  return window.loadFile(pathOf('./index.html'));
});
