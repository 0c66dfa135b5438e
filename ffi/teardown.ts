/** Native calls that run when JavaScript no longer can. */
import { isMainThread } from 'node:worker_threads';
import { koffi } from './koffi.js';
import { copyMemory, hostMemory } from './memory.js';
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

/** Node aborts the process if it is given the same call twice, as for an object that was retained again. */
const added = new Set<bigint>();
const keyOf = (address: bigint, argument: bigint): bigint => (address << 64n) | argument;

/**
 * Has Node call the one-argument C function at `address` when this worker ends, even by
 * `terminate()`. Later hooks run first. Returns the way to cancel; nothing on the main thread,
 * whose objects end with the process.
 */
export function atWorkerEnd(address: bigint | null, argument: bigint): (() => void) | undefined {
  if (isMainThread || !address) return undefined;
  const key = keyOf(address, argument);
  if (added.has(key)) return withTwoArguments(address, argument, argument) ?? (() => undefined);
  const { add, remove } = cleanUpHooks();
  add(koffi.node.env, address, argument);
  added.add(key);
  let isAdded = true;
  return () => {
    if (!isAdded) return;
    isAdded = false;
    added.delete(key);
    remove(koffi.node.env, address, argument);
  };
}

/** The calls that wait for a device, as the function for each argument. */
const waits = new Map<bigint, bigint>();

/** The same for a call that waits for a device. It runs ahead of all of `freeAtWorkerEnd`'s. */
export function waitAtWorkerEnd(address: bigint | null, queue: bigint): (() => void) | undefined {
  const cancel = atWorkerEnd(address, queue);
  if (!cancel || waits.has(queue)) return cancel;
  waits.set(queue, address as bigint);
  return () => {
    waits.delete(queue);
    cancel();
  };
}

let found: bigint | null | undefined;

/**
 * A hook takes one argument, so a call with two needs a go-between. zlib, which Node has, gives one:
 * `inflateBackEnd(stream)` does nothing but call `stream->zfree(stream->opaque, stream->state)`.
 * Forks such as zlib-ng also read the state, so only zlib itself and Chromium's copy will do.
 */
export function goBetween(): bigint | null {
  if (found !== undefined) return found;
  try {
    const node = systemLibrary(null);
    const version = node.func('str zlibVersion()')() as string;
    const isZlib = /^1\.[23][\d.]*(-motley)?$/.test(version);
    return (found = isZlib ? (node.symbol('inflateBackEnd') as bigint) : null);
  } catch {
    return (found = null);
  }
}

/** The same as `atWorkerEnd` for a function of two arguments. It also gives nothing where the process lacks zlib. */
export function withTwoArguments(
  address: bigint | null,
  first: bigint,
  second: bigint,
): (() => void) | undefined {
  if (isMainThread || !address || !goBetween()) return undefined;
  // A `z_stream`. The fields before `state` take less room on Windows, whose `long` has 32 bits.
  const fields = new BigUint64Array(14);
  fields.set([second, 0n, address, first], process.platform === 'win32' ? 5 : 7);
  const stream = hostMemory(fields.byteLength);
  copyMemory(stream.address, fields, fields.byteLength);
  let cancel = atWorkerEnd(goBetween(), stream.address);
  return () => {
    cancel?.();
    cancel = undefined;
    stream.free();
  };
}

/** The same for `free(owner, memory)`, which runs once the devices have ended their work. */
export function freeAtWorkerEnd(
  free: bigint | null,
  owner: bigint,
  memory: bigint,
): (() => void) | undefined {
  const cancel = withTwoArguments(free, owner, memory);
  if (!cancel) return undefined;
  const { add, remove } = cleanUpHooks();
  // Each wait is added anew, to run first. A twin stands in meanwhile, as the worker may end at any moment.
  for (const [queue, wait] of waits) {
    const cancelTwin = withTwoArguments(wait, queue, queue);
    remove(koffi.node.env, wait, queue);
    add(koffi.node.env, wait, queue);
    cancelTwin?.();
  }
  return cancel;
}

/** The same for killing a child process. Cancel it when the child ends, as its id may be used again. */
export function killAtWorkerEnd(pid: number): (() => void) | undefined {
  if (isMainThread || process.platform === 'win32') return undefined;
  const SIGKILL = 9n;
  return withTwoArguments(systemLibrary(null).symbol('kill') as bigint, BigInt(pid), SIGKILL);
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
