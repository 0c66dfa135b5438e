/**
 * Electron forbids ArrayBuffers over memory that V8 does not own, and `view` is the only function of
 * koffi's that makes one. Preloaded, this has it throw here, in child processes and in all threads.
 */
const { syncBuiltinESMExports } = require('node:module');
const threads = require('node:worker_threads');

const { dlopen } = process;
process.dlopen = (addon, file, ...flags) => {
  dlopen(addon, file, ...flags);
  if (!file.endsWith('koffi.node')) return;
  addon.exports.view = () => {
    throw new Error('External buffers are not allowed');
  };
};

// clhost's threads inherit neither flags nor variables.
threads.Worker = class extends threads.Worker {
  constructor(script, options = {}) {
    const execArgv = options.execArgv && [...options.execArgv, '--require', __filename];
    super(script, { ...options, execArgv });
  }
};
syncBuiltinESMExports();
