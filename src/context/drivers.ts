/** The application's say over the drivers: which, from where, and for how long. */
import { resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { OpenCLError } from '../../ffi/index.js';
import { configure, maxTimeout, shutDown } from '../../icd/internal.js';
import { openOwners } from '../runtime/lifetime/owner.js';
import { checkBoolean, checkEntries, checkList, checkOptions, mismatch } from '../base/input.js';
import { leaveServers } from '../runtime/device/servers.js';

/** Each option beats its variable. */
export interface DriverOptions {
  /**
   * The only drivers to load, in order: names such as `'nvidia'`, or paths as in `paths`.
   * Variable: `CLHOST_DRIVERS`.
   */
  readonly drivers?: readonly (string | URL)[];
  /**
   * More drivers than the system has: libraries, `.icd` files, or folders of those files. A folder
   * that `clhost install-driver --into` made is used only if no other driver has a device.
   * Variable: `CLHOST_DRIVER_PATHS`.
   */
  readonly paths?: readonly (string | URL)[];
  /** For a driver's name or library, the environment variables that it is to start with. */
  readonly parameters?: Readonly<Record<string, Readonly<Record<string, string>>>>;
  /**
   * Whether new drivers are tried in a child process first, so that one that crashes or hangs is
   * skipped. By default they are, wherever a child can start; `true` makes it an error if none can.
   * Variable: `CLHOST_PROBE_DRIVERS`.
   */
  readonly probe?: boolean;
  /** The milliseconds after which a probed driver counts as hung: 15,000 or `CLHOST_PROBE_TIMEOUT`. */
  readonly probeTimeout?: number;
}

const subject = (option: string): string => `configureDrivers: '${option}'`;
const isText = (value: unknown): value is string =>
  typeof value === 'string' && !value.includes('\0');

function readWords(list: unknown, option: string): string[] | undefined {
  if (list === undefined) return undefined;
  return checkList(list, subject(option)).map((item) => {
    const word = item instanceof URL && item.protocol === 'file:' ? fileURLToPath(item) : item;
    if (!isText(word) || !word.trim()) throw mismatch(subject(option), 'names or paths', item);
    return option === 'paths' || /[\\/]/.test(word) ? resolve(word) : word.trim();
  });
}

function mapFields<Value>(
  record: unknown,
  option: string,
  read: (value: unknown, key: string) => Value,
): Record<string, Value> {
  const entries = checkEntries(record, subject(option));
  return Object.fromEntries(entries.map(([key, value]) => [key, read(value, key)]));
}

function readVariables(variables: unknown, driver: string): Record<string, string> {
  const option = `parameters.${driver}`;
  return mapFields(variables, option, (value, name) => {
    if (!/^[^=\0]+$/.test(name)) throw mismatch(subject(option), 'names of variables', name);
    if (!isText(value)) throw mismatch(subject(`${option}.${name}`), 'a string', value);
    return value;
  });
}

function readTimeout(value: unknown): number | undefined {
  if (value === undefined || (typeof value === 'number' && value >= 1 && value <= maxTimeout))
    return value;
  throw mismatch(subject('probeTimeout'), `milliseconds, from 1 to ${maxTimeout}`, value);
}

/**
 * Says which drivers this thread loads, and how. Call it before the first request for devices, or
 * after `shutDownDrivers`. It replaces the options of any earlier call.
 */
export function configureDrivers(options?: DriverOptions): void {
  const keys = ['drivers', 'paths', 'parameters', 'probe', 'probeTimeout'] as const;
  const { parameters = {}, ...given } = checkOptions(options, keys, 'configureDrivers');
  configure({
    drivers: readWords(given.drivers, 'drivers'),
    paths: readWords(given.paths, 'paths'),
    parameters: mapFields(parameters, 'parameters', readVariables),
    probe: checkBoolean(given.probe, subject('probe')),
    probeTimeout: readTimeout(given.probeTimeout),
  });
}

/**
 * Lets go of the drivers, so that the next request for devices scans again. Their libraries stay
 * loaded. It is refused while a context is open.
 */
export async function shutDownDrivers(): Promise<void> {
  const { size } = openOwners;
  if (size === 0) {
    await Promise.all([shutDown(), leaveServers()]);
    return;
  }
  const message = `Cannot shut the drivers down while ${size === 1 ? 'a context is' : `${size} contexts are`} open. Await \`context.close()\` first`;
  throw new OpenCLError('CL_INVALID_OPERATION', message);
}
