/** An Electron app whose page times a frame by three routes, and prints the samples. */
import { fileURLToPath } from 'node:url';
import { startService } from 'clhost/service';
import { app, BrowserWindow, ipcMain, MessageChannelMain, utilityProcess } from 'electron';

const pathOf = (specifier) => fileURLToPath(import.meta.resolve(specifier));

app
  .whenReady()
  .then(async () => {
    const { webContents } = new BrowserWindow({
      webPreferences: { sandbox: true, preload: pathOf('./preload.cjs') },
    });
    webContents.session.registerPreloadScript({
      type: 'frame',
      filePath: pathOf('clhost/service/preload'),
    });
    startService(new URL('./frames.js', import.meta.url)).connect(webContents);

    const byHand = utilityProcess.fork(pathOf('./by-hand.js'));
    const reply = () => new Promise((resolve) => byHand.once('message', resolve));
    ipcMain.handle('filter', (_event, frame) => (byHand.postMessage(frame), reply()));
    await reply();
    await webContents.loadFile(pathOf('./page.html'));
    const { port1, port2 } = new MessageChannelMain();
    byHand.postMessage(null, [port1]);
    webContents.postMessage('port', null, [port2]);

    const rounds = Number(process.argv.at(-1));
    const timing = `import('./page.js').then(({ timeRoutes }) => timeRoutes(${rounds}))`;
    console.log(JSON.stringify(await webContents.executeJavaScript(timing)));
    app.quit();
  })
  .catch((error) => {
    console.error(error);
    app.exit(1);
  });
