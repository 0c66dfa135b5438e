import { CL } from 'clhost/ffi';
import { nativeHandle } from 'clhost/interop';

/**
 * Stops a queue inside the driver, as a kernel that never ends would, until the result is called. The
 * commands that the driver already has go on.
 */
export function holdInDriver(queue) {
  const { cl } = queue.context[Object.getOwnPropertySymbols(queue.context).find(isInternal)];
  const event = cl.clCreateUserEvent(nativeHandle(queue.context));
  cl.clEnqueueBarrierWithWaitList(nativeHandle(queue), 1, BigUint64Array.of(event), null);
  return () => {
    cl.clSetUserEventStatus(event, CL.COMPLETE);
    cl.clReleaseEvent(event);
  };
}

const isInternal = ({ description }) => description === 'clhost.internal';
