/** The platforms of the `pocld` servers that an option or `CLHOST_SERVERS` names. */
import type { DriverPlatform } from '../../../icd/index.js';
import { invalidValue, variable } from '../../settings/settings.js';

let remote: typeof import('../../../icd/remote/index.js') | undefined;

/** Ends the clients' processes, and loads nothing if there never was one. */
export async function leaveServers(): Promise<void> {
  await remote?.disconnect();
}

export const serversVariable = 'CLHOST_SERVERS';

const forms = "'ssh://host', 'host' or 'host:port'";

export function serversInEnvironment(): string[] | undefined {
  return variable(serversVariable)?.match(/[^\s,]+/g) ?? undefined;
}

export async function serverPlatforms(option: unknown): Promise<DriverPlatform[]> {
  const source = option === undefined ? serversVariable : 'servers';
  const list = option === undefined ? serversInEnvironment() : option;
  if (option === undefined && !list) return [];
  if (!Array.isArray(list)) throw invalidValue(source, `an array of ${forms}`, list);
  const { parseServer, remotePlatform } = (remote = await import('../../../icd/remote/index.js'));
  const servers = Array.from(list, (item: unknown) => {
    const server = typeof item === 'string' && parseServer(item);
    if (!server) throw invalidValue(`Each of ${source}`, forms, item);
    return server;
  });
  return [...new Set(await Promise.all(servers.map(remotePlatform)))];
}
