/** What the runtime knows of the checked mode, whose code loads only when a context asks for it. */
import type * as check from './check/index.js';

export const loadChecker = (): Promise<typeof check> => import('./check/index.js');

/** A context's slot for its checker. */
export const checking = (): { checker?: check.Checker } => ({});
