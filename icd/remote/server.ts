/** The address of a `pocld`, and whether it is there. */
import { once } from 'node:events';
import { connect } from 'node:net';

export interface Server {
  readonly host: string;
  readonly port: number;
}

export const defaultPort = 10998;
/** In milliseconds: for the machine to take a connection, and for pocld to answer. */
const timeToConnect = 5000;
/** pocld stalls for up to 3 s whenever any client leaves. */
export const timeToAnswer = 20_000;

export const nameOf = ({ host, port }: Server): string => `${host}:${port}`;

/** Undefined unless it is `host` or `host:port`. PoCL cannot read an IPv6 address. */
export function parseServer(text: string): Server | undefined {
  const [, host, digits = defaultPort] = /^([\w.-]{1,253})(?::(\d{1,5}))?$/.exec(text.trim()) ?? [];
  const port = Number(digits);
  // A server takes the next two ports as well.
  return host && port > 0 && port + 2 <= 0xffff ? { host: host.toLowerCase(), port } : undefined;
}

/**
 * Why the server does not answer, or undefined if it does. The kernel accepts connections even for
 * a frozen server, but only a running one hangs up in turn, which it does while it builds too.
 */
export async function silenceOf({ host, port }: Server): Promise<string | undefined> {
  const socket = connect({ host, port });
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
