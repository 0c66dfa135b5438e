/**
 * A network of `pocld` servers for tests and benchmarks. pocld has no authentication and binds a
 * port on every interface, so each gets a network namespace with one link, to a private one.
 */
import { execFileSync, spawn, type ChildProcess } from 'node:child_process';
import { once } from 'node:events';
import { setTimeout } from 'node:timers/promises';
import { defaultPort, silenceOf } from '../../icd/remote/server.js';
import { inConda } from '../setup/conda.js';
import { onDriver } from '../setup/named-drivers.js';
import { outputOf } from '../setup/programs.js';

export interface TestServer {
  readonly address: string;
  readonly process: ChildProcess;
  /** Drops all packets from now on, as a pulled cable does. */
  readonly unplug: () => void;
}

const marker = 'IN_PRIVATE_NETWORK';

/** `unshare`'s arguments ahead of a command. Whatever that command starts ends with it. */
export const privateNetwork = [
  ...['--map-root-user', '--net', '--pid', '--mount-proc', '--kill-child'],
  ...['sh', '-c', `ip link set lo up && ${marker}=1 exec "$@"`, 'sh'],
];

export const hasPrivateNetworks = (): boolean =>
  outputOf('unshare', ...privateNetwork, 'ip', 'link', 'add', 'type', 'veth') !== undefined;

const ip = (command: string): unknown => execFileSync('ip', command.split(' '));
let links = 0;

/** Starts a server with PoCL 7.1's CPU device, and waits until it answers. */
export async function startServer(variables: NodeJS.ProcessEnv = {}): Promise<TestServer> {
  if (!process.env[marker]) throw new Error('Servers start only inside `privateNetwork`.');
  const link = ++links;
  const [host, near, far] = [`10.0.${link}.2`, `near${link}`, `far${link}`];
  const script = `echo; read _; ip address add ${host}/24 dev ${far}; ip link set ${far} up
    ulimit -s 65536 || true; exec "$0" --address ${host}`;
  const child = spawn('unshare', ['--net', 'sh', '-ec', script, inConda('pocl-7.1', 'bin/pocld')], {
    env: { ...process.env, ...onDriver('PoCL 7.1'), ...variables },
    stdio: ['pipe', 'pipe', 'inherit'],
  });
  await once(child.stdout, 'data');
  ip(`link add ${near} type veth peer name ${far} netns ${String(child.pid)}`);
  ip(`address add 10.0.${link}.1/24 dev ${near}`);
  ip(`link set ${near} up`);
  child.stdin.end('\n');
  while (await silenceOf({ host, port: defaultPort })) {
    if (child.exitCode !== null || child.signalCode) throw new Error('pocld did not start.');
    await setTimeout(20);
  }
  child.stdout.destroy();
  child.unref();
  return {
    address: `${host}:${defaultPort}`,
    process: child,
    unplug: () => ip(`neighbour replace ${host} lladdr 02:00:00:00:00:01 dev ${near}`),
  };
}
