/** Several native calls in one trip to another thread. */
import { signatures, type Functions } from './generated/functions.js';
import { systemLibrary } from './library.js';
import { callInOrder, type Call } from './off-thread.js';
import { failure, type FunctionName, type FunctionTable } from './table.js';

let copying: Call | undefined;

export function memcpy(): Call {
  return (copying ??= {
    address: systemLibrary('ucrtbase.dll').symbol('memcpy') as bigint,
    signature: ['void', ['void *', 'void *', 'size_t'], 'none'],
  });
}

export function copyCall(target: Uint8Array, source: Uint8Array): Call {
  return { ...memcpy(), args: [target, source, source.length] };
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
