/**
 * Plans that move bytes between an array and a device. The user's array may change or lose its memory
 * whenever the user's code runs, so native code touches it only while this thread is held: during the
 * call, or in short slices later. In between, the bytes are in memory of our own.
 */
import { clock } from '../../../ffi/internal.js';
import { intact } from '../../base/host-array.js';
import { checkBoolean } from '../../base/input.js';
import type { Plan, Route, Run, Timing } from '../queue/index.js';
import {
  copyLimit,
  exchange,
  sideOf,
  smallTransfer,
  takeCopy,
  type HostCopy,
  type HostSide,
} from './host-copy.js';
import { routeOf, type DeviceSide, type Transfer } from './host-routes.js';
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

class Write implements Run<void>, Transfer {
  milliseconds: number | undefined;
  holdsCaller: boolean;
  #copy: HostCopy | undefined;
  #isSent = false;

  constructor(
    readonly owner: MemoryOwner,
    readonly device: DeviceSide,
    public host: HostSide,
    private readonly tenure: Tenure,
  ) {
    this.holdsCaller = tenure === 'call';
  }

  get isBorrowed(): boolean {
    return this.tenure === 'borrowed';
  }

  route(isAlone: boolean): Route | undefined {
    if (this.host.size === 0) return undefined;
    const route = routeOf(this, isAlone);
    const { waits, needsEvent } = route;
    const go: Route['go'] = (queue, event) => {
      if (waits === 'aside' && this.tenure === 'call') this.copy();
      const going = route.go(this, queue, event);
      this.#isSent = waits === 'here';
      return going;
    };
    return { waits, needsEvent, go };
  }

  copy(): bigint {
    if (this.#copy) return this.#copy.address;
    const { direction, size } = this.host;
    const { address } = (this.#copy = takeCopy(this.owner.staging, size));
    if (this.tenure === 'call') copiedBytes += size;
    exchange(this.host, address);
    this.host = { direction, size, address: () => address };
    return address;
  }

  detach(): number {
    this.holdsCaller = false;
    if (this.tenure !== 'call' || this.#isSent || this.host.size === 0) return 0;
    this.copy();
    return this.host.size;
  }

  timing(): Timing {
    return this;
  }

  cleanUp(): void {
    if (this.#copy && this.tenure === 'call') copiedBytes -= this.host.size;
    this.#copy?.free();
  }
}

export class Read<Result> implements Run<Result>, Transfer {
  milliseconds: number | undefined;
  readonly holdsCaller = false;
  #copy: HostCopy | undefined;

  constructor(
    readonly owner: MemoryOwner,
    readonly device: DeviceSide,
    readonly host: HostSide,
    readonly isBorrowed: boolean,
    private readonly value: Result,
  ) {}

  route(isAlone: boolean): Route | undefined {
    if (this.host.size === 0) return undefined;
    const route = routeOf(this, isAlone);
    const { waits, needsEvent } = route;
    return { waits, needsEvent, go: (queue, event) => route.go(this, queue, event) };
  }

  copy(): bigint {
    return (this.#copy ??= takeCopy(this.owner.staging, this.host.size)).address;
  }

  detach(): number {
    return this.isBorrowed ? 0 : this.host.size;
  }

  timing(): Timing {
    return this;
  }

  result(): Result {
    if (this.#copy) exchange(this.host, this.#copy.address);
    else this.host.address(); // It throws if the array was lost on the way.
    return this.value;
  }

  cleanUp(): void {
    this.#copy?.free();
  }
}

export function writeFromHost(
  name: string,
  access: MemoryAccess,
  device: DeviceSide,
  tenure: Tenure,
  bytes: Uint8Array,
  size = bytes.length,
): Plan<void> {
  const { owner } = access.memory;
  const host = sideOf(name, 'send', intact(bytes, size, name), size);
  if (tenure === 'call' && size > 0) admitCopy(owner, name, size);
  const borrows = tenure === 'borrowed' ? bytes : undefined;
  return { name, accesses: [access], borrows, open: () => new Write(owner, device, host, tenure) };
}

export function readToHost<Result>(
  name: string,
  access: MemoryAccess,
  device: DeviceSide,
  tenure: Exclude<Tenure, 'call'>,
  value: Result,
  bytes: Uint8Array,
  size = bytes.length,
): Plan<Result> {
  const host = sideOf(name, 'receive', bytes, size);
  const isBorrowed = tenure === 'borrowed';
  return {
    name,
    accesses: [access],
    borrows: isBorrowed ? bytes : undefined,
    open: () => new Read(access.memory.owner, device, host, isBorrowed, value),
  };
}
