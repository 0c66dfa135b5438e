/** `sort`, `argsort` and `topK`. All are stable, and order floats as `TypedArray.prototype.sort` does. */
import { checkBoolean, checkCount, checkOptions } from '../base/input.js';
import type { CommandOptions, DeviceBuffer, TypedArray } from '../index.js';
import { Call, checkElements, commandOptions, indexType, outputOptions } from './call.js';
import { radixSelect, radixSort } from './radix.js';
import type { Only, OutputOptions, Stated, TypeOptions } from './types.js';

export interface SortOptions extends CommandOptions {
  /** Puts the greatest key first. Equal keys still keep their order. */
  readonly descending?: boolean;
  /** Moved along with the keys. */
  readonly values?: DeviceBuffer;
}

export interface ArgsortOptions extends OutputOptions, Pick<SortOptions, 'descending'> {}

export interface TopOptions extends TypeOptions {
  /** Takes the least elements, and puts the least first. */
  readonly smallest?: boolean;
}

/** Sorts `keys` in place, and returns that buffer. */
export function sort<Keys extends DeviceBuffer>(keys: Keys, options?: SortOptions): Keys {
  const checked = checkOptions(options, ['values', 'descending', ...commandOptions], 'sort');
  const descending = checkBoolean(checked.descending, "sort: 'descending'") ?? false;
  const values = (checked.values ?? null) as DeviceBuffer | null;
  checkElements(keys, 'sort: keys');
  if (checked.values !== undefined) checkElements(values, "sort: 'values'", keys);
  if (values?.overlaps(keys)) throw new RangeError("sort: 'values' overlaps the keys.");
  const pairs = { keys, values };
  Call.run('sort', keys.context, checked, (call) => radixSort(call, pairs, pairs, descending));
  return keys;
}

/** The indices of the keys in their sorted order. The keys stay as they are. */
export function argsort<Options extends ArgsortOptions = CommandOptions>(
  keys: DeviceBuffer,
  options?: Only<Options, ArgsortOptions>,
): DeviceBuffer<Stated<Options, Uint32Array>>;
export function argsort(keys: DeviceBuffer, given?: unknown): DeviceBuffer {
  const options = checkOptions(given, ['descending', ...outputOptions], 'argsort');
  const descending = checkBoolean(options.descending, "argsort: 'descending'") ?? false;
  checkElements(keys, 'argsort: keys');
  const type = indexType(options, keys.length - 1, 'argsort');
  return Call.run('argsort', keys.context, options, (call) => {
    const indices = call.result(type.name, keys.length, options.into);
    const from = { keys: call.apartFrom(indices, keys), values: null };
    radixSort(call, from, { keys: null, values: indices }, descending);
    return indices;
  });
}

/** The `k` greatest elements, greatest first, and their indices. A shorter buffer gives all it has. */
export function topK<Data extends TypedArray, Options extends TopOptions = CommandOptions>(
  buffer: DeviceBuffer<Data>,
  k: number,
  options?: Only<Options, TopOptions>,
): { values: DeviceBuffer<Data>; indices: DeviceBuffer<Stated<Options, Uint32Array>> };
export function topK(buffer: DeviceBuffer, k: number, given?: unknown): object {
  const options = checkOptions(given, ['smallest', 'type', ...commandOptions], 'topK');
  const descending = !checkBoolean(options.smallest, "topK: 'smallest'");
  checkElements(buffer, 'topK: the input');
  const count = Math.min(checkCount(k, 'topK: k'), buffer.length);
  const type = indexType(options, buffer.length - 1, 'topK');
  return Call.run('topK', buffer.context, options, (call) => {
    const top = { keys: call.result(buffer.type, count), values: call.result(type.name, count) };
    radixSelect(call, buffer, top, descending);
    radixSort(call, top, top, descending);
    return { values: top.keys, indices: top.values };
  });
}
