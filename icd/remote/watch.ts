/** How the process that holds PoCL's client ends itself. */
import { CL, queryInteger, type cl_device_id, type FunctionTable } from '../../ffi/internal.js';

export interface Watched {
  /** The address of `clGetDeviceInfo`. */
  readonly query: bigint | null;
  readonly devices: readonly cl_device_id[];
}

export function endProcess(): void {
  process.kill(process.pid, 'SIGKILL');
}

/** PoCL marks a device unavailable before it gives up on any command. */
export function endIfLost(cl: FunctionTable, device: cl_device_id): void {
  if (!queryInteger(cl.clGetDeviceInfo.bind(null, device, CL.DEVICE_AVAILABLE), 4)) endProcess();
}
