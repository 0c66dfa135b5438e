import { spawn } from 'node:child_process';
import { lookup } from 'node:dns/promises';
import { once } from 'node:events';
import { createServer } from 'node:net';
import type { Writable } from 'node:stream';
import { Command } from 'commander';

const openDoor = '--let-anyone-run-code';
/** What a shell ends with when it finds no such program. */
const notFound = 127;
/**
 * PoCL keeps a work-group's private arrays on the stack, and the usual 8 MiB are soon full. The server is
 * killed if the pipe closes without a line, as it does however this process ends.
 */
const launcher = 'ulimit -s 65536; (read -r _ <&3 || kill -9 $$) & exec "$0" "$@" 3<&-';

async function serve(pocld: string, address: string, mayBeOpen: boolean): Promise<void> {
  const { parseServer } = await import('../../icd/remote/index.js');
  const server = parseServer(address);
  if (!server || server.ssh) throw new Error(`'${address}' is no host or host:port.`);
  const refuse = (cause: unknown): never => {
    throw new Error(`Cannot listen on ${address}: ${(cause as Error).message}`, { cause });
  };
  const { port } = server;
  const { address: host } = await lookup(server.host, 4).catch(refuse);
  const isOpen = !host.startsWith('127.');
  if (isOpen && !mayBeOpen) {
    throw new Error(
      `Anyone who can reach ${host} could run code as you. Serve on localhost, and give clients servers: ['ssh://this-host']. On a network that you trust, add ${openDoor}.`,
    );
  }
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
  const { unsoundOptimizations } = await import('../../icd/internal.js');
  const child = spawn('sh', ['-c', launcher, pocld, ...args], {
    env: { ...Object.fromEntries(unsoundOptimizations.map((name) => [name, '0'])), ...process.env },
    stdio: ['ignore', 'inherit', 'inherit', 'pipe'],
  });
  const [status, signal] = (await once(child, 'exit')) as [number | null, string | null];
  (child.stdio[3] as Writable).on('error', () => undefined).end('\n');
  if (status === notFound)
    throw new Error(
      "There is no pocld on PATH. Install conda-forge's pocl-remote, and activate it.",
    );
  if (status !== 0)
    throw new Error(
      `pocld has ended with ${signal ?? `status ${status}`}. See its last message, and start it again.`,
    );
}

/** `pocld` is the program to run. */
export function pocldCommand(pocld = 'pocld'): Command {
  return new Command('pocld')
    .description("serve this machine's devices with PoCL's pocld, to clients that come by ssh")
    .argument('[address]', 'host or host:port', 'localhost')
    .option(openDoor, 'allow an address other than loopback: pocld has no authentication')
    .action((address: string, { letAnyoneRunCode = false }: { letAnyoneRunCode?: boolean }) =>
      serve(pocld, address, letAnyoneRunCode),
    );
}
