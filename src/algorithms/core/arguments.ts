/** A launch's arguments, which are matched with the kernel's parameters by name. */
import { entryOf } from '../../base/maps.js';
import type { Argument, Kernel } from '../../index.js';
import { viewOf, type DeviceArray, type View } from './view.js';

/**
 * An array, and what a command does to it. For the pointer `x` it also fills the parameter `x_at`, the
 * index of its first element. Only a buffer that the call has made itself can do without one.
 */
export class Use {
  constructor(
    readonly kind: 'reads' | 'updates' | 'replaces',
    readonly view: View,
  ) {}
}

export const reads = (array: DeviceArray): Use => new Use('reads', viewOf(array));
/** The command writes some elements, or needs what they held. */
export const updates = (array: DeviceArray): Use => new Use('updates', viewOf(array));
/** The command writes every element, and so makes good what an earlier failure has spoiled. */
export const replaces = (array: DeviceArray): Use => new Use('replaces', viewOf(array));

/** `null` is a pointer to nothing. Names that the kernel lacks are passed over. */
export type Arguments = Record<string, Use | null | number | bigint | readonly number[]>;

interface Slot {
  readonly name: string;
  /** Whether it takes the index of the array `name`, rather than the argument itself. */
  readonly isIndex: boolean;
}

const slots = new WeakMap<Kernel, readonly Slot[]>();

function slotsOf({ parameters }: Kernel): Slot[] {
  return parameters.map(({ name }) => {
    const pointer = name.replace(/_at$/, '');
    const isIndex = pointer !== name && parameters.some((other) => other.name === pointer);
    return { name: isIndex ? pointer : name, isIndex };
  });
}

/** The arguments in the kernel's order. Adds the arrays among them to `uses`. */
export function inOrder(kernel: Kernel, named: Arguments, uses: Use[]): Argument[] {
  const list = slots.get(kernel) ?? entryOf(slots, kernel, () => slotsOf(kernel));
  const values: Argument[] = [];
  for (let index = 0; index < list.length; index++) {
    const { name, isIndex } = list[index] as Slot;
    const value = named[name] as Arguments[string];
    if (!(value instanceof Use)) values.push(isIndex ? 0 : value);
    else if (isIndex) values.push(value.view.buffer.aligned.offset + value.view.offset);
    else {
      values.push(value.view.buffer.aligned.buffer);
      uses.push(value);
    }
  }
  return values;
}
