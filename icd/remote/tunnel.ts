/**
 * One connection by the system's `ssh`, with the user's keys and configuration. It needs no shell on
 * the server, so an account that may only forward ports will do.
 */
import { execFile, spawn, type ChildProcessWithoutNullStreams } from 'node:child_process';
import { randomInt } from 'node:crypto';
import { mkdtemp } from 'node:fs/promises';
import { Socket } from 'node:net';
import { promisify } from 'node:util';
import { clock } from '../../ffi/internal.js';
import { timeToAnswer, unavailable, type Endpoint, type Server } from './server.js';

/** ssh would outlive an application that is killed. This ends it at the end of standard input. */
const supervisor = `folder=$1; shift; exec 3<&0
  (read _ <&3; rm -rf "$folder"; kill 0) >/dev/null 2>&1 &
  exec ssh "$@" </dev/null 3<&-`;

const options = [
  // A library has no terminal on which to ask for a password, or about a host's key.
  'BatchMode=yes',
  'ControlMaster=yes',
  'ControlPersist=no',
  'ClearAllForwardings=yes',
  'GatewayPorts=no',
  'LogLevel=INFO',
  // Prints a line once it has logged in.
  'PermitLocalCommand=yes',
  'LocalCommand=echo',
].flatMap((option) => ['-o', option]);

/** Below the ports that Linux gives to outgoing connections. */
const localPorts = [20_000, 32_000] as const;
const attemptsAtPorts = 10;
const maxLog = 2000;

export class Tunnel {
  readonly #server: Server;
  /** Only this user can enter it. */
  readonly #folder: string;
  readonly #ssh: ChildProcessWithoutNullStreams;
  #log = '';

  private constructor(server: Server, folder: string) {
    const { user, port } = server.ssh ?? {};
    const login = [...(user ? ['-l', user] : []), ...(port ? ['-p', String(port)] : [])];
    const host = server.host.replace(/^\[|\]$/g, '');
    const args = ['-N', '-S', `${folder}/control`, ...options, ...login, '--', host];
    this.#server = server;
    this.#folder = folder;
    // In a group of its own, which `kill 0` ends, and Ctrl+C does not.
    this.#ssh = spawn('/bin/sh', ['-c', supervisor, 'sh', folder, ...args], { detached: true });
    this.#ssh.on('error', (error) => (this.#log ||= error.message));
    this.#ssh.stderr.setEncoding('utf8').on('data', (text: string) => {
      this.#log = (this.#log + text).slice(-maxLog);
    });
  }

  static async open(server: Server): Promise<Tunnel> {
    // As ssh-agent's, since a socket's path must be short.
    const tunnel = new Tunnel(server, await mkdtemp('/tmp/clhost-ssh-'));
    const ssh = tunnel.#ssh;
    const timer = clock.setTimeout(() => {
      tunnel.#log += `No answer in ${timeToAnswer / 1000} s.`;
      tunnel.close();
    }, timeToAnswer);
    const isIn = await new Promise((resolve) => {
      ssh.stdout.once('data', () => resolve(true));
      ssh.on('close', () => resolve(false));
    });
    timer.clear();
    if (!isIn)
      throw tunnel.#failure(tunnel.#log, 'Check that ssh logs in there without asking anything');
    ssh.unref();
    for (const pipe of ssh.stdio) if (pipe instanceof Socket) pipe.unref();
    tunnel.#endDelays();
    return tunnel;
  }

  /**
   * OpenSSH's server holds small packets back, for 40 ms at a time, until it has started a command.
   * So it is asked for one, and it does no harm if that fails.
   */
  #endDelays(): void {
    spawn('ssh', this.#overConnection(['-n'], 'true'), { stdio: 'ignore' })
      .on('error', () => undefined)
      .unref();
  }

  /** Arguments for another ssh that uses this one's connection, and can make none of its own. */
  #overConnection(request: readonly string[], ...command: string[]): string[] {
    const socket = ['-F', '/dev/null', '-S', `${this.#folder}/control`, '-o', 'ProxyCommand=false'];
    return [...socket, ...request, 'server', ...command];
  }

  /** A way to pocld's first port that no other user can take. */
  async forwardPrivately(): Promise<Endpoint> {
    const path = `${this.#folder}/pocld`;
    await this.#control('forward', [`${path}:127.0.0.1:${this.#server.port}`]);
    return { path };
  }

  /** PoCL needs two ports in a row. Cancelling closes them, and leaves their connections open. */
  async forwardPorts(
    attempts = attemptsAtPorts,
  ): Promise<{ address: string; cancel: () => Promise<void> }> {
    const port = randomInt(...localPorts);
    const pairs = [0, 1].map(
      (next) => `127.0.0.1:${port + next}:127.0.0.1:${this.#server.port + next}`,
    );
    const cancel = (): Promise<void> => this.#control('cancel', pairs);
    try {
      await this.#control('forward', pairs);
      return { address: `127.0.0.1:${port}`, cancel };
    } catch (error) {
      await cancel().catch(() => undefined);
      if (attempts === 1) throw error;
      return this.forwardPorts(attempts - 1);
    }
  }

  /** Why the server has refused a connection that was forwarded, if it has. */
  async refusal(): Promise<string | undefined> {
    // ssh says why before it hangs up, but Node may hear of the two in either order.
    await clock.nextTurn();
    return /open failed: (.*)/.exec(this.#log)?.[1];
  }

  close(): void {
    this.#ssh.stdin.destroy();
  }

  async #control(command: 'forward' | 'cancel', pairs: readonly string[]): Promise<void> {
    const request = ['-O', command, ...pairs.flatMap((pair) => ['-L', pair])];
    const args = this.#overConnection(request);
    await promisify(execFile)('ssh', args, { timeout: timeToAnswer }).catch((error: unknown) => {
      throw this.#failure(String((error as { stderr?: string }).stderr), 'Try again');
    });
  }

  #failure(log: string, advice: string): Error {
    const said = log.trim().replace(/\s*\n\s*/g, ' ');
    return unavailable(this.#server, `cannot be reached by ssh (${said}). ${advice}`);
  }
}
