/** The address of a `pocld`, and whether it is there. */
import { once } from 'node:events';
import { connect } from 'node:net';
import { OpenCLError } from '../../ffi/internal.js';

export interface Server {
  readonly host: string;
  /** That of pocld. */
  readonly port: number;
  /** If ssh logs in to the host, and reaches pocld on its loopback. */
  readonly ssh?: { readonly user?: string; readonly port?: number };
}

/** Where this machine connects to a server's first port. */
export type Endpoint = { readonly host: string; readonly port: number } | { readonly path: string };

export const defaultPort = 10998;
/** In milliseconds: for the machine to take a connection, and for pocld to answer. */
const timeToConnect = 5000;
/** pocld stalls for up to 3 s whenever any client leaves. */
export const timeToAnswer = 20_000;

export function nameOf({ host, port, ssh }: Server): string {
  if (!ssh) return `${host}:${port}`;
  const login = `${ssh.user ? `${ssh.user}@` : ''}${host}${ssh.port ? `:${ssh.port}` : ''}`;
  return `ssh://${login}${port === defaultPort ? '' : `/${port}`}`;
}

export const unavailable = (server: Server, problem: string): OpenCLError =>
  new OpenCLError('CL_DEVICE_NOT_AVAILABLE', `The server ${nameOf(server)} ${problem}`);

/** PoCL cannot read an IPv6 address. */
const direct = /^(?<host>[\w.-]{1,253})(?::(?<port>\d{1,5}))?$/;
/** No part can pass for an option of ssh, or mean anything to the shell of a `ProxyCommand`. */
const bySsh =
  /^ssh:\/\/(?:(?<user>\w[\w.-]*)@)?(?<host>\w[\w.-]{0,252}|\[[\da-f:]+\])(?::(?<sshPort>\d{1,5}))?(?:\/(?<port>\d{1,5})?)?$/i;

/** Undefined unless it is `host[:port]` or `ssh://[user@]host[:port of ssh][/port]`. */
export function parseServer(text: string): Server | undefined {
  const parts = direct.exec(text.trim()) ?? bySsh.exec(text.trim());
  const { user, host, sshPort, port: digits = defaultPort } = parts?.groups ?? {};
  const port = Number(digits);
  // A server takes the next two ports as well.
  if (!host || port === 0 || port + 2 > 0xffff) return undefined;
  if (!text.includes('/')) return { host: host.toLowerCase(), port };
  if (sshPort && !(Number(sshPort) > 0 && Number(sshPort) <= 0xffff)) return undefined;
  // The host keeps its letter case, by which ssh finds it in its configuration.
  return { host, port, ssh: { user, port: sshPort ? Number(sshPort) : undefined } };
}

/**
 * Why the server does not answer, or undefined if it does. The kernel accepts connections even for
 * a frozen server, but only a running one hangs up in turn, which it does while it builds too.
 */
export async function silenceOf(endpoint: Endpoint): Promise<string | undefined> {
  const socket = connect(endpoint);
  let limit = timeToConnect;
  try {
    await once(socket, 'connect', { signal: AbortSignal.timeout(limit) });
    limit = timeToAnswer;
    await once(socket.end().resume(), 'close', { signal: AbortSignal.timeout(limit) });
    return undefined;
  } catch (error) {
    socket.destroy();
    const { name, code } = error as NodeJS.ErrnoException;
    return name === 'AbortError' ? `no answer in ${limit / 1000} s` : String(code);
  }
}
