import { addressOf, CL, type cl_event, type FunctionTable } from '../../../ffi/internal.js';

const status = new Int32Array(1);
const statusAddress = addressOf(status);

/** `CL.COMPLETE`, or more while the event's command has yet to end, or the code of its failure. */
export function eventStatus(cl: FunctionTable, event: cl_event): number {
  cl.clGetEventInfo(event, CL.EVENT_COMMAND_EXECUTION_STATUS, 4, statusAddress, null);
  return status[0] as number;
}
