/** What the layers above use of `ffi/`: its public part, and helpers that the package keeps to itself. */
export * from './index.js';
export { bindAhead } from './bind-ahead.js';
export * as clock from './clock.js';
export { yieldCore } from './core-yield.js';
export { dispatchSlots, icd2Tag } from './dispatch.js';
export { electronMain, portToMain, type ElectronPort } from './electron.js';
export { keepingVariable, nativeVariable, setVariable, withoutVariable } from './environment.js';
export { tryLockFile, withLockedFile } from './file-lock.js';
export { findInstalled } from './installed.js';
export { bind, prepareToOpenLibraries } from './library.js';
export {
  addressOf,
  allocateMemory,
  copyMemory,
  freeMemory,
  hostMemory,
  readPointer,
} from './memory.js';
export { copyInParallel } from './thread-copy.js';
export { createNotifyCallback, prepareNotifyCallback } from './notify.js';
export { maxThreads } from './off-thread.js';
export { alone, oneAtATime } from './one-at-a-time.js';
export { withProcessLock } from './process-lock.js';
export * from './mapped-memory.js';
export * from './query.js';
export { realProcess } from './realm.js';
export { freeCall, freeOffThread, runSequence } from './sequence.js';
export { coreVersionOf, failure, unchecked } from './table.js';
export {
  atWorkerEnd,
  freeAtWorkerEnd,
  killAtWorkerEnd,
  skipDestructorsAtExit,
  waitAtWorkerEnd,
} from './teardown.js';
export { presentDriverKeys } from './windows-devices.js';
export { readRegistryKey, type RegistryKey } from './windows-registry.js';
export { withThreadStacks } from './thread-stack.js';
export { socketPair } from './socket-pair.js';
export { makeOutputBlocking } from './standard-output.js';
export {
  enrolWorker,
  exitWithoutWorkers,
  isAnyWorkerBusy,
  noteBusyQueues,
} from './busy-workers.js';
