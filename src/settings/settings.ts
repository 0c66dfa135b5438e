/** Where options and environment variables become settings. Those of the drivers are in icd/settings.ts. */
import { delimiter, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import envPaths from 'env-paths';
import { OpenCLError } from '../../ffi/index.js';
import { describe, isCount } from '../base/input.js';
import { modeNames, type CompilerMode } from './modes.js';
import { warnOnce } from '../base/warning.js';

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
  /** Whether a device starts to load its first program as soon as that is built. On by default. */
  readonly eagerProgramming?: boolean;
  /** Whether queues record device times unless they say otherwise. */
  readonly profiling?: boolean;
  /** Opens a board even if another process has it open. */
  readonly allowMultiprocessing?: boolean;
  /** In `'split-kernel'`, whether `loadBinary` reads every image for its kernels. On by default. */
  readonly preloadSplitBinaries?: boolean;
  /** Milliseconds without progress until `'notify'` gets a report; 0 for never. On boards, 30,000. */
  readonly stallTimeout?: number;
}

/** Boards that are not there. The first of these that is given counts. */
export interface AbsentBoardOptions {
  /** A board to build for, by name or by its `board_spec.xml`. With `+` in front, real devices too. */
  readonly offlineDevice?: string;
  /** How many simulated boards to list. They are programmed in every mode, and never keep memory. */
  readonly simulatedDevices?: number;
  /** The folder that has their `board_spec.xml`. Alone, it means one such board. */
  readonly simulatorSpec?: string | URL;
  /** Lists one simulated board, with nothing forced. */
  readonly legacySimulator?: boolean;
}

interface BoardSettings {
  readonly allowMultiprocessing: boolean;
  readonly preloadSplitBinaries: boolean;
  readonly stallTimeout: number;
  readonly offlineDevice: string;
  readonly simulatedDevices: number;
  readonly simulatorSpec: string;
  readonly legacySimulator: boolean;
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

type Values = Settings & BoardSettings;

const countUpTo = (most: number) => (value: unknown) =>
  isCount(value) && value <= most ? value : undefined;
const parseCount = (value: string): unknown => (/^\d+$/.test(value) ? Number(value) : value);
const onIfSet = { valid: 'true or false', read: flag, parse: () => true };

const table: { readonly [Name in keyof Values]: Setting<Values[Name]> } = {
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
    parse: parseCount,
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
  allowMultiprocessing: { variables: ['CL_CONTEXT_ALLOW_MULTIPROCESSING_INTELFPGA'], ...onIfSet },
  preloadSplitBinaries: {
    variables: ['CL_PRELOAD_SPLIT_BINARIES_INTELFPGA'],
    valid: 'true or false',
    read: flag,
    parse: (value) => value !== '0',
  },
  stallTimeout: {
    variables: ['CLHOST_STALL_TIMEOUT'],
    valid: 'a number of milliseconds below 2^31',
    read: countUpTo(2 ** 31 - 1),
    parse: parseCount,
  },
  offlineDevice: {
    variables: ['CL_CONTEXT_OFFLINE_DEVICE_INTELFPGA', 'CL_CONTEXT_OFFLINE_DEVICE_ALTERA'],
    valid: 'the name of a board',
    read: text,
  },
  simulatedDevices: {
    variables: ['CL_CONTEXT_MPSIM_DEVICE_INTELFPGA'],
    valid: 'a number of boards, up to 128',
    read: countUpTo(128),
    parse: parseCount,
  },
  simulatorSpec: {
    variables: ['INTELFPGA_SIM_DEVICE_SPEC_DIR'],
    valid: 'the path of a folder',
    read: folder,
  },
  legacySimulator: {
    variables: ['CL_CONTEXT_MSIM_DEVICE_INTELFPGA', 'CL_CONTEXT_MSIM_DEVICE_ALTERA'],
    ...onIfSet,
  },
};

/** In their order of precedence. */
export const absentBoardNames = [
  'offlineDevice',
  'simulatedDevices',
  'simulatorSpec',
  'legacySimulator',
] as const;

/** The options of every context. The others choose devices. */
export const settingNames = (Object.keys(table) as (keyof Values)[]).filter(
  (name) => !absentBoardNames.some((absent) => absent === name),
);

type Given = Partial<Record<keyof Values, unknown>>;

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
export function chosen<Name extends keyof Values>(
  name: Name,
  options: Given,
): Values[Name] | undefined {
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
