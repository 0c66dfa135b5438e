import { internal } from '../../dist/src/lifetime/internal.js';

/** Has any device take the paths of one whose memory is separate, so that a CPU tests them too. */
export function withCopyEngines(context) {
  context[internal].hasCopyEngines = true;
  return context;
}
