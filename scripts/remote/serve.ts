/** `npm run pocld`: installs PoCL's server from conda-forge if need be, and serves this machine's devices. */
import { spawn } from 'node:child_process';
import { program } from 'commander';
import { defaultPort, parseServer } from '../../icd/remote/server.js';
import { hasConda, inConda, installWithConda, registerCondaPocl } from '../setup/conda.js';

program
  .name('npm run pocld --')
  .description('Anyone who reaches pocld can run code as you. Use it on a trusted network only.')
  .argument(
    '[address]',
    `host or host:port (${defaultPort}) to listen on; with none, it only installs`,
  )
  .parse();
const [address] = program.args;
const server =
  address === undefined
    ? undefined
    : (parseServer(address) ?? program.error(`'${address}' is no host or host:port.`));

if (!hasConda('pocl-7.1') && !installWithConda('pocl-7.1')) {
  program.error('Could not install pocld from conda-forge. That needs micromamba or conda.');
}
console.error(
  `Clients need this PoCL: CLHOST_DRIVER_PATHS=${inConda('pocl-7.1', 'lib/libpocl.so.2')}`,
);

if (server) {
  const { host, port } = server;
  registerCondaPocl('pocl-7.1');
  console.error(
    `Serving on ${host}, ports ${port} and ${port + 1}, and on port ${port + 2} of every interface.`,
  );
  console.error('There is no authentication: anyone who reaches them can run code as you.');
  const args = ['--address', host, '--port', String(port), '--log_filter', 'err'];
  // PoCL keeps a work-group's private arrays on the stack, and the usual 8 MiB are soon full.
  const command = ['-c', 'ulimit -s 65536; exec "$0" "$@"', inConda('pocl-7.1', 'bin/pocld')];
  const pocld = spawn('sh', [...command, ...args], { stdio: 'inherit' });
  pocld.on('exit', (status) => (process.exitCode = status ?? 1));
  // Or a server that was told to stop would go on serving.
  for (const signal of ['SIGTERM', 'SIGINT', 'SIGHUP'])
    process.on(signal, () => pocld.kill('SIGKILL'));
}
