/** How PoCL's client gets to a server: directly, or through a tunnel. */
import { nameOf, silenceOf, unavailable, type Endpoint, type Server } from './server.js';
import { Tunnel } from './tunnel.js';

export interface Route {
  readonly server: Server;
  /** For PoCL, as `host:port`. It connects to the next port too. */
  readonly address: string;
  /** Where to ask whether the server still answers. */
  readonly watched: Endpoint;
  /** Call it once PoCL has connected. Nobody else can then connect by `address`. */
  readonly seal: () => Promise<void>;
  readonly close: () => void;
}

async function throughSsh(server: Server): Promise<Route> {
  const tunnel = await Tunnel.open(server);
  try {
    const watched = await tunnel.forwardPrivately();
    // ssh takes each connection, and only then finds out whether pocld does.
    const silence = (await silenceOf(watched)) ?? (await tunnel.refusal());
    if (silence)
      throw unavailable(
        server,
        `lets ssh in, but pocld cannot be reached on its port ${server.port} (${silence}). Run there: npx clhost pocld localhost:${server.port}`,
      );
    const { address, cancel } = await tunnel.forwardPorts();
    return { server, address, watched, seal: cancel, close: () => tunnel.close() };
  } catch (error) {
    tunnel.close();
    throw error;
  }
}

/** Rejects unless the server answers. */
export async function openRoute(server: Server): Promise<Route> {
  if (server.ssh) return throughSsh(server);
  const watched = { host: server.host, port: server.port };
  const silence = await silenceOf(watched);
  if (silence)
    throw unavailable(
      server,
      `cannot be reached (${silence}). Check the address, and that pocld runs there`,
    );
  return {
    server,
    address: nameOf(server),
    watched,
    seal: () => Promise.resolve(),
    close: () => undefined,
  };
}
