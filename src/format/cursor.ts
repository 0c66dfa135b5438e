import { Unreadable } from './unreadable.js';

/** Reads little-endian data from front to back, and never past its end. */
export class Cursor {
  #at = 0;

  constructor(private readonly bytes: Buffer) {}

  get left(): number {
    return this.bytes.length - this.#at;
  }

  take(size: number): Buffer {
    if (size < 0 || size > this.left) {
      const fault = `a part of ${size} bytes stands where ${this.left} are left`;
      throw new Unreadable(`is cut short or damaged: ${fault}`);
    }
    return this.bytes.subarray(this.#at, (this.#at += size));
  }

  uint32(): number {
    return this.take(4).readUInt32LE();
  }

  uint64(): number {
    return Number(this.take(8).readBigUInt64LE());
  }

  /** `read` takes some bytes or fails, so that a damaged count costs no more than the data's size. */
  repeat<Item>(count: number, read: () => Item): Item[] {
    const items: Item[] = [];
    while (items.length < count) items.push(read());
    return items;
  }
}
