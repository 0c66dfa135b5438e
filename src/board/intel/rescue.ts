/**
 * When programming fails, Intel's runtime no longer reaches the board. But it has just saved the buffers
 * on the host. Mapping a buffer to overwrite it moves no bytes, and has the runtime take its saved copy
 * for the current one, so reads work again.
 */
import { CL, type cl_mem } from '../../../ffi/index.js';
import { copiedPartsOf } from '../../runtime/memory/copied-part.js';
import type { Memory } from '../../runtime/memory/index.js';
import { devicePlan } from '../../runtime/memory/transfer.js';
import type { Plan } from '../../runtime/queue/index.js';
import type { BoardGate } from '../gate.js';
import { buffersOf } from '../saved-buffers.js';

function rescuePlan(root: Memory): Plan<void> {
  const [map, flags] = [root.owner.cl.clEnqueueMapBuffer, CL.MAP_WRITE_INVALIDATE_REGION];
  return devicePlan('rescue', [root.reading], (queue, event) => {
    for (const part of copiedPartsOf(root))
      map(queue, part, CL.NON_BLOCKING, flags, 0, 1, 0, null, null);
    map(queue, root.handle as cl_mem, CL.NON_BLOCKING, flags, 0, root.size, 0, null, event);
  });
}

export async function rescueBuffers(gate: BoardGate): Promise<void> {
  // A buffer that was on another board has not been saved, and the runtime does not tell where one was.
  if (gate.owner.devices.length > 1) return;
  const buffers = buffersOf(gate.owner);
  await gate.service(buffers.map(rescuePlan));
  for (const buffer of buffers) gate.rescued.add(buffer);
}
