/** The call that launches a kernel. */
import {
  addressOf,
  failure,
  unchecked,
  type cl_command_queue,
  type cl_kernel,
  type FunctionTable,
  type Pointer,
} from '../../../ffi/internal.js';
import { assertCacheRoom, type Device } from '../device/index.js';
import type { Part } from './shape.js';

export type Dispatch = (
  queue: cl_command_queue,
  kernel: cl_kernel,
  sizes: Part,
  event: Pointer,
) => void;

/** Three `size_t` each. The driver copies them during the call, so one place serves all launches. */
const memory = new DataView(new ArrayBuffer(9 * 8));
const places = [0n, 24n, 48n].map((at) => addressOf(memory) + at);
const [globalAt, localAt, offsetAt] = places as [bigint, bigint, bigint];
let stored: Part | undefined;

function store(sizes: Part): void {
  stored = sizes;
  [sizes.global, sizes.local, sizes.offset].forEach((values, slot) => {
    values?.forEach((value, index) => {
      memory.setUint32(slot * 24 + index * 8, value, true);
      memory.setUint32(slot * 24 + index * 8 + 4, value / 0x1_0000_0000, true);
    });
  });
}

export function dispatcher(cl: FunctionTable): Dispatch {
  const direct = unchecked(cl, 'clEnqueueNDRangeKernel');
  return (queue, kernel, sizes, event) => {
    if (sizes !== stored) store(sizes);
    const { length } = sizes.global;
    const local = sizes.local ? localAt : null;
    const offset = sizes.offset ? offsetAt : null;
    if (!direct || ArrayBuffer.isView(event)) {
      cl.clEnqueueNDRangeKernel(queue, kernel, length, offset, globalAt, local, 0, null, event);
      return;
    }
    const status = direct(
      queue,
      kernel,
      length,
      offset ?? 0,
      globalAt,
      local ?? 0,
      0,
      0,
      event ?? 0,
    );
    if (status) throw failure('clEnqueueNDRangeKernel', status);
  };
}

/** For a driver that compiles a kernel again for each shape of work-group, through files in its cache. */
export function withCacheRoom(device: Device, dispatch: Dispatch): Dispatch {
  const compiled = new Set<string>();
  let lastKernel: cl_kernel | undefined;
  let lastSizes: Part | undefined;
  return (queue, kernel, sizes, event) => {
    if (sizes !== lastSizes || kernel !== lastKernel) {
      const shape = [kernel, sizes.local, !sizes.offset].join();
      if (!compiled.has(shape)) assertCacheRoom(device);
      compiled.add(shape);
      [lastKernel, lastSizes] = [kernel, sizes];
    }
    dispatch(queue, kernel, sizes, event);
  };
}
