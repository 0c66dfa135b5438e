/** `gather` and `scatter`: moving elements by index. An index out of range fails the command. */
import { checkOptions, mismatch } from '../base/input.js';
import type { CommandOptions, DeviceBuffer, TypedArray } from '../index.js';
import { Call, checkElements, commandOptions, statedType } from './call.js';
import { prelude } from './prelude.js';
import type { Scalar } from './scalars.js';
import { chunksOf } from './core/tilings.js';

export type IndexArray = Exclude<TypedArray, Float32Array | Float64Array>;

export interface MoveOptions<Data extends TypedArray = TypedArray> extends CommandOptions {
  /** The buffer, or part of one, that takes the elements. By default a new one. */
  readonly into?: DeviceBuffer<Data>;
}

type Move = 'gather' | 'scatter';

const source = (move: Move, { bits }: Scalar, indexType: Scalar): string => `
#include <clhost/assert.h>
#define TO(i, index) ${move === 'gather' ? 'i' : 'index'}
#define FROM(i, index) ${move === 'gather' ? 'index' : 'i'}

kernel SIZED void ${move}(WRITES(${bits}, out), READS(${bits}, elements),
    READS(${indexType.name}, indices), const long length, const int chunk, const ulong bound) {
  bool every_index_is_in_range = true;
  const long end = END;
  for (long at = BEGIN; at < end; at += TILE) {
    // As unsigned numbers, negative indices are out of range too.
    ulong index[ITEMS];
    ${bits} element[ITEMS];
    EACH(j) index[j] = indices[indices_at + min(at + STRIPED(j), end - 1)];
    EACH(j) every_index_is_in_range &= index[j] < bound;
    if (!every_index_is_in_range) break;
    EACH(j) element[j] = elements[elements_at + FROM(min(at + STRIPED(j), end - 1), index[j])];
    EACH(j) if (at + STRIPED(j) < end) out[out_at + TO(at + STRIPED(j), index[j])] = element[j];
  }
  assert(every_index_is_in_range);
}`;

function run(move: Move, elements: DeviceBuffer, indices: DeviceBuffer, given: unknown): never {
  const options = checkOptions(given, ['into', ...commandOptions], move);
  const type = checkElements(elements, `${move}: the input`);
  const subject = `${move}: indices`;
  const indexType = checkElements(indices, subject, move === 'scatter' ? elements : undefined);
  if (indexType.kind === 'float') throw mismatch(subject, 'a buffer of integers', indices);
  statedType({ type: type.name, into: options.into }, move);
  const { length } = indices;
  return Call.run(move, elements.context, options, (call) => {
    const into = options.into as DeviceBuffer | undefined;
    const out = (move === 'scatter' && into) || call.result(type.name, length, into);
    if (move === 'scatter' && !into) void out.fill(0, call.placement);
    const shape = call.shapes.map;
    const template = {
      shape,
      key: [move, type.bits, indexType],
      source: () => prelude(shape, shape.items) + source(move, type, indexType),
    };
    const { groups, chunk } = chunksOf(length, shape, shape.items, call.queue.device);
    const inputs = [call.apartFrom(out, elements).as(type.bits), call.apartFrom(out, indices)];
    const bound = (move === 'gather' ? elements : out).length;
    void call.launch(
      template,
      move,
      groups,
      [out.as(type.bits)],
      [...inputs, length, chunk, bound],
    );
    return out as never;
  });
}

/** `result[i] = buffer[indices[i]]`. */
export function gather<Data extends TypedArray>(
  buffer: DeviceBuffer<Data>,
  indices: DeviceBuffer<IndexArray>,
  options?: MoveOptions<Data>,
): DeviceBuffer<Data> {
  return run('gather', buffer, indices, options);
}

/**
 * `result[indices[i]] = buffer[i]`. `into` may have any length, and keeps its other elements. Where an
 * index repeats, any one of its elements is stored.
 */
export function scatter<Data extends TypedArray>(
  buffer: DeviceBuffer<Data>,
  indices: DeviceBuffer<IndexArray>,
  options?: MoveOptions<Data>,
): DeviceBuffer<Data> {
  return run('scatter', buffer, indices, options);
}
