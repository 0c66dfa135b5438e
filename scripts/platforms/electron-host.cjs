/** `electron electron-host.cjs main|utility SCRIPT` runs a module in that process, and then quits. */
const { resolve } = require('node:path');
const { pathToFileURL } = require('node:url');

const [kind, script] = process.argv.slice(-2);

async function run(exit) {
  const fail = (error) => {
    console.error(error);
    exit(1);
  };
  process.on('uncaughtException', fail).on('unhandledRejection', fail);
  // A script takes what follows its name for its own arguments.
  process.argv = [process.execPath, script];
  await import(pathToFileURL(resolve(script))).then(() => exit(process.exitCode ?? 0), fail);
}

if (process.type === 'utility') {
  run((code) => process.exit(code));
} else {
  const { app, utilityProcess } = require('electron');
  const exit = (code) => app.exit(code);
  app.on('window-all-closed', () => undefined);
  app.whenReady().then(() => {
    if (kind === 'main') run(exit);
    else utilityProcess.fork(__filename, [kind, script]).on('exit', exit);
  });
}
