/** `npm run pocld`: installs PoCL's server from conda-forge if need be, and serves this machine's devices. */
import { spawn } from 'node:child_process';
import { lookup } from 'node:dns/promises';
import { once } from 'node:events';
import { createServer } from 'node:net';
import { program } from 'commander';
import { defaultPort, parseServer } from '../../icd/remote/server.js';
import { hasConda, inConda, installWithConda, registerCondaPocl } from '../setup/conda.js';

const openDoor = 'let-anyone-run-code';

program
  .name('npm run pocld --')
  .description(
    "Serves this machine's devices. Clients reach localhost with servers: ['ssh://host'].",
  )
  .argument('[address]', `localhost, or host:port (${defaultPort}); with none, it only installs`)
  .option(`--${openDoor}`, 'allow an address other than loopback: pocld has no authentication')
  .parse();
const [address] = program.args;
const server = address === undefined ? undefined : parseServer(address);
if (address !== undefined && (!server || server.ssh))
  program.error(`'${address}' is no host or host:port.`);

const refuse = (error: unknown): never =>
  program.error(`Cannot listen on ${String(address)}: ${(error as Error).message}`);
const host = server && (await lookup(server.host, 4).catch(refuse)).address;
const isOpen = host !== undefined && !host.startsWith('127.');
if (isOpen && !program.opts().letAnyoneRunCode)
  program.error(
    `Anyone who can reach ${host} could run code as you. Serve on localhost, and give clients servers: ['ssh://this-host']. On a network that you trust, add --${openDoor}.`,
  );

if (!hasConda('pocl-7.1') && !installWithConda('pocl-7.1')) {
  program.error('Could not install pocld from conda-forge. That needs micromamba or conda.');
}
console.error(
  `Clients need this PoCL: CLHOST_DRIVER_PATHS=${inConda('pocl-7.1', 'lib/libpocl.so.2')}`,
);

if (server && host) {
  const { port } = server;
  registerCondaPocl('pocl-7.1');
  // pocld listens for other servers on a third port, on every interface, and no option stops that.
  // clhost never links two servers, so the port is taken first, and pocld does without it.
  const blocker = createServer((socket) => socket.destroy()).listen(port + 2, host);
  await once(blocker.unref(), 'listening').catch(refuse);
  console.error(
    `Serving on ${host}, ports ${port} to ${port + 2}. Ignore pocld's error about its peer listener.`,
  );
  const who = isOpen ? 'anyone who reaches them' : "this machine's users";
  console.error(`There is no authentication: ${who} can run code as you.`);
  const args = ['--address', host, '--port', String(port), '--log_filter', 'err'];
  // PoCL keeps a work-group's private arrays on the stack, and the usual 8 MiB are soon full.
  const command = ['-c', 'ulimit -s 65536; exec "$0" "$@"', inConda('pocl-7.1', 'bin/pocld')];
  const pocld = spawn('sh', [...command, ...args], { stdio: 'inherit' });
  pocld.on('exit', (status) => (process.exitCode = status ?? 1));
  // Or a server that was told to stop would go on serving.
  for (const signal of ['SIGTERM', 'SIGINT', 'SIGHUP'])
    process.on(signal, () => pocld.kill('SIGKILL'));
} else {
  console.error('To serve: npm run pocld -- localhost');
}
