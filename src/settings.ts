/** The one place where options and environment variables become settings. */
import { OpenCLError } from '../ffi/index.js';
import { describe } from './input.js';
import { compileModes, type CompilerMode } from './program/modes.js';

export interface Settings {
  readonly compilerMode: CompilerMode;
  /** Whether queues record device times unless they say otherwise. */
  readonly profiling: boolean;
}

export type SettingOptions = Partial<Settings>;

export const settingNames = ['compilerMode', 'profiling'] as const;

/** An empty variable is unset. */
function variable(name: string): string | undefined {
  return process.env[name]?.trim() || undefined;
}

export function invalidValue(what: string, valid: string, value: unknown): OpenCLError {
  return new OpenCLError(
    'CL_INVALID_VALUE',
    `${what} must be ${valid}, but got ${describe(value)}`,
  );
}

export function preferredDevice(): string | undefined {
  return variable('CLHOST_DEVICE');
}

export function readSettings(
  options: Partial<Record<(typeof settingNames)[number], unknown>>,
  hasCompiler: boolean,
): Settings {
  const { compilerMode = hasCompiler ? 'online' : 'offline', profiling = false } = options;
  if (!Object.hasOwn(compileModes, compilerMode as string)) {
    throw invalidValue('compilerMode', Object.keys(compileModes).join(' or '), compilerMode);
  }
  if (typeof profiling !== 'boolean') throw invalidValue('profiling', 'true or false', profiling);
  return Object.freeze({ compilerMode: compilerMode as CompilerMode, profiling });
}
