import { mismatch } from '../../base/input.js';

/** All that can be checked of an address without following it. */
export function checkHandle(handle: unknown, caller: string): bigint {
  if (typeof handle === 'bigint' && handle > 0n && handle < 2n ** 64n) return handle;
  const advice = Buffer.isBuffer(handle) ? " `toHandle` of 'clhost/ref-napi' converts one." : '';
  throw mismatch(caller, 'a handle: a bigint that is not zero', handle, advice);
}
