/** A launch's arguments, which are matched with the kernel's parameters by name. */
import { internal } from '../../base/internal.js';
import { entryOf } from '../../base/maps.js';
import type { Argument, Kernel } from '../../index.js';
import type { MemoryAccess } from '../../runtime/memory/memory.js';
import {
  elementSize,
  firstIndexOf,
  runsOf,
  spanOf,
  viewOf,
  type DeviceArray,
  type View,
} from './view.js';

/**
 * An array, and what a command does to it. For the pointer `x` it also fills the parameter `x_at`, the
 * index of its first element. Only a buffer that the call has made itself can do without one.
 */
export class Use {
  constructor(
    readonly kind: 'reads' | 'updates' | 'replaces' | 'begins',
    readonly view: View,
  ) {}
}

export const reads = (array: DeviceArray): Use => new Use('reads', viewOf(array));
/** The command writes some elements, or needs what they held. */
export const updates = (array: DeviceArray): Use => new Use('updates', viewOf(array));
/** The command writes every element, and so makes good what an earlier failure has spoiled. */
export const replaces = (array: DeviceArray): Use => new Use('replaces', viewOf(array));

/** The command writes the first part of a new buffer. It counts as writing all, so the buffer can have a block that is still in use. */
export const begins = (array: DeviceArray): Use => new Use('begins', viewOf(array));

/** `null` is a pointer to nothing. Names that the kernel lacks are passed over. */
export type Arguments = Record<string, Use | null | number | bigint | readonly number[]>;

export const usesIn = (named: Arguments): Use[] =>
  Object.values(named).filter((value) => value instanceof Use);

const kinds = { reads: 'read', updates: 'update', replaces: 'overwrite' } as const;

/** A view with more gaps counts as touching all that lies between them. */
const mostRuns = 65_536;

/** The bytes that a command touches. Given one of these, a kernel gets a pointer to the whole allocation. */
function accessOf({ kind, view }: Use): MemoryAccess {
  const memory = view.buffer[internal];
  if (kind === 'begins') return memory.updating;
  const size = elementSize(view);
  const [start, end] = spanOf(view);
  if (end - start === view.length && !view.strides.includes(0)) {
    if ((end - start) * size < memory.size)
      return memory.access(kinds[kind], start * size, (end - start) * size);
    return kind === 'reads'
      ? memory.reading
      : kind === 'updates'
        ? memory.updating
        : memory.replacing;
  }
  const runs = runsOf(view);
  const isListed = view.length <= mostRuns * runs.length;
  const access = memory.access(
    kinds[isListed || kind === 'reads' ? kind : 'updates'],
    start * size,
    (end - start) * size,
  );
  if (!isListed) return access;
  // A replay keeps `rows`, which must therefore hold no memory.
  const { origin } = memory;
  return {
    ...access,
    *rows() {
      for (const first of runs.starts()) {
        yield {
          start: origin + first * size,
          end: origin + (first + runs.length) * size,
        };
      }
    },
  };
}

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

/** The arguments in the kernel's order. */
export function inOrder(kernel: Kernel, named: Arguments): Argument[] {
  const list = slots.get(kernel) ?? entryOf(slots, kernel, () => slotsOf(kernel));
  const values: Argument[] = [];
  for (let index = 0; index < list.length; index++) {
    const { name, isIndex } = list[index] as Slot;
    const value = named[name] as Arguments[string];
    if (!(value instanceof Use)) values.push(isIndex ? 0 : value);
    else if (isIndex) values.push(firstIndexOf(value.view));
    else values.push(accessOf(value));
  }
  return values;
}
