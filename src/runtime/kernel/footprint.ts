import type { Access } from '../queue/history.js';

/** From so many bytes on, a twin cannot check a buffer in 32 bits. */
export const hugeSize = 2 ** 31;

/** What the arguments of one launch take up. */
export class Footprint {
  #accesses: readonly Access[];
  /** The list, once it differs from the last launch's. */
  #own: Access[] | undefined;
  #count = 0;
  /** Whether an argument starts where the device allows no sub-buffer. */
  isOffset = false;
  /** Whether one has `hugeSize` or more. */
  isHuge = false;
  /** Whether the kernel is sure to store and follow no pointer. clhost's own are, whatever their source shows. */
  keepsToArguments = false;

  /** A launch that touches just what the last one did gets the same list. */
  constructor(
    last: readonly Access[],
    public localBytes: number,
    /** Whether the kernel can take such an argument. */
    readonly takesOffsets = false,
  ) {
    this.#accesses = last;
  }

  get accesses(): readonly Access[] {
    const list = this.#accesses;
    return list.length === this.#count ? list : list.slice(0, this.#count);
  }

  add(access: Access): void {
    const index = this.#count++;
    if (this.#accesses[index] === access) return;
    this.#accesses = this.#own ??= this.#accesses.slice();
    this.#own[index] = access;
  }
}
