import { checkCount, description } from '../../base/input.js';
import { internal } from '../../base/internal.js';
import {
  elementType,
  spelling,
  type ElementSpec,
  type ElementType,
} from '../../language/element.js';

/** The argument for a `local` pointer: room that each work-group gets for itself. */
export class LocalMemory {
  readonly [internal]: { readonly type: ElementType; readonly size: number };

  constructor(type: ElementType, length: number) {
    this[internal] = { type, size: type.size * length };
  }

  get byteLength(): number {
    return this[internal].size;
  }

  get [description](): string {
    return `local memory of ${spelling(this[internal].type)}`;
  }
}

/** Asks for `length` elements of local memory in each work-group. */
export function local(type: ElementSpec, length: number): LocalMemory {
  return new LocalMemory(elementType(type, 'local'), checkCount(length, 'local: length'));
}
