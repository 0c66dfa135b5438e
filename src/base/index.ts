/**
 * What every layer may use: checks of a caller's input, warnings, files, the trace, and the workarounds
 * for drivers. Nothing here knows of a context or calls a driver. The files are independent of each other's
 * state, and are imported one by one.
 */
export {};
