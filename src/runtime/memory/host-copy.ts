/** Host memory of our own, which a driver may use whatever happens to the user's array. */
import { allocateMemory, copyMemory, freeMemory, type Pointer } from '../../../ffi/internal.js';
import type { Staging } from './staging.js';

export class HostCopy {
  readonly pointer: Pointer;
  readonly #slot: Uint8Array | undefined;

  constructor(
    private readonly staging: Staging,
    private readonly size: number,
  ) {
    this.#slot = staging.takeSlot(size);
    this.pointer = this.#slot ?? allocateMemory(size);
  }

  takeFrom(bytes: Uint8Array): this {
    copyMemory(this.pointer, bytes, this.size);
    return this;
  }

  giveTo(bytes: Uint8Array): void {
    copyMemory(bytes, this.pointer, this.size);
  }

  free(): void {
    if (this.#slot) this.staging.returnSlot(this.#slot);
    else freeMemory(this.pointer as bigint);
  }
}
