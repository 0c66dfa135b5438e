/** Native calls that run when JavaScript no longer can. */
import { isMainThread } from 'node:worker_threads';
import koffi from 'koffi';
import { systemLibrary } from './system-library.js';

type HookFunction = (env: unknown, hook: bigint, argument: bigint) => number;

type Hooks = Readonly<Record<'add' | 'remove', HookFunction>>;

let hooks: Hooks | undefined;

export function cleanUpHooks(): Hooks {
  return (hooks ??= {
    add: systemLibrary(null).func('int napi_add_env_cleanup_hook(void *, void *, void *)'),
    remove: systemLibrary(null).func('int napi_remove_env_cleanup_hook(void *, void *, void *)'),
  });
}

/**
 * Has Node call the one-argument C function at `address` when this worker ends, even by
 * `terminate()`. Later hooks run first. Returns the way to cancel; nothing on the main thread,
 * whose objects end with the process.
 */
export function atWorkerEnd(address: bigint | null, argument: bigint): (() => void) | undefined {
  if (isMainThread || !address) return undefined;
  const { add, remove } = cleanUpHooks();
  add(koffi.node.env, address, argument);
  return () => remove(koffi.node.env, address, argument);
}

/**
 * Makes the coming `exit` skip the destructors of native libraries, which would pull memory from
 * under a driver's threads. Windows stops those threads first by itself.
 */
export function skipDestructorsAtExit(code: number): void {
  if (process.platform === 'win32') return;
  const libc = systemLibrary(null);
  libc.func('int __cxa_atexit(void *, intptr_t, void *)')(libc.symbol('_exit'), code, null);
}
