/**
 * The devices of a `pocld` server, as a platform. When its server is lost, PoCL's client blocks its
 * callers for good, calls unanswered reads complete, and opens sockets without end. So it lives in a
 * process of its own, which ends at the first sign of that, and every call then fails.
 */
import { clock } from '../../ffi/internal.js';
import { takeRoster, type Candidate } from '../candidates.js';
import { starterOf } from '../child.js';
import { driverSettings } from '../discovery.js';
import type { DriverPlatform } from '../start.js';
import { Client } from './client.js';
import type { Greeting } from './messages.js';
import { openRoute, type Route } from './route.js';
import { nameOf, timeToAnswer, unavailable, type Server } from './server.js';
import { remoteTable } from './table.js';

export { parseServer } from './server.js';

interface Connection {
  readonly client: Client;
  readonly platform: DriverPlatform;
}

/** What cannot cross from one process to another, or fails in PoCL's client. */
const withheld = {
  linkerAvailable: false,
  ilVersion: [],
  ilsWithVersion: [],
  svmCapabilities: [],
  partitionMaxSubDevices: 0,
  partitionProperties: [],
};

function platformOf(
  server: Server,
  client: Client,
  found: NonNullable<Greeting['platform']>,
): DriverPlatform {
  return {
    handle: found.handle,
    cl: remoteTable(client),
    loader: 'direct',
    // The name is part of the library's key, and these binaries differ from a local PoCL's.
    info: Object.freeze({ ...found.info, name: 'PoCL-Remote', icdSuffixKhr: nameOf(server) }),
    devices: found.devices.map(({ handle, info }) => ({
      handle,
      info: Object.freeze({ ...info, ...withheld }),
    })),
  };
}

/** PoCL must be told how many devices to take, and takes none if that is too many. */
async function connectWith(route: Route, driver: Candidate): Promise<Connection | undefined> {
  const start = await starterOf('icd/remote/client-process.js');
  let largest: Connection | undefined;
  for (let count = 1; ; count++) {
    const client = new Client(start, route, driver, count);
    const timer = clock.setTimeout(() => client.end(), timeToAnswer);
    const { platform } = await client.greeting;
    clock.clearTimeout(timer);
    if (!platform) {
      client.end();
      return largest;
    }
    largest?.client.end();
    largest = { client, platform: platformOf(route.server, client, platform) };
  }
}

async function connectBy(route: Route): Promise<Connection> {
  const { wanted } = await takeRoster(driverSettings());
  const drivers = wanted.flatMap((entry) =>
    entry.name === 'pocl' && 'loader' in entry ? entry : [],
  );
  for (const driver of drivers) {
    const connection = await connectWith(route, driver);
    if (connection) return connection;
  }
  throw unavailable(
    route.server,
    `gave no device to PoCL's client (tried: ${drivers.map(({ library }) => library).join(', ') || 'none'}). ` +
      "Install conda-forge's pocl-remote in the server's version, and name its libpocl.so.2 in CLHOST_DRIVER_PATHS",
  );
}

async function connect(server: Server): Promise<Connection> {
  if (process.platform !== 'linux') throw unavailable(server, 'can be used from Linux only');
  await clock.assertTicks();
  const route = await openRoute(server);
  try {
    const connection = await connectBy(route);
    void connection.client.gone.then(route.close);
    await route.seal();
    return connection;
  } catch (error) {
    route.close();
    throw error;
  }
}

const connections = new Map<string, Promise<Connection>>();

/** Connects once, and again after a failure or a loss. */
export async function remotePlatform(server: Server): Promise<DriverPlatform> {
  const name = nameOf(server);
  const connection = connections.get(name) ?? connect(server);
  connections.set(name, connection);
  const forget = (): boolean => connections.get(name) === connection && connections.delete(name);
  const { client, platform } = await connection.catch((error: unknown) => {
    forget();
    throw error;
  });
  if (!client.ended) return platform;
  forget();
  return remotePlatform(server);
}

/** Ends every client, also one that is still connecting. */
export async function disconnect(): Promise<void> {
  const all = [...connections.values()];
  connections.clear();
  await Promise.allSettled(all.map(async (connection) => (await connection).client.end()));
}
