/**
 * The doctor says why an application gets no device, or a broken one, and how to fix that. It promises
 * to outlive any driver: drivers are loaded only in child processes, never in the one that asks.
 */
import type { Diagnosis } from './diagnosis.js';

export type { DriverStatus } from '../../../icd/internal.js';
export type { DeviceDiagnosis, Diagnosis, DriverDiagnosis, Problem } from './diagnosis.js';

/**
 * Tries every driver, and a small kernel on every device, all in child processes, and gives a fix for
 * each problem. `clhost doctor` prints this.
 */
export async function diagnose(): Promise<Diagnosis> {
  return (await import('./doctor.js')).examine();
}
