/** The one place where options and environment variables become settings. */
import { delimiter, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import envPaths from 'env-paths';
import { OpenCLError } from '../ffi/index.js';
import { describe, isCount } from './input.js';
import { modeNames, type CompilerMode } from './program/modes.js';
import { warnOnce } from './warning.js';

export interface SettingOptions {
  /** By name or by number. By default `'online'`, or `'offline'` if there is no compiler. */
  readonly compilerMode?: CompilerMode | number;
  /** Where built programs are kept, or `false` for nowhere. By default, the user's cache. */
  readonly libraryRoot?: string | URL | false;
  /** Libraries that are searched before `libraryRoot`, and never written to. */
  readonly shippedLibraries?: readonly (string | URL)[];
  /** The bytes that the user's cache may take. A library that was named has no limit. */
  readonly cacheLimit?: number;
  /** Shell text that runs an external compiler in place of the driver's. */
  readonly compileCommand?: string;
  /** In `'offline-create-library'`, what `build.cmd` runs after `compileCommand`'s first stage. */
  readonly finishCommand?: string;
  /** Runs the driver's compiler in a child process: a crash is a `BuildError`, and `signal` stops it. */
  readonly isolateCompiler?: boolean;
  /** A folder that gets the source of each program, in numbered files. */
  readonly captureSources?: string | URL;
  /** Whether a board is told of a program as soon as it is built. On by default. */
  readonly eagerProgramming?: boolean;
  /** Whether queues record device times unless they say otherwise. */
  readonly profiling?: boolean;
}

/** The settings in force. Paths are absolute. */
export interface Settings {
  readonly compilerMode: CompilerMode;
  readonly libraryRoot: string | false;
  readonly shippedLibraries: readonly string[];
  /** Defined only if `libraryRoot` is the user's cache by default. */
  readonly cacheLimit: number | undefined;
  readonly compileCommand: string | undefined;
  readonly finishCommand: string;
  readonly isolateCompiler: boolean;
  readonly captureSources: string | undefined;
  readonly eagerProgramming: boolean;
  readonly profiling: boolean;
}

interface Setting<Value> {
  /** The first that is set counts. */
  readonly variables: readonly string[];
  readonly valid: string;
  /** Undefined for a value that is not valid. */
  readonly read: (value: unknown) => Value | undefined;
  /** Turns a variable's text into what the option would be. Undefined leaves it unset. */
  readonly parse?: (text: string) => unknown;
}

const text = (value: unknown): string | undefined =>
  typeof value === 'string' && !value.includes('\0') ? value.trim() || undefined : undefined;
const flag = (value: unknown): boolean | undefined =>
  typeof value === 'boolean' ? value : undefined;

function folder(value: unknown): string | undefined {
  if (value instanceof URL)
    return value.protocol === 'file:' ? resolve(fileURLToPath(value)) : undefined;
  return text(value) && resolve(value as string);
}

function folders(value: unknown): readonly string[] | undefined {
  const paths = Array.isArray(value) ? Array.from(value, folder) : [undefined];
  return paths.every((path) => path !== undefined) ? Object.freeze(paths) : undefined;
}

function mode(value: unknown): CompilerMode | undefined {
  const wanted = typeof value === 'number' ? String(value) : text(value)?.toLowerCase();
  return modeNames.find((name, number) => wanted === name || wanted === String(number));
}

const table: { readonly [Name in keyof Settings]: Setting<Settings[Name]> } = {
  compilerMode: {
    variables: [
      'CLHOST_COMPILER_MODE',
      'CL_CONTEXT_COMPILER_MODE_INTELFPGA',
      'CL_CONTEXT_COMPILER_MODE_ALTERA',
    ],
    valid: `one of ${modeNames.map((name, number) => `${name} (${number})`).join(', ')}`,
    read: mode,
  },
  libraryRoot: {
    variables: ['CLHOST_LIBRARY_ROOT', 'CL_CONTEXT_PROGRAM_EXE_LIBRARY_ROOT_INTELFPGA'],
    valid: 'the path of a folder, or false',
    read: (value) => (value === false ? value : folder(value)),
    parse: (value) => value.toLowerCase() !== 'off' && value,
  },
  shippedLibraries: {
    variables: ['CLHOST_SHIPPED_LIBRARIES'],
    valid: 'an array of folders',
    read: folders,
    parse: (value) => value.split(delimiter).filter(Boolean),
  },
  cacheLimit: {
    variables: ['CLHOST_CACHE_LIMIT'],
    valid: 'a number of bytes',
    read: (value) => (isCount(value) ? value : undefined),
    parse: (value) => (/^\d+$/.test(value) ? Number(value) : value),
  },
  compileCommand: {
    variables: ['CLHOST_COMPILE_COMMAND', 'CL_CONTEXT_COMPILE_COMMAND_INTELFPGA'],
    valid: 'a shell command',
    read: text,
  },
  finishCommand: { variables: ['CLHOST_FINISH_COMMAND'], valid: 'a shell command', read: text },
  isolateCompiler: {
    variables: ['CLHOST_ISOLATE_COMPILER'],
    valid: 'true or false (1 or 0)',
    read: flag,
    parse: (value) => (/^(0|1|false|true)$/i.test(value) ? /1|true/i.test(value) : value),
  },
  captureSources: {
    variables: ['CLHOST_CAPTURE_SOURCES'],
    valid: 'the path of a folder',
    read: folder,
  },
  eagerProgramming: {
    variables: ['AOCL_EAGERLY_LOAD_FIRST_BINARY'],
    valid: 'true or false',
    read: flag,
    parse: (value) => (/^[-+]?\d+$/.test(value) ? Number(value) !== 0 : undefined),
  },
  profiling: { variables: [], valid: 'true or false', read: flag },
};

export const settingNames = Object.keys(table) as (keyof Settings)[];

type Given = Partial<Record<keyof Settings, unknown>>;

/** An empty variable is unset. */
export function variable(name: string): string | undefined {
  return process.env[name]?.trim() || undefined;
}

export function invalidValue(what: string, valid: string, value: unknown): OpenCLError {
  return new OpenCLError(
    'CL_INVALID_VALUE',
    `${what} must be ${valid}, but got ${describe(value)}`,
  );
}

function warnIfDeprecated(name: string): void {
  const successor = name.replace(/_ALTERA$/, '_INTELFPGA');
  if (successor === name) return;
  warnOnce('CLHOST_ALTERA', name, `${name} is deprecated. Use ${successor}.`, 'DeprecationWarning');
}

/** An option beats the variables. Undefined if none of them is set. */
function chosen<Name extends keyof Settings>(
  name: Name,
  options: Given,
): Settings[Name] | undefined {
  const { variables, valid, read, parse = String } = table[name];
  const source = options[name] === undefined ? variables.find(variable) : undefined;
  const given = source ? parse(variable(source) as string) : options[name];
  if (given === undefined) return undefined;
  if (source) warnIfDeprecated(source);
  const value = read(given);
  if (value === undefined) throw invalidValue(source ?? name, valid, given);
  return value;
}

export function preferredDevice(): string | undefined {
  return variable('CLHOST_DEVICE');
}

/** Lets a library serve, or be tested against, another version of a driver. */
export function driverVersionOverride(): string | undefined {
  return variable('CLHOST_DRIVER_VERSION_OVERRIDE');
}

export function readLibrarySettings(
  options: Given,
  intelBoard: boolean,
): Pick<Settings, 'libraryRoot' | 'cacheLimit'> {
  const named =
    chosen('libraryRoot', options) ?? (intelBoard ? resolve('aocl_program_library') : undefined);
  const cacheLimit = chosen('cacheLimit', options) ?? 1024 ** 3;
  if (named !== undefined) return { libraryRoot: named, cacheLimit: undefined };
  return { libraryRoot: envPaths('clhost', { suffix: '' }).cache, cacheLimit };
}

export function readSettings(
  options: Given,
  devices: { readonly hasCompiler: boolean; readonly intelBoard: boolean },
): Settings {
  const compilerMode =
    chosen('compilerMode', options) ?? (devices.hasCompiler ? 'online' : 'offline');
  const aoc = compilerMode === 'offline-create-library' ? 'aoc -rtl -tidy' : 'aoc -tidy';
  return Object.freeze({
    compilerMode,
    ...readLibrarySettings(options, devices.intelBoard),
    shippedLibraries: chosen('shippedLibraries', options) ?? Object.freeze([]),
    compileCommand: chosen('compileCommand', options) ?? (devices.intelBoard ? aoc : undefined),
    finishCommand: chosen('finishCommand', options) ?? 'aoc -tidy',
    isolateCompiler: chosen('isolateCompiler', options) ?? false,
    captureSources: chosen('captureSources', options),
    eagerProgramming: chosen('eagerProgramming', options) ?? true,
    profiling: chosen('profiling', options) ?? false,
  });
}
