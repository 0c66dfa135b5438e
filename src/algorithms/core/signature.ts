/** All that the commands of a call depend on, apart from which memory its arrays have. */
import { internal } from '../../base/internal.js';
import type { Context, DeviceBuffer } from '../../index.js';
import { element } from '../../runtime/memory/buffer.js';
import { isBuffer, View, type Axes, type DeviceArray } from './view.js';

/** Parts of a key that no argument can be. */
const [opens, closes, isArray] = [Symbol(), Symbol(), Symbol()];

/** Options hold lists, and those hold arrays. */
const deepest = 3;

export class Signature {
  readonly key: unknown[] = [];
  /** The arrays among the arguments, and their buffers. */
  readonly arrays: DeviceArray[] = [];
  readonly buffers: DeviceBuffer[] = [];

  constructor(
    private readonly context: Context,
    private readonly options: object,
  ) {}

  /** Returns false for a value that it cannot stand for. A call that has one takes the long way. */
  add(value: unknown, depth = 0): boolean {
    const { key } = this;
    if (typeof value !== 'object' || value === null) return key.push(value) > 0;
    if (isBuffer(value)) return this.#addArray(value, value);
    if (value instanceof View) {
      this.#addAxes(value.shape);
      this.#addAxes(value.strides);
      key.push(value.offset);
      return this.#addArray(value as View, (value as View).buffer);
    }
    if (depth === deepest) return false;
    key.push(opens);
    if (Array.isArray(value)) {
      for (let index = 0; index < value.length; index++)
        if (!this.add(value[index], depth + 1)) return false;
    } else if (Object.getPrototypeOf(value) === Object.prototype) {
      for (const name in value) {
        const item: unknown = value[name as never];
        // A replay passes these options on.
        const isPlacement = value === this.options && (name === 'queue' || name === 'after');
        key.push(name);
        if (!isPlacement && !this.add(item, depth + 1)) return false;
      }
    } else return false;
    return key.push(closes) > 0;
  }

  #addArray(array: DeviceArray, buffer: DeviceBuffer): boolean {
    const { key, buffers } = this;
    const memory = buffer[internal];
    if (memory.disposed || memory.owner !== this.context[internal]) return false;
    // Which earlier array shares its allocation tells, with their places, where the two overlap.
    let sharer = 0;
    while (
      sharer < buffers.length &&
      (buffers[sharer] as DeviceBuffer)[internal].root !== memory.root
    )
      sharer++;
    key.push(isArray, buffer[element], memory.origin, memory.size, sharer);
    this.#addAxes(buffer.shape);
    buffers.push(buffer);
    this.arrays.push(array);
    return true;
  }

  #addAxes(axes: Axes): void {
    this.key.push(isArray, axes.length);
    for (let axis = 0; axis < axes.length; axis++) this.key.push(axes[axis]);
  }

  matches(other: readonly unknown[]): boolean {
    const { key } = this;
    if (key.length !== other.length) return false;
    for (let index = 0; index < key.length; index++)
      if (!Object.is(key[index], other[index])) return false;
    return true;
  }
}
