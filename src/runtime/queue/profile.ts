import { CL, type cl_event } from '../../../ffi/index.js';
import { profiledNanoseconds } from '../../base/quirks.js';
import { backingOf } from '../device/index.js';
import type { Command, Profile } from './command.js';

const counter = new BigUint64Array(1);

/** The device times of a command that has ended with the event `end`. */
export function readProfile({ queue: { owner, device }, run }: Command, end: cl_event): Profile {
  const { platform, name: deviceName } = backingOf(device).host ?? device;
  const read = (event: cl_event, name: number): bigint => {
    owner.cl.clGetEventProfilingInfo(event, name, 8, counter, null);
    return profiledNanoseconds(counter[0] as bigint, platform.name, deviceName);
  };
  const { last = end, first = last, milliseconds } = run.timing?.() ?? {};
  const ended = read(last, CL.PROFILING_COMMAND_END);
  if (milliseconds !== undefined) {
    const started = ended - BigInt(Math.round(milliseconds * 1e6));
    return { queued: started, submitted: started, started, ended };
  }
  return {
    queued: read(first, CL.PROFILING_COMMAND_QUEUED),
    submitted: read(first, CL.PROFILING_COMMAND_SUBMIT),
    started: read(first, CL.PROFILING_COMMAND_START),
    ended,
  };
}
