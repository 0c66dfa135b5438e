import { isDeepStrictEqual } from 'node:util';
import { Owned, type Parent } from '../lifetime/index.js';
import type { MemoryOwner } from './owner.js';
import { checkCount, checkOptions, description, isRecord, mismatch } from '../../base/input.js';
import { internal, showAs } from '../../base/internal.js';
import { clearFailure, place, submit } from '../queue/index.js';
import type { CommandOptions, Completion, Plan } from '../queue/index.js';
import {
  elementType,
  sharesArray,
  spelling,
  type ArrayOf,
  type ElementSpec,
  type ElementType,
  type TypedArray,
} from '../../language/element.js';
import { checkTransferSize } from '../../base/host-array.js';
import { overlap, type Memory, type MemoryAccess } from './memory.js';
import {
  copyRect,
  readRect,
  writeRect,
  type CopyRectOptions,
  type RectOptions,
} from './rectangle.js';
import { tenureOf, type BorrowOption } from './host-transfer.js';
import { checkShape } from './array-shape.js';
import { addressIn } from './shared.js';
import { copyPlan, fillPlan, readPlan, writePlan } from './transfer.js';
import { checkArray, encodeElement, type Value } from '../../language/value.js';

export interface RangeOptions extends CommandOptions {
  /** Where in the buffer to start, in elements. */
  readonly offset?: number;
  /** How many elements: by default those of the array, or with no array, the rest of the buffer. */
  readonly length?: number;
}

export interface WriteOptions extends RangeOptions, BorrowOption {}

export interface CopyOptions extends RangeOptions {
  /** Where in the target to start, in its elements. */
  readonly targetOffset?: number;
}

/** The arrays that a buffer which reads as `Data` can be read into or written from. */
export type HostArray<Data> = Data extends Uint8Array ? Data | Uint8ClampedArray : Data;

const rangeOptions = ['offset', 'length', 'queue', 'after'] as const;
const writeOptions = [...rangeOptions, 'borrow'] as const;
const copyOptions = [...rangeOptions, 'targetOffset'] as const;

/** The bytes of one described struct would be misread as the fields of another. */
const canCopy = (from: ElementType, to: ElementType): boolean =>
  sharesArray(from, to) && (!from.shape || !to.shape || isDeepStrictEqual(from.shape, to.shape));

export const element = Symbol('clhost.element');
export declare const arrayName: unique symbol;

/** Typed memory on a context's devices. `Data` is the array that reading it gives. */
export class DeviceBuffer<Data extends TypedArray = TypedArray> extends Owned<Memory> {
  readonly [element]: ElementType;
  /** For the compiler only, which names a wrong buffer by it. */
  declare readonly [arrayName]: Data[typeof Symbol.toStringTag];
  #shape: readonly number[] | undefined;

  constructor(
    parent: Parent<MemoryOwner> | DeviceBuffer,
    memory: Memory,
    type: ElementType,
    shape?: readonly number[],
  ) {
    super(parent, memory);
    this[element] = type;
    this.#shape = shape;
  }

  /** The OpenCL name of the element type, such as `'float4'`. */
  get type(): string {
    return this[element].name;
  }

  /** In elements: a buffer of ten `float4` has length 10, and reads as 40 floats. */
  get length(): number {
    return this[internal].size / this[element].size;
  }

  /** The lengths of its axes, outermost first: `[length]`, unless `reshape` or an algorithm made it. */
  get shape(): readonly number[] {
    return (this.#shape ??= Object.freeze([this.length]));
  }

  get byteLength(): number {
    return this[internal].size;
  }

  /** Where a sub-buffer starts in the buffer that was allocated. */
  get byteOffset(): number {
    return this[internal].origin;
  }

  /** Reads into a new array, or into one that is borrowed until the completion settles. */
  read(options?: RangeOptions): Completion<Data & ArrayBufferView<ArrayBuffer>>;
  read(into: undefined, options?: RangeOptions): Completion<Data & ArrayBufferView<ArrayBuffer>>;
  read<Into extends HostArray<Data>>(into: Into, options?: RangeOptions): Completion<Into>;
  read(first?: unknown, second?: unknown): Completion<unknown> {
    const optionsOnly = second === undefined && !ArrayBuffer.isView(first) && isRecord(first);
    const into = optionsOnly ? undefined : first;
    const options = checkOptions(optionsOnly ? first : second, rangeOptions, 'read');
    if (into !== undefined) {
      const [access, bytes] = this.#exchange('read', 'fetch', into, options);
      return this.#submit(options, 'read', readPlan(access, bytes, into, 'borrowed'));
    }
    const access = this.#range('read', 'fetch', options.offset, options.length);
    const bytes = new Uint8Array(checkTransferSize(access.end - access.start, 'read'));
    const { scalar } = this[element];
    const array = scalar ? new scalar.array(bytes.buffer) : bytes;
    return this.#submit(options, 'read', readPlan(access, bytes, array));
  }

  /** Sends what the array holds now. It is yours again when this returns, unless you pass `borrow`. */
  write(data: HostArray<Data>, options?: WriteOptions): Completion {
    const checked = checkOptions(options, writeOptions, 'write');
    const tenure = tenureOf(checked, 'write');
    const [access, bytes] = this.#exchange('write', 'overwrite', data, checked);
    return this.#submit(checked, 'write', writePlan('write', access, bytes, tenure));
  }

  /** Sets every element to `value`. One number stands for all the lanes of a vector, or for a real part. */
  fill(value: Value, options?: RangeOptions): Completion {
    const checked = checkOptions(options, rangeOptions, 'fill');
    const type = this[element];
    const spread = type.lanes > 1 && typeof value !== 'object';
    const lanes = !spread
      ? value
      : type.complex
        ? [value, 0]
        : Array<Value>(type.lanes).fill(value);
    const pattern = encodeElement(type, lanes, `fill: a buffer of ${spelling(type)}`);
    const access = this.#range('fill', 'overwrite', checked.offset, checked.length);
    return this.#submit(checked, 'fill', fillPlan('fill', access, pattern));
  }

  /** Copies on the device, to a buffer of the same scalar type or to another part of this one. */
  copyTo(target: DeviceBuffer<Data>, options?: CopyOptions): Completion {
    const checked = checkOptions(options, copyOptions, 'copyTo');
    this.#checkTarget(target, 'copyTo');
    const from = this.#range('copyTo', 'read', checked.offset, checked.length);
    const length = target.#countOf(from.end - from.start, 'copyTo');
    const to = target.#range('copyTo (target)', 'overwrite', checked.targetOffset, length);
    if (overlap(from, to)) {
      throw new RangeError('copyTo: the two ranges overlap. Copy through a second buffer.');
    }
    return this.#submit(checked, 'copyTo', copyPlan(from, to));
  }

  /** Accepts what a failed command has left in the buffer, so that it can be read and used again. */
  clearFailure(options?: Pick<RangeOptions, 'offset' | 'length'>): void {
    const { offset, length } = checkOptions(options, ['offset', 'length'], 'clearFailure');
    clearFailure(this[internal].owner, this.#range('clearFailure', 'overwrite', offset, length));
  }

  /** Reads a box out of the grid that `shape` takes this buffer for. */
  readRect(options: RectOptions): Completion<Data & ArrayBufferView<ArrayBuffer>>;
  readRect<Into extends HostArray<Data>>(into: Into, options: RectOptions): Completion<Into>;
  readRect(first: unknown, second?: unknown): Completion<unknown> {
    return readRect(this[internal], this[element], first, second);
  }

  /** Writes a box into the grid that `shape` takes this buffer for. */
  writeRect(data: HostArray<Data>, options: RectOptions & BorrowOption): Completion {
    return writeRect(this[internal], this[element], data, options);
  }

  /** Copies a box on the device. The target's grid counts in this buffer's elements too. */
  copyRectTo(target: DeviceBuffer<Data>, options: CopyRectOptions): Completion {
    this.#checkTarget(target, 'copyRectTo');
    return copyRect(this[internal], this[element], target[internal], options);
  }

  /** Where an element of a `shared` buffer is: a pointer to store, for kernels to follow. */
  addressOf(index?: number): bigint {
    return addressIn(this[internal], this[element], index);
  }

  /** The same buffer with another element type. Disposing either disposes both. */
  as<Spec extends ElementSpec>(type: Spec): DeviceBuffer<ArrayOf<Spec>> {
    const view = new DeviceBuffer<ArrayOf<Spec>>(this, this[internal], elementType(type, 'as'));
    view.#countOf(this[internal].size, 'as');
    this[internal].assertUsable('as');
    if (view[element].size === this[element].size) view.#shape = this.#shape;
    return view;
  }

  /** The same buffer with another shape, in which one length may be -1. Disposing either disposes both. */
  reshape(shape: readonly number[]): DeviceBuffer<Data> {
    const checked = checkShape(shape, this.length);
    this[internal].assertUsable('reshape');
    return new DeviceBuffer<Data>(this, this[internal], this[element], checked);
  }

  /**
   * A buffer that is a part of this one, and keeps the memory alive until it is disposed too. A kernel
   * takes it only if its `byteOffset` is a multiple of `context.subBufferAlignment`; else see `aligned`.
   */
  subBuffer(offset: number, length?: number): DeviceBuffer<Data> {
    const memory = this[internal];
    const { start, end } = this.#range('subBuffer', 'read', offset, length);
    memory.assertUsable('subBuffer');
    const part = memory.part(start - memory.origin, end - start);
    return new DeviceBuffer(this.context, part, this[element]);
  }

  /**
   * How to pass this buffer to a kernel wherever it starts: as the elements of `buffer` from `offset`
   * on. That is this buffer, or a view that starts a little earlier and is disposed along with it.
   */
  get aligned(): { readonly buffer: DeviceBuffer<Data>; readonly offset: number } {
    const memory = this[internal];
    if (!memory.misaligned) return { buffer: this, offset: 0 };
    memory.assertUsable('aligned');
    const { name, size } = this[element];
    const { origin, owner } = memory;
    for (let offset = 1; offset * size <= origin && offset < owner.subBufferAlignment; offset++) {
      if ((origin - offset * size) % owner.subBufferAlignment !== 0) continue;
      const extended = memory.extendedBack(offset * size);
      return { buffer: new DeviceBuffer<Data>(this, extended, this[element]), offset };
    }
    throw new RangeError(
      `aligned: a kernel cannot address ${name} at byte ${origin}. Copy it to a buffer of its own.`,
    );
  }

  /** Whether the two have any byte in common. */
  overlaps(other: DeviceBuffer): boolean {
    if (!(other instanceof DeviceBuffer)) throw mismatch('overlaps', 'a buffer', other);
    return overlap(this[internal].reading, other[internal].reading);
  }

  get [description](): string {
    return `a buffer of ${spelling(this[element])}`;
  }

  #checkTarget(target: unknown, caller: string): void {
    if (target instanceof DeviceBuffer && canCopy(this[element], target[element])) return;
    const needs = `a buffer of ${spelling(this[element])}`;
    throw mismatch(`${caller}: the target`, needs, target, ' `as` gives a buffer another type.');
  }

  #countOf(bytes: number, caller: string): number {
    const { name, size } = this[element];
    if (bytes % size === 0) return bytes / size;
    throw new RangeError(
      `${caller}: ${bytes} bytes are no whole number of ${name} (${size} bytes).`,
    );
  }

  #range(
    caller: string,
    kind: MemoryAccess['kind'],
    offset: unknown = 0,
    length?: unknown,
  ): MemoryAccess {
    const { size } = this[element];
    const total = this[internal].size / size;
    const start = checkCount(offset, `${caller}: offset`);
    const count = length === undefined ? total - start : checkCount(length, `${caller}: length`);
    if (count < 0 || start + count > total) {
      const range = count < 0 ? `offset ${start} is` : `${count} elements from offset ${start} run`;
      throw new RangeError(`${caller}: ${range} past the end of a buffer of ${total}.`);
    }
    return this[internal].access(kind, start * size, count * size);
  }

  /** Matches a host array with a range of this buffer. */
  #exchange(
    caller: string,
    kind: MemoryAccess['kind'],
    array: unknown,
    { offset, length }: { readonly offset?: unknown; readonly length?: unknown },
  ): [MemoryAccess, Uint8Array] {
    const type = this[element];
    const bytes = checkArray(array, type, caller, `a buffer of ${type.name}`);
    const access = this.#range(caller, kind, offset, length ?? this.#countOf(bytes.length, caller));
    const size = access.end - access.start;
    if (size === bytes.length) return [access, bytes];
    if (size < bytes.length) return [access, bytes.subarray(0, size)];
    const room = Math.floor(bytes.length / type.size);
    throw new RangeError(`${caller}: length is ${size / type.size}, but the array holds ${room}.`);
  }

  #submit<Result>(options: object, caller: string, plan: Plan<Result>): Completion<Result> {
    const { owner } = this[internal];
    return submit(owner, place(owner, options, caller), plan);
  }
}

showAs(DeviceBuffer.prototype, 'DeviceBuffer', ['type', 'length', 'disposed']);
