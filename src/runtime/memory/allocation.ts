/** `context.allocate` and `context.upload`. */
import { types } from 'node:util';
import type { Parent } from '../lifetime/index.js';
import type { MemoryOwner } from './owner.js';
import { checkBoolean, checkCount, checkOptions, mismatch } from '../../base/input.js';
import { internal } from '../../base/internal.js';
import { place, submit, type CommandOptions, type Completion, type Plan } from '../queue/index.js';
import { allocateInBank, type BankOptions } from './bank.js';
import { DeviceBuffer } from './buffer.js';
import { elementsIn, elementType, type ElementType } from '../../language/element.js';
import { bytesOf } from '../../base/host-array.js';
import { tenureOf, type BorrowOption } from './host-transfer.js';
import { Memory, type MemoryAccess } from './memory.js';
import { SharedMemory } from './shared.js';
import { fillPlan, writePlan } from './transfer.js';

export interface AllocateOptions extends Pick<CommandOptions, 'queue'>, BankOptions {
  /** `false` leaves the contents undefined, and saves filling them. */
  readonly zero?: boolean;
  /** Puts it in shared virtual memory, so that pointers to it can be stored. See `addressOf`. */
  readonly shared?: boolean;
}

export interface UploadOptions
  extends CommandOptions, BorrowOption, BankOptions, Pick<AllocateOptions, 'shared'> {}

function create(
  context: Parent<MemoryOwner>,
  caller: string,
  [type, size]: readonly [ElementType, number],
  options: Partial<Record<'shared' | 'queue' | 'after' | keyof BankOptions, unknown>>,
  initialize?: (whole: MemoryAccess) => Plan<void>,
): [DeviceBuffer, Completion | undefined] {
  const owner = context[internal];
  const placement = place(owner, options, caller);
  owner.assertOpen(caller);
  const shared = checkBoolean(options.shared, `${caller}: shared`);
  const memory = shared
    ? SharedMemory.allocate(owner, size)
    : (allocateInBank(owner, size, options, caller) ?? Memory.allocate(owner, size));
  try {
    const plan = initialize?.(memory.replacing);
    const completion = plan && submit(owner, placement, plan);
    return [new DeviceBuffer(context, memory, type), completion];
  } catch (error) {
    memory.dispose();
    throw error;
  }
}

function clear(whole: MemoryAccess): Plan<void> {
  // Drivers fill faster with a longer pattern.
  const zeros = new Uint8Array([16, 4].find((width) => whole.end % width === 0) ?? 1);
  return fillPlan('allocate', whole, zeros);
}

export function allocate(
  context: Parent<MemoryOwner>,
  spec: unknown,
  length: unknown,
  options: unknown,
): DeviceBuffer {
  const checked = checkOptions(options, ['zero', 'shared', 'queue', 'memory', 'bank'], 'allocate');
  const type = elementType(spec, 'allocate');
  const size = checkCount(length, 'allocate: length') * type.size;
  const zero = checkBoolean(checked.zero, 'allocate: zero') ?? true;
  return create(context, 'allocate', [type, size], checked, zero ? clear : undefined)[0];
}

/** A new buffer or image, and the write that fills it. */
export type Upload<Made> = readonly [made: Made, written: Completion];

/** Disposes of what could not be filled. */
export async function uploaded<Made extends Disposable>(start: () => Upload<Made>): Promise<Made> {
  const [made, written] = start();
  try {
    await written;
  } catch (error) {
    made[Symbol.dispose]();
    throw error;
  }
  return made;
}

export function startUpload(
  context: Parent<MemoryOwner>,
  data: unknown,
  options: unknown,
): Upload<DeviceBuffer> {
  const checked = checkOptions(
    options,
    ['shared', 'borrow', 'queue', 'after', 'memory', 'bank'],
    'upload',
  );
  const tenure = tenureOf(checked, 'upload');
  if (!types.isTypedArray(data)) {
    const advice = Array.isArray(data) ? ' Give it a type: `Float32Array.from(data)`.' : '';
    throw mismatch('upload', 'a typed array', data, advice);
  }
  const bytes = bytesOf(data, 'upload');
  const write = (whole: MemoryAccess): Plan<void> =>
    Object.assign(writePlan('upload', whole, bytes, tenure), { role: 'upload' as const });
  const layout = [elementsIn(data), bytes.length] as const;
  return create(context, 'upload', layout, checked, write) as Upload<DeviceBuffer>;
}
