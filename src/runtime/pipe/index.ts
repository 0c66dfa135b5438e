/**
 * Pipes and channels. This folder promises:
 *
 * - The host's packets arrive once each and in the order of the calls, and no driver call waits for one.
 * - Launches that a pipe or a channel joins run at the same time, whatever buffers they share.
 * - A kernel that waits for ever does not keep its context from closing, or the process from ending.
 */
export {
  createNamedPipe,
  createPipe,
  namedPipesExtension,
  type NamedPipeOptions,
  type PipeOptions,
} from './create.js';
export { boardEnds, type BoardEnd } from './board-end.js';
export { PipedLaunch, runningLaunch, type Link } from './launch.js';
export { Pipe, type AnyPipe, type PipeArgument, type PipeTransferOptions } from './pipe.js';
export { PipeState, type HostSide } from './state.js';
