/** It is global, since a service's module may have a copy of clhost bundled into it. */
const key = Symbol.for('clhost.service');
const globals = globalThis as { [key]?: ServiceState };

interface ServiceState {
  /** The module that this process serves. */
  readonly module: string;
  /** The call whose function is starting. */
  starting?: AbortController | undefined;
}

export const serviceState = (): ServiceState | undefined => globals[key];

export function becomeService(module: string): void {
  globals[key] = { module };
}

/** Runs the start of a call's function, in which `callSignal` gives the signal of `controller`. */
export function startCall<Result>(controller: AbortController, start: () => Result): Result {
  const state = globals[key] as ServiceState;
  state.starting = controller;
  try {
    return start();
  } finally {
    state.starting = undefined;
  }
}

/**
 * In a service's function, before its first `await`: a signal that aborts when the caller gives up. A
 * function that then ends soon spares its process. Outside a service, the signal never aborts.
 */
export function callSignal(): AbortSignal {
  const state = globals[key];
  if (!state) return new AbortController().signal;
  if (state.starting) return state.starting.signal;
  throw new Error('callSignal: call it in an exported function, before the first `await`.');
}
