/** Several native calls in one trip to another thread. */
import { signatures, type Functions } from './generated/functions.js';
import { systemLibrary } from './system-library.js';
import { callInOrder, type Call } from './off-thread.js';
import { failure, type FunctionName, type FunctionTable } from './table.js';

let free: bigint | undefined;

export function freeCall(): Call {
  free ??= systemLibrary('ucrtbase.dll').symbol('free') as bigint;
  return { address: free, signature: ['void', ['void *'], 'none'] };
}

/** For large memory, which takes milliseconds to give back to the system. */
export function freeOffThread(address: bigint): Promise<unknown> {
  return callInOrder([{ ...freeCall(), args: [address] }]);
}

/**
 * Makes the calls that `plan` lists, until one fails. Its argument describes a call of `name`, which
 * must be a function that the driver has and that returns a status.
 */
export async function runSequence<Name extends FunctionName>(
  cl: FunctionTable,
  name: Name,
  plan: (call: (...args: Parameters<Functions[Name]>) => Call) => readonly Call[],
): Promise<void> {
  const [address, signature] = [cl.addressOf(name) as bigint, signatures[name]];
  const status = await callInOrder(plan((...args) => ({ address, signature, args })));
  if (status) throw failure(name, status as number);
}
