/**
 * Buffers, and the moving of bytes between them and the host.
 *
 * - A write sends what its array held at the call, unless the caller asks to `borrow`.
 * - Native code touches a user's array only while this thread is held, so detaching one can fail a
 *   command but never corrupt memory.
 * - Only a large write that does not borrow holds the event loop for over a millisecond or so.
 * - What is kept for reuse, on the host or on a device, is bounded and given back when idle.
 *
 * `buffer.ts` checks a call, `transfer.ts` chooses its route, and `host-transfer.ts` makes the work.
 */
export { allocate, startUpload, uploaded } from './allocation.js';
export { DeviceBuffer, element } from './buffer.js';
export { local, LocalMemory } from './local.js';
export { Memory, type MemoryAccess } from './memory.js';
export type { MemoryOwner } from './owner.js';
export { allocatePinned, PinnedBuffer } from './pinned-buffer.js';
