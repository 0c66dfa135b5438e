/** Drivers take their parameters from the environment, of which a process has only one. */
import { setVariable } from '../ffi/internal.js';
import type { Variables } from './settings.js';

/** What each variable was before a parameter replaced it. */
const replaced = new Map<string, string | undefined>();

/** Makes these the only parameters in the environment. */
export function useParameters(parameters: Variables): void {
  for (const [name, original] of replaced) {
    if (Object.hasOwn(parameters, name)) continue;
    setVariable(name, original);
    replaced.delete(name);
  }
  for (const [name, value] of Object.entries(parameters)) {
    if (!replaced.has(name)) replaced.set(name, process.env[name]);
    setVariable(name, value);
  }
}

export function environmentWithoutParameters(): NodeJS.ProcessEnv {
  return { ...process.env, ...Object.fromEntries(replaced) };
}
