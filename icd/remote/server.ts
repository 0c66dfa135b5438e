/** The address of a `pocld`, and whether it is there. */
import { once } from 'node:events';
import { connect } from 'node:net';

export interface Server {
  readonly host: string;
  readonly port: number;
}

export const defaultPort = 10998;
/** For how many milliseconds a server may be silent, at the start and later. */
export const patience = 5000;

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
  const socket = connect({ host, port, signal: AbortSignal.timeout(patience) });
  try {
    await once(socket.end().resume(), 'close');
    return undefined;
  } catch (error) {
    const { name, code } = error as NodeJS.ErrnoException;
    return name === 'AbortError' ? `no answer in ${patience / 1000} s` : String(code);
  }
}
