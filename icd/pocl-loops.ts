/**
 * To vectorize across work-items, PoCL 7.1 puts barriers into loops that it takes for the whole group's, even in
 * a kernel that has none. It is often mistaken, and results are then wrong. PoCL 3.1 has this turned off.
 */
import { setVariable } from '../ffi/internal.js';

const variable = 'POCL_FORCE_PARALLEL_OUTER_LOOP';

/** Call it before the driver compiles anything. What the user has set stays. */
export function keepLoopsWhole(platformName: string): void {
  if (platformName === 'Portable Computing Language' && !process.env[variable])
    setVariable(variable, '0');
}
