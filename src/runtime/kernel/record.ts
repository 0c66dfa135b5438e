/** The host's side of the hidden buffer that language/record.ts lays out. Each launch in flight has its own. */
import { addressOf, copyMemory } from '../../../ffi/internal.js';
import type { cl_command_queue, cl_kernel, Pointer } from '../../../ffi/internal.js';
import { record } from '../../language/record.js';

export interface LaunchRecord {
  /** Where the host finds all but the printed words, once the launch has ended. */
  readonly address: bigint;
  pass(kernel: cl_kernel, index: number): void;
  /** Follows the kernel, if the host cannot see the record without a command. It is an `Attachment`'s `after`. */
  fetch?(queue: cl_command_queue, ran: BigUint64Array | null, event: Pointer): void;
  /** Fills `words` with what was printed, and makes the record blank. */
  drain(words: BigUint64Array): void;
  giveBack(isBlank: boolean): void;
}

/** `capacity` is its room for `printf`, in words. */
export const sizeOfRecord = (capacity: number): number => record.size + 8 * capacity;

export const blank = new Uint8Array(record.size);

/** Whoever reads a record is done with it before the next is read. */
const head = Buffer.alloc(record.size);
const headAddress = addressOf(head);

export function read({ address }: LaunchRecord): Buffer {
  copyMemory(headAddress, address, record.size);
  return head;
}
