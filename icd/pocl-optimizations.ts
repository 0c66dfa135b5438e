/** Turns off the optimizations by which PoCL 7.1 gives wrong results. PoCL 3.1 does without them anyway. */
import { setVariable } from '../ffi/internal.js';

/** Each is set to 0. */
export const unsoundOptimizations = [
  // It puts barriers into loops that it wrongly takes for the whole group's, even in a kernel that has none.
  'POCL_FORCE_PARALLEL_OUTER_LOOP',
  // It loads a value again behind a barrier, when other work-items have changed it.
  'POCL_PREGION_VALUE_REMAT',
];

/** Call it before the driver compiles anything. What the user has set stays. */
export function avoidUnsoundOptimizations(platformName: string): void {
  if (platformName !== 'Portable Computing Language') return;
  for (const variable of unsoundOptimizations)
    if (!process.env[variable]) setVariable(variable, '0');
}
