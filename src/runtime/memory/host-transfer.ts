/**
 * Work that moves bytes between an array and a device. The user's array may change or lose its memory
 * whenever the user's code runs, so native code touches it only while this thread is held: during the
 * call, or in short slices later. In between, the bytes are in memory of our own.
 */
import {
  CL,
  clock,
  type cl_command_queue,
  type FunctionTable,
  type Pointer,
} from '../../../ffi/internal.js';
import { intact } from '../../base/host-array.js';
import { checkBoolean } from '../../base/input.js';
import type { Work } from '../queue/index.js';
import {
  copyLimit,
  exchange,
  exchangeInSlices,
  HostCopy,
  sideOf,
  smallTransfer,
  type HostSide,
} from './host-copy.js';
import type { MemoryAccess } from './memory.js';
import type { MemoryOwner } from './owner.js';

export interface BorrowOption {
  /**
   * Reads the array when the command's turn comes, not during the call, so a large write does not
   * hold the event loop. Leave the array unchanged until the command has settled.
   */
  readonly borrow?: boolean;
}

/**
 * What a transfer may assume of an array. The user has it back once the call returns (`'call'`), or
 * once the command has settled (`'borrowed'`); or nobody else can reach it (`'own'`).
 */
export type Tenure = 'call' | 'borrowed' | 'own';

export function tenureOf({ borrow }: { readonly borrow?: unknown }, caller: string): Tenure {
  return checkBoolean(borrow, `${caller}: 'borrow'`) ? 'borrowed' : 'call';
}

/** The driver's call, on this thread's functions or on another's. */
export type Move = (
  cl: FunctionTable | FunctionTable['offThread'],
  queue: cl_command_queue,
  blocking: number,
  host: Pointer,
  event: Pointer,
) => unknown;

/** The ways that the bytes of one transfer can take. */
export interface Route {
  readonly move: Move;
  /** A way that needs no copy of the whole, and touches the host's side only in slices. */
  readonly inSlices?: (queue: cl_command_queue, host: HostSide, event: Pointer) => Promise<void>;
  /** Whether that is faster than `move`, and so worth taking from memory of our own too. */
  readonly preferSlices?: boolean;
  /** A faster way than `move` to send while the caller is held. */
  readonly sendNow?: (queue: cl_command_queue, host: HostSide, event: Pointer) => void;
}

/** Up to here, a blocking call to an idle GPU takes well under a millisecond, and is the quickest way. */
const mostAtOnce = 4 * 1024 * 1024;
/** A smaller write is better left to overlap with the calls that follow it. */
const leastWrittenAtOnce = 32 * 1024;

/** The bytes in the copies that this thread's writes made during their calls. */
let copiedBytes = 0;

/** Throws if a write may not make a copy now. */
function admitCopy({ busyQueues }: MemoryOwner, name: string, size: number): void {
  // First settle the commands that have ended: that frees their copies, and an idle queue needs none.
  if (size > smallTransfer || copiedBytes >= copyLimit) {
    for (const queue of busyQueues) queue.advance(clock.now() + 1);
  }
  if (copiedBytes < copyLimit) return;
  const mebibytes = (bytes: number): number => Math.floor(bytes / 2 ** 20);
  throw new RangeError(
    `${name}: writes that are waiting hold copies of ${mebibytes(copiedBytes)} MiB, and the limit is ` +
      `${mebibytes(copyLimit)} MiB. Await \`queue.ready\` between writes, or pass \`{ borrow: true }\` ` +
      'and leave the array unchanged until the write has settled.',
  );
}

/** Moves more than `smallTransfer`, with the event loop turning. */
async function moveLarge(
  work: Work,
  { cl, staging }: MemoryOwner,
  { move, inSlices, preferSlices }: Route,
  [host, isOwn]: readonly [HostSide, boolean],
  queue: cl_command_queue,
  event: Pointer,
): Promise<void> {
  if (inSlices && (preferSlices || !isOwn)) {
    const began = clock.now();
    await inSlices(queue, host, event);
    work.milliseconds = clock.now() - began;
  } else if (isOwn) {
    await move(cl.offThread, queue, CL.BLOCKING, host.address(), event);
  } else {
    const copy = new HostCopy(staging, host.size);
    try {
      if (host.direction === 'send') await exchangeInSlices(host, copy.address);
      await move(cl.offThread, queue, CL.BLOCKING, copy.address, event);
      // If the array is lost, `result` says so. Throwing here would leave the event unreleased.
      if (host.direction === 'receive') await exchangeInSlices(host, copy.address).catch(() => 0);
    } finally {
      copy.free();
    }
  }
}

export function writeFromHost(
  name: string,
  access: MemoryAccess,
  route: Route,
  tenure: Tenure,
  bytes: Uint8Array,
  size = bytes.length,
): Work<void> {
  const { owner } = access.memory;
  const { cl, hasCopyEngines, staging } = owner;
  const work: Work<void> = { name, accesses: [access], needsEvent: true };
  let host = sideOf(name, 'send', intact(bytes, size, name), size);
  if (size === 0) return work;
  if (tenure === 'call') admitCopy(owner, name, size);

  let copy: HostCopy | undefined;
  let sent = false;
  /** From here on, the array is not needed. */
  const takeCopy = (): bigint => {
    if (copy) return copy.address;
    const { address } = (copy = new HostCopy(staging, size));
    if (tenure === 'call') copiedBytes += size;
    exchange(host, address);
    host = { ...host, address: () => address };
    return address;
  };
  work.cleanUp = () => {
    if (copy && tenure === 'call') copiedBytes -= size;
    copy?.free();
  };

  if (size <= smallTransfer) {
    work.enqueue = (queue, event) => route.move(cl, queue, CL.NON_BLOCKING, takeCopy(), event);
  } else {
    work.perform = (queue, event) => {
      if (tenure === 'call') takeCopy();
      return moveLarge(work, owner, route, [host, tenure !== 'borrowed'], queue, event);
    };
  }

  const isBrief = hasCopyEngines && size >= leastWrittenAtOnce && size <= mostAtOnce;
  // The caller has to wait for a copy anyway, and on an idle device the write takes no longer.
  const beatsCopy = tenure === 'call' && size > smallTransfer && cl.inProcess;
  if (isBrief || beatsCopy) {
    work.performNow = (queue, event) => {
      if (isBrief || !route.sendNow) route.move(cl, queue, CL.BLOCKING, host.address(), event);
      else {
        const began = clock.now();
        route.sendNow(queue, host, event);
        work.milliseconds = clock.now() - began;
      }
      sent = true;
    };
  }
  if (tenure === 'call') {
    work.snapshot = () => {
      if (!isBrief) work.performNow = undefined;
      if (sent) return;
      takeCopy();
      work.heldBytes = size;
    };
  }
  return work;
}

export function readToHost<Result>(
  name: string,
  access: MemoryAccess,
  route: Route,
  tenure: Exclude<Tenure, 'call'>,
  result: () => Result,
  bytes: Uint8Array,
  size = bytes.length,
): Work<Result> {
  const { owner } = access.memory;
  const { cl, hasCopyEngines, staging } = owner;
  const host = sideOf(name, 'receive', bytes, size);
  let copy: HostCopy | undefined;
  const work: Work<Result> = {
    name,
    accesses: [access],
    needsEvent: true,
    heldBytes: tenure === 'own' ? size : 0,
    result() {
      intact(bytes, size, name);
      if (copy) exchange(host, copy.address);
      return result();
    },
    cleanUp: () => copy?.free(),
  };
  if (size > smallTransfer) {
    work.perform = (queue, event) =>
      moveLarge(work, owner, route, [host, tenure === 'own'], queue, event);
  } else if (size > 0) {
    work.enqueue = (queue, event) => {
      copy ??= new HostCopy(staging, size);
      route.move(cl, queue, CL.NON_BLOCKING, copy.address, event);
    };
  }
  if (hasCopyEngines && size > 0 && size <= mostAtOnce) {
    work.performNow = (queue, event) => route.move(cl, queue, CL.BLOCKING, host.address(), event);
  }
  return work;
}
