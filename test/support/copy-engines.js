import { internal } from '../../dist/src/base/internal.js';

/** Has any device take the paths of one whose memory is separate, so that a CPU tests them too. */
export function withCopyEngines(context) {
  const state = context[internal];
  if (!state.hasCopyEngines) state.run('test', () => state.staging.prepareSlots());
  state.hasCopyEngines = true;
  return context;
}
