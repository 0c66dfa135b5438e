/** The ways that the bytes of a transfer can take between the host and a device. */
import { CL, clock, isAnyWorkerBusy } from '../../../ffi/internal.js';
import type { cl_command_queue, FunctionTable, Pointer } from '../../../ffi/internal.js';
import type { Route } from '../queue/index.js';
import { exchangeInSlices, smallTransfer, takeCopy, type HostSide } from './host-copy.js';
import type { MemoryOwner } from './owner.js';
import type { Parts } from './passage.js';
import { slotSize } from './staging.js';

/** The driver's call, on this thread's functions or on another's. */
export type Move = (
  cl: FunctionTable | FunctionTable['offThread'],
  queue: cl_command_queue,
  blocking: number,
  host: Pointer,
  event: Pointer,
) => unknown;

/** What the device's side of a transfer offers. */
export interface DeviceSide {
  readonly move: Move;
  /** A way that needs no copy of the whole, and touches the host's side only in slices. */
  readonly inSlices?: (queue: cl_command_queue, host: HostSide, event: Pointer) => Promise<void>;
  /** A faster way than `move` to send while the caller is held. With this, `inSlices` is faster too. */
  readonly sendNow?: (queue: cl_command_queue, host: HostSide, event: Pointer) => void;
}

/** The side of a transfer that can go part by part through pinned memory. */
export function throughRing(owner: MemoryOwner, move: Move, parts: Parts): DeviceSide {
  const markEnd = (queue: cl_command_queue, event: Pointer): void => {
    if (event) owner.cl.clEnqueueMarkerWithWaitList(queue, 0, null, event);
  };
  const inSlices: DeviceSide['inSlices'] = async (queue, host, event) => {
    await owner.staging.move(queue, parts, host);
    markEnd(queue, event);
  };
  const sendNow: DeviceSide['sendNow'] = (queue, host, event) => {
    owner.staging.sendNow(queue, parts, host);
    markEnd(queue, event);
  };
  return { move, inSlices, sendNow: owner.hasCopyEngines ? sendNow : undefined };
}

/** A transfer, as a route sees it. */
export interface Transfer {
  readonly owner: MemoryOwner;
  readonly device: DeviceSide;
  readonly host: HostSide;
  /** Whether the user's code can reach the host's side while the event loop turns. */
  readonly isBorrowed: boolean;
  /** Whether it is a write whose call has yet to return, and would have to wait for a copy. */
  readonly holdsCaller: boolean;
  /** How long it took, if it was many commands to the driver. */
  milliseconds: number | undefined;
  /** Moves the host's side to memory of our own, and gives that. */
  copy(): bigint;
}

export interface HostRoute extends Omit<Route, 'go'> {
  go(transfer: Transfer, queue: cl_command_queue, event: Pointer): unknown;
}

/** Up to here, a blocking call to an idle device takes well under a millisecond. */
export const mostAtOnce = 4 * 1024 * 1024;
/** Up to here, a second copy costs a CPU less than it does to wake from a blocking call. */
const mostCopiedTwice = 128 * 1024;

/** Whether a blocking call is the quickest way, and soon over, given that this thread has no other work. */
function isBrief({ owner, device, host: { size } }: Transfer): boolean {
  const { hasCopyEngines, cl, devices } = owner;
  if (size > mostAtOnce) return false;
  // What fits a pinned slot is quicker through that.
  if (hasCopyEngines) return size > slotSize;
  if (size <= mostCopiedTwice || device.inSlices) return false;
  // A CPU's driver copies on the threads that run kernels, and those of a worker may hold them all.
  return cl.inProcess && devices.every(({ type }) => type === 'cpu') && !isAnyWorkerBusy();
}

const block: HostRoute['go'] = ({ owner, device, host }, queue, event) =>
  device.move(owner.cl, queue, CL.BLOCKING, host.address(), event);

// Beside a large transfer an event costs nothing, and some drivers tell a failure only there.
const routes = {
  /** Small: behind the commands ahead, through a copy. */
  queued: {
    waits: 'nowhere',
    needsEvent: true,
    go: (transfer, queue, event) =>
      transfer.device.move(transfer.owner.cl, queue, CL.NON_BLOCKING, transfer.copy(), event),
  },
  /** To or from the array itself, on an idle device. */
  direct: { waits: 'here', go: block },
  /** A blocking write may return before the device has the bytes, so only its event tells its end. */
  directWithEvent: { waits: 'here', needsEvent: true, go: block },
  /** From the array through pinned memory, during the call. */
  staged: {
    waits: 'here',
    needsEvent: true,
    go(transfer, queue, event) {
      const began = clock.now();
      transfer.device.sendNow?.(queue, transfer.host, event);
      transfer.milliseconds = clock.now() - began;
    },
  },
  /** Through pinned or mapped memory, a slice in each turn of the event loop. */
  sliced: {
    waits: 'aside',
    async go(transfer, queue, event) {
      const began = clock.now();
      await transfer.device.inSlices?.(queue, transfer.host, event);
      transfer.milliseconds = clock.now() - began;
    },
  },
  /** One call on another thread, with memory that the user cannot reach. */
  offThread: {
    waits: 'aside',
    go: ({ owner, device, host }, queue, event) =>
      device.move(owner.cl.offThread, queue, CL.BLOCKING, host.address(), event),
  },
  /** The same for a borrowed array, which is copied in slices. */
  copied: {
    waits: 'aside',
    async go({ owner, device, host }, queue, event) {
      const copy = takeCopy(owner.staging, host.size);
      try {
        if (host.direction === 'send') await exchangeInSlices(host, copy.address);
        await device.move(owner.cl.offThread, queue, CL.BLOCKING, copy.address, event);
        // If the array is lost, the result says so. Throwing here would leave the event unreleased.
        if (host.direction === 'receive') await exchangeInSlices(host, copy.address).catch(() => 0);
      } finally {
        copy.free();
      }
    },
  },
} satisfies Record<string, HostRoute>;

/** `isAlone`: no device has other work. */
export function routeOf(transfer: Transfer, isAlone: boolean): HostRoute {
  const { owner, device, host, isBorrowed } = transfer;
  const isSmall = host.size <= smallTransfer;
  if (isAlone && isBrief(transfer)) {
    return isSmall && host.direction === 'receive' ? routes.direct : routes.directWithEvent;
  }
  if (isSmall) return routes.queued;
  // The caller has to wait for a copy anyway, and on an idle device the write takes no longer.
  if (isAlone && transfer.holdsCaller && owner.cl.inProcess) {
    return device.sendNow ? routes.staged : routes.directWithEvent;
  }
  if (device.inSlices && (isBorrowed || device.sendNow)) return routes.sliced;
  return isBorrowed ? routes.copied : routes.offThread;
}
