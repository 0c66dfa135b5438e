/** What decides which drivers are loaded, and how. An option beats its variable. */
import { delimiter } from 'node:path';

/** Environment variables, by name. */
export type Variables = Readonly<Record<string, string>>;

/** The driver settings in force. */
export interface DriverSettings {
  /** Undefined if all drivers are wanted. */
  readonly drivers: readonly string[] | undefined;
  readonly paths: readonly string[];
  readonly parameters: Readonly<Record<string, Variables>>;
  /** By default, drivers are probed wherever a child process can start. */
  readonly probe: boolean | 'if-possible';
  /** In milliseconds. */
  readonly probeTimeout: number;
  /** In seconds. */
  readonly startupDelay: number;
}

/** In milliseconds: the most that Node's timers can count. */
export const maxTimeout = 2 ** 31 - 1;

function variable<Value>(
  name: string,
  valid: string,
  parse: (text: string) => Value | undefined,
): Value | undefined {
  const text = process.env[name]?.trim();
  const value = text ? parse(text) : undefined;
  if (!text || value !== undefined) return value;
  const error = new TypeError(`${name} must be ${valid}, but got '${text}'.`);
  throw Object.assign(error, { code: 'CL_INVALID_VALUE' });
}

const paths = (text: string): string[] =>
  text.split(delimiter).flatMap((path) => path.trim() || []);

/** A space belongs to a path, unless it follows a driver's file or another path starts after it. */
const gaps = /,|(?<=\.(?:so[.\d]*|dylib|dll|icd))\s|\s(?=\.{0,2}\/|[a-z]:\\)/gi;

const words = (text: string): string[] =>
  paths(text.replace(gaps, delimiter)).flatMap((word) =>
    /[\\/]/.test(word) ? word : word.split(/\s+/),
  );

const flag = (text: string): boolean | undefined =>
  /^(0|1|false|true)$/i.test(text) ? /1|true/i.test(text) : undefined;

const between = (least: number, most: number) => (text: string) =>
  Number(text) >= least && Number(text) <= most ? Number(text) : undefined;

export function readDriverSettings(options: Partial<DriverSettings>): DriverSettings {
  return {
    drivers: options.drivers ?? variable('CLHOST_DRIVERS', 'a list', words),
    paths: options.paths ?? variable('CLHOST_DRIVER_PATHS', 'a list', paths) ?? [],
    parameters: options.parameters ?? {},
    probe: options.probe ?? variable('CLHOST_PROBE_DRIVERS', '1 or 0', flag) ?? 'if-possible',
    probeTimeout:
      options.probeTimeout ??
      variable('CLHOST_PROBE_TIMEOUT', 'a number of milliseconds', between(1, maxTimeout)) ??
      15_000,
    startupDelay:
      options.startupDelay ??
      variable('CLHOST_STARTUP_DELAY', 'a number of seconds', between(0, maxTimeout / 1000)) ??
      0,
  };
}
