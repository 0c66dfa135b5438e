/**
 * Finding devices, and the `Context` that puts the layers below together. A context owns all that is
 * made from it: `close` waits for its work and then frees everything, and so does the garbage collector
 * for a context that was forgotten. The end of the process leaves no driver at work and no failure untold.
 */
export { getLiveObjects, type LiveObjects } from './census.js';
export type { Context, ContextEvents } from './context.js';
export { createContext, type ContextOptions } from './create.js';
export type { DeferOptions } from './defer.js';
export {
  attachBoard,
  boardFunction,
  boardTemperature,
  getDevice,
  getDevices,
  getPlatforms,
  getSkippedDrivers,
  simulatedBoard,
} from './devices.js';
export { configureDrivers, shutDownDrivers, type DriverOptions } from './drivers.js';
export type { StreamOptions } from './stream.js';
