/**
 * Boards that Intel's runtime drives. clhost decides when the image changes, as on any board, and the
 * runtime programs it and restores the buffers. residency.ts tells how it is made to do that.
 */
import {
  nativeVariable,
  withoutVariable,
  type cl_context,
  type FunctionTable,
} from '../../../ffi/internal.js';
import { modeOf, type Settings } from '../../settings/index.js';

export { intelProgrammer } from './programmer.js';
export * from './queries.js';

const CONTEXT_COMPILER_MODE_INTELFPGA = 0x40f0;
const [offlineMode, preloadedMode] = [0, 3];
const eagerVariable = 'AOCL_EAGERLY_LOAD_FIRST_BINARY';

export type ContextArguments = Parameters<FunctionTable['clCreateContext']>;

/**
 * clhost compiles and keeps the library, so the runtime only needs to know whether to program the
 * board. It would otherwise read the mode's variable, and do those things again.
 */
export function intelProperties(settings: Settings): number[] {
  const keepsImage = modeOf(settings).source === 'ignored';
  return [CONTEXT_COMPILER_MODE_INTELFPGA, keepsImage ? preloadedMode : offlineMode];
}

/**
 * The runtime's eager programming is how clhost programs a board, so it must be on, whatever the
 * variable says. clhost heeds that variable itself.
 */
export async function createIntelContext(
  cl: FunctionTable,
  args: ContextArguments,
): Promise<cl_context> {
  const first = await cl.offThread.clCreateContext(...args);

  if (nativeVariable(eagerVariable) === undefined) return first;
  // The boards are open now, so a second context is quick, and no other code sees the variable gone.
  try {
    return withoutVariable(eagerVariable, () => cl.clCreateContext(...args));
  } finally {
    cl.clReleaseContext(first);
  }
}
