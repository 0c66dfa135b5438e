/** Where options and environment variables become settings. Those of the drivers are in icd/settings.ts. */
import { delimiter, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import envPaths from 'env-paths';
import { describe, isCount, withCode } from '../base/input.js';
import { warnOnce } from '../base/warning.js';
import { compileModes, type CompileMode, type CompilerMode } from './modes.js';

/** `'quiet'` stops a stray access as `true` does, but fails nothing. */
export type Guard = boolean | 'quiet';

/** The settings in force. Paths are absolute. */
export interface Settings {
  /** By default `'online'`, or `'offline'` if there is no compiler. */
  readonly compilerMode: CompilerMode;
  /** Where built programs are kept, or `false` for nowhere. By default, the user's cache. */
  readonly libraryRoot: string | false;
  /** Libraries that are searched before `libraryRoot`, and never written to. */
  readonly shippedLibraries: readonly string[];
  /** The bytes that the user's cache may take. A library that was named has no limit. */
  readonly cacheLimit: number | undefined;
  /** Shell text that runs an external compiler in place of the driver's. */
  readonly compileCommand: string | undefined;
  /** In `'offline-create-library'`, what `build.cmd` runs after `compileCommand`'s first stage. */
  readonly finishCommand: string;
  /** Runs the driver's compiler in a child process: a crash is a `BuildError`, and `signal` stops it. */
  readonly isolateCompiler: boolean;
  /** A folder that gets the source of each program, in numbered files. */
  readonly captureSources: string | undefined;
  /** Whether a device starts to load its first program as soon as that is built. On by default. */
  readonly eagerProgramming: boolean;
  /** Whether queues record device times unless they say otherwise. */
  readonly profiling: boolean;
  /** Keeps each kernel inside its memory, and fails a launch that strays. On by default. */
  readonly guard: Guard;
  /** Runs kernels on a simulator that also finds races. Launches are much slower. */
  readonly check: boolean;
  /** Opens a board even if another process has it open. */
  readonly allowMultiprocessing: boolean;
  /** In `'split-kernel'`, whether `loadBinary` reads every image for its kernels. On by default. */
  readonly preloadSplitBinaries: boolean;
  /** Milliseconds without progress until `'notify'` gets a report: 30,000 by default, 0 for never. */
  readonly stallTimeout: number;
}

/** The options that take more forms than their settings have. */
interface WiderOptions {
  /** By name or by number. By default `'online'`, or `'offline'` if there is no compiler. */
  readonly compilerMode?: CompilerMode | number;
  /** Where built programs are kept, or `false` for nowhere. By default, the user's cache. */
  readonly libraryRoot?: string | URL | false;
  /** Libraries that are searched before `libraryRoot`, and never written to. */
  readonly shippedLibraries?: readonly (string | URL)[];
  /** A folder that gets the source of each program, in numbered files. */
  readonly captureSources?: string | URL;
}

export interface SettingOptions extends Partial<Omit<Settings, keyof WiderOptions>>, WiderOptions {}

/** Boards that are not there. Give one kind of them. */
export interface VirtualBoardOptions {
  /** A board to build for, by name or by its `board_spec.xml`. With `+` in front, real devices too. */
  readonly offlineDevice?: string;
  /** How many simulated boards to list. They are programmed in every mode, and never keep memory. */
  readonly simulatedDevices?: number;
  /** The folder that has their `board_spec.xml`. Alone, it means one such board. */
  readonly simulatorSpec?: string | URL;
  /** Lists one simulated board that behaves as `simulatedBoard()` does. */
  readonly legacySimulator?: boolean;
}

type Values = Settings & VirtualBoardOptions & { readonly simulatorSpec?: string };
export type GivenSettings = Partial<Record<keyof Values, unknown>>;

/** A kind of value. */
interface Kind<Value> {
  readonly valid: string;
  readonly isNumeric?: true;
  /** Undefined for a value that is not valid. */
  readonly read: (value: unknown) => Value | undefined;
  /** Turns a variable's text into what the option would be. Undefined leaves it unset. */
  readonly parse?: (text: string) => unknown;
}

const text = (valid: string): Kind<string> => ({
  valid,
  read: (value) =>
    (typeof value === 'string' && !value.includes('\0') && value.trim()) || undefined,
});

const count = (valid: string, most = Infinity): Kind<number> => ({
  valid,
  isNumeric: true,
  read: (value) => (isCount(value) && value <= most ? value : undefined),
  parse: (value) => (/^\d+$/.test(value) ? Number(value) : value),
});

const flag = (parse: Kind<boolean>['parse'], valid = 'true or false'): Kind<boolean> => ({
  valid,
  read: (value) => (typeof value === 'boolean' ? value : undefined),
  parse,
});

const command = text('a shell command');
const onIfSet = flag(() => true);
const onUnlessZero = flag((value) => value !== '0');
const integerFlag = flag((value) => (/^[-+]?\d+$/.test(value) ? Number(value) !== 0 : undefined));
const onOrOff = flag(
  (value) => (/^(0|1|false|true)$/i.test(value) ? /1|true/i.test(value) : value),
  'true or false (1 or 0)',
);

const guard: Kind<Guard> = {
  valid: "true or false (1 or 0), or 'quiet'",
  read: (value) => (value === 'quiet' ? value : onOrOff.read(value)),
  parse: onOrOff.parse,
};

const folder: Kind<string> = {
  valid: 'the path of a folder',
  read(value) {
    const path = value instanceof URL && value.protocol === 'file:' ? fileURLToPath(value) : value;
    return command.read(path) && resolve(path as string);
  },
};

const folderOrOff: Kind<string | false> = {
  valid: 'the path of a folder, or false',
  read: (value) => (value === false ? value : folder.read(value)),
  parse: (value) => value.toLowerCase() !== 'off' && value,
};

const folders: Kind<readonly string[]> = {
  valid: 'an array of folders',
  read(value) {
    const paths = Array.isArray(value) ? Array.from(value, folder.read) : [undefined];
    return paths.every((path) => path !== undefined) ? Object.freeze(paths) : undefined;
  },
  parse: (value) => value.split(delimiter).filter(Boolean),
};

const modeNames = Object.keys(compileModes) as CompilerMode[];
const mode: Kind<CompilerMode> = {
  valid: `one of ${modeNames.map((name, number) => `${name} (${number})`).join(', ')}`,
  read(value) {
    const wanted = typeof value === 'number' ? String(value) : command.read(value)?.toLowerCase();
    return modeNames.find((name, number) => wanted === name || wanted === String(number));
  },
};

/** Each setting's kind, then its variables, of which the first that is set counts. */
// prettier-ignore
const table: { readonly [Name in keyof Required<Values>]: readonly [Kind<Values[Name]>, ...string[]] } = {
  compilerMode:         [mode, 'CLHOST_COMPILER_MODE', 'CL_CONTEXT_COMPILER_MODE_INTELFPGA', 'CL_CONTEXT_COMPILER_MODE_ALTERA'],
  libraryRoot:          [folderOrOff, 'CLHOST_LIBRARY_ROOT', 'CL_CONTEXT_PROGRAM_EXE_LIBRARY_ROOT_INTELFPGA'],
  shippedLibraries:     [folders, 'CLHOST_SHIPPED_LIBRARIES'],
  cacheLimit:           [count('a number of bytes'), 'CLHOST_CACHE_LIMIT'],
  compileCommand:       [command, 'CLHOST_COMPILE_COMMAND', 'CL_CONTEXT_COMPILE_COMMAND_INTELFPGA'],
  finishCommand:        [command, 'CLHOST_FINISH_COMMAND'],
  isolateCompiler:      [onOrOff, 'CLHOST_ISOLATE_COMPILER'],
  captureSources:       [folder, 'CLHOST_CAPTURE_SOURCES'],
  eagerProgramming:     [integerFlag, 'AOCL_EAGERLY_LOAD_FIRST_BINARY'],
  profiling:            [onOrOff],
  guard:                [guard, 'CLHOST_GUARD'],
  check:                [onOrOff, 'CLHOST_CHECK'],
  allowMultiprocessing: [onIfSet, 'CL_CONTEXT_ALLOW_MULTIPROCESSING_INTELFPGA'],
  preloadSplitBinaries: [onUnlessZero, 'CL_PRELOAD_SPLIT_BINARIES_INTELFPGA'],
  stallTimeout:         [count('a number of milliseconds below 2^31', 2 ** 31 - 1), 'CLHOST_STALL_TIMEOUT'],
  offlineDevice:        [text('the name of a board'), 'CL_CONTEXT_OFFLINE_DEVICE_INTELFPGA', 'CL_CONTEXT_OFFLINE_DEVICE_ALTERA'],
  simulatedDevices:     [count('a number of boards, up to 128', 128), 'CL_CONTEXT_MPSIM_DEVICE_INTELFPGA'],
  simulatorSpec:        [folder, 'INTELFPGA_SIM_DEVICE_SPEC_DIR'],
  legacySimulator:      [onIfSet, 'CL_CONTEXT_MSIM_DEVICE_INTELFPGA', 'CL_CONTEXT_MSIM_DEVICE_ALTERA'],
};

/** In the order of precedence of their variables. */
// prettier-ignore
export const virtualBoardNames = ['offlineDevice', 'simulatedDevices', 'simulatorSpec', 'legacySimulator'] as const;

/** The options of every context. The others choose devices. */
export const settingNames = Object.keys(table).filter(
  (name): name is keyof Settings => !virtualBoardNames.some((other) => other === name),
);

/** An empty variable is unset. */
export function variable(name: string): string | undefined {
  return process.env[name]?.trim() || undefined;
}

export function invalidValue(
  what: string,
  valid: string,
  value: unknown,
  Kind: ErrorConstructor = TypeError,
): Error {
  return withCode(
    new Kind(`${what} must be ${valid}, but got ${describe(value)}.`),
    'CL_INVALID_VALUE',
  );
}

/** Intel's variables, which are for FPGA platforms and boards only. */
const isForFpgas = (name: string): boolean => /_(INTELFPGA|ALTERA)$/.test(name);

/** An option beats the variables. Undefined if none of them is set. */
export function chosen<Name extends keyof Values>(
  name: Name,
  options: GivenSettings,
  onFpga = true,
): Values[Name] | undefined {
  const [{ valid, read, parse = String, isNumeric }, ...all] = table[name];
  const variables = all.filter((one) => onFpga || !isForFpgas(one));
  const source = options[name] === undefined ? variables.find(variable) : undefined;
  const given = source ? parse(variable(source) as string) : options[name];
  if (given === undefined) return undefined;
  if (source?.endsWith('_ALTERA')) {
    const message = `${source} is deprecated. Use ${source.replace('ALTERA', 'INTELFPGA')}.`;
    warnOnce('CLHOST_ALTERA', source, message, 'DeprecationWarning');
  }
  const value = read(given);
  const Kind = isNumeric && typeof given === 'number' ? RangeError : TypeError;
  if (value === undefined) throw invalidValue(source ?? name, valid, given, Kind);
  return value;
}

/** The defaults that a kind of device has of its own. */
export type DeviceDefaults = (
  mode: CompileMode,
) => Pick<Settings, 'libraryRoot' | 'compileCommand'>;

export function readLibrarySettings(
  options: GivenSettings,
  defaultRoot?: Settings['libraryRoot'],
  onFpga = true,
): Pick<Settings, 'libraryRoot' | 'cacheLimit'> {
  const named = chosen('libraryRoot', options, onFpga) ?? defaultRoot;
  const cacheLimit = chosen('cacheLimit', options) ?? 1024 ** 3;
  if (options.libraryRoot !== undefined && options.cacheLimit !== undefined)
    throw invalidValue('cacheLimit', 'left out when libraryRoot is given', options.cacheLimit);
  if (named !== undefined) return { libraryRoot: named, cacheLimit: undefined };
  return { libraryRoot: envPaths('clhost', { suffix: '' }).cache, cacheLimit };
}

/** What a context's settings depend on. */
interface DeviceKind {
  readonly hasCompiler: boolean;
  /** Whether its devices are boards, or of one of Intel's FPGA platforms. */
  readonly onFpga?: boolean;
  readonly defaults?: DeviceDefaults;
}

export function readSettings(
  options: GivenSettings,
  { hasCompiler, onFpga = false, defaults }: DeviceKind,
): Settings {
  const compilerMode =
    chosen('compilerMode', options, onFpga) ?? (hasCompiler ? 'online' : 'offline');
  const own = defaults?.(compileModes[compilerMode]);
  return Object.freeze({
    compilerMode,
    ...readLibrarySettings(options, own?.libraryRoot, onFpga),
    shippedLibraries: chosen('shippedLibraries', options) ?? Object.freeze([]),
    compileCommand: chosen('compileCommand', options, onFpga) ?? own?.compileCommand,
    finishCommand: chosen('finishCommand', options) ?? 'aoc -tidy',
    isolateCompiler: chosen('isolateCompiler', options) ?? false,
    captureSources: chosen('captureSources', options),
    eagerProgramming: chosen('eagerProgramming', options) ?? true,
    profiling: chosen('profiling', options) ?? false,
    guard: chosen('guard', options) ?? true,
    check: chosen('check', options) ?? false,
    allowMultiprocessing: chosen('allowMultiprocessing', options) ?? false,
    preloadSplitBinaries: chosen('preloadSplitBinaries', options) ?? true,
    stallTimeout: chosen('stallTimeout', options) ?? 30_000,
  });
}
