import { AsyncLocalStorage } from 'node:async_hooks';
import type { Work } from './work.js';

/** It is global, since a service's module may have a copy of clhost bundled into it. */
const key = Symbol.for('clhost.service');
const globals = globalThis as { [key]?: ServiceState };

interface ServiceState {
  /** The module that this process serves. */
  readonly module: string;
  /** That of the call whose code is running. */
  readonly work: AsyncLocalStorage<Work>;
}

export const serviceState = (): ServiceState | undefined => globals[key];

export function becomeService(module: string): void {
  globals[key] = { module, work: new AsyncLocalStorage() };
}

/**
 * In a service's function: a signal that aborts when the caller gives up. A function that then ends
 * soon spares its process. Outside a call of a service, the signal never aborts.
 */
export function callSignal(): AbortSignal {
  return (serviceState()?.work.getStore()?.controller ?? new AbortController()).signal;
}
