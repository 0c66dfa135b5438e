/**
 * Settings: every option of a context, and every environment variable of the runtime, is read and
 * checked here. An option beats a variable, and a value that is not valid is refused by name.
 */
export * from './modes.js';
export * from './settings.js';
export * from './trace.js';
