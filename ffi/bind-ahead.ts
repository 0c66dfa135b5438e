import { isMainThread } from 'node:worker_threads';
import { signatures } from './generated/functions.js';
import { heap } from './memory.js';
import { callInOrder, maxThreads } from './off-thread.js';
import { freeCall } from './sequence.js';
import { coreVersionOf, unchecked, type FunctionName, type FunctionTable } from './table.js';
import { cleanUpHooks, goBetween } from './teardown.js';

/**
 * koffi aborts the process if a thread is stopped while it binds a function, and a worker can be
 * terminated at any moment. So a worker and its threads bind all of OpenCL's core as a driver starts.
 */
export async function bindAhead(cl: FunctionTable): Promise<void> {
  if (isMainThread) return;
  const names = (Object.keys(signatures) as FunctionName[]).filter(
    (name) => coreVersionOf(name) && cl.addressOf(name),
  );
  for (const name of names) Reflect.get(cl, name);
  unchecked(cl, 'clEnqueueNDRangeKernel');
  heap();
  cleanUpHooks();
  goBetween();
  const functions = [
    freeCall(),
    ...names.map((name) => ({
      address: cl.addressOf(name) as bigint,
      signature: signatures[name],
    })),
  ];
  await Promise.all(Array.from({ length: maxThreads }, () => callInOrder(functions)));
}
