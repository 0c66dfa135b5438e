/**
 * Devices: what they are, how their kinds differ (`Traits`), and which one a query names. A `Device`
 * is frozen plain data, and the same object every time that it is listed.
 */
export * from './device.js';
export * from './selection.js';
export * from './traits.js';
export { assertCacheRoom } from './cache-room.js';
