import type { Device } from '../device/index.js';
import type { Owner } from '../lifetime/index.js';
import { Failure } from './failure.js';
import { History } from './history.js';
import { latestSerial } from './serial.js';

/**
 * A device had an uncorrectable memory error. It does not say where, and a context's buffers belong to
 * all its devices, so all are spoiled. `heard`: the application has a listener for that exception.
 */
export function spoilMemory(owner: Owner, device: Device, detail: string, heard = false): void {
  const message = `${device.name} had an uncorrectable memory error${detail && `: ${detail}`}.`;
  const failure = new Failure(Object.assign(new Error(message), { code: 'CLHOST_MEMORY_ERROR' }));
  for (const resource of owner.resources) {
    if ('history' in resource && resource.history instanceof History) {
      resource.history.spoilAll(failure);
    }
  }
  if (!heard) failure.mustReport(latestSerial(), { owner });
}
