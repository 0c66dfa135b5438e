/** `searchSorted`: a binary search for each value. */
import { checkChoice, checkOptions } from '../../base/input.js';
import type { CommandOptions } from '../../index.js';
import { reads, replaces } from '../core/arguments.js';
import { Call } from '../core/call.js';
import { functionOf, outputCode, programOf, type Code } from '../core/operands.js';
import { checkInput, indexType, outputOptions } from '../core/options.js';
import { hasDoubles, template, typedefs } from '../core/programs.js';
import { load, scalars, typeOf, type Scalar } from '../core/scalars.js';
import { Terms } from '../core/terms.js';
import { chunksOf, gridOf } from '../core/tilings.js';
import type { Only, OutputOptions, Returned } from '../core/types.js';
import { mayOverlap, spellShape, type DeviceArray, type View } from '../core/view.js';
import kernel from '../kernels/search.cl';
import { produce } from './map.js';
import { assertOrdered } from './operators.js';
import { positionType } from './sorting.js';

export interface SearchOptions extends OutputOptions {
  /** Whether a value goes before the elements that equal it, which is the default, or after them. */
  readonly side?: 'left' | 'right';
}

/** Whether a value goes after an element. NaN goes last. */
const sides = {
  left: 'element < value || (value != value && element == element)',
  right: 'element <= value || value != value',
};

interface Variant extends Record<'element' | 'value' | 'position' | 'type', Scalar> {
  readonly code: Code;
  readonly side: keyof typeof sides;
  readonly doubles: boolean;
  readonly group: number;
  readonly items: number;
}

const program = template(({ element, value, ...v }: Variant) => {
  const setting = { caller: 'searchSorted', stated: undefined, hasDoubles: v.doubles };
  return programOf(
    { GROUP: v.group, ITEMS: v.items },
    v.code,
    outputCode(v.type),
    typedefs({ element_t: element.stored, seen_t: element.computed, position_t: v.position.name }),
    `#define ELEMENT(array, index) ${load(element, 'array', 'index')}`,
    functionOf('follows', [sides[v.side], { value, element }], scalars.int, setting),
    kernel,
  );
});

/** For each value, the index at which it would be put into `sorted`, to keep that in ascending order. */
export function searchSorted<Options extends SearchOptions = CommandOptions>(
  sorted: DeviceArray,
  values: DeviceArray,
  options?: Only<Options, SearchOptions>,
): Returned<Options, Uint32Array>;
export function searchSorted(sorted: unknown, values: unknown, given?: unknown): DeviceArray {
  const caller = 'searchSorted';
  const options = checkOptions(given, ['side', ...outputOptions], caller);
  const side = checkChoice(options.side ?? 'left', sides, `${caller}: 'side'`);
  const table = checkInput(sorted, `${caller}: the sorted array`);
  const x = checkInput(values, `${caller}: values`, table.context);
  if (table.shape.length !== 1) {
    throw new RangeError(
      `${caller}: the sorted array needs one axis, but has the shape ${spellShape(table.shape)}.`,
    );
  }
  const [element, value] = [typeOf(table, caller), typeOf(x, caller)];
  for (const type of [element, value]) assertOrdered(type, caller);
  const type = indexType(options, table.length, caller);
  return Call.repeat(caller, x.context, options, [sorted, values, given], (call) => {
    const isNeeded = (out: View): boolean => mayOverlap(out, table) || mayOverlap(out, x);
    return produce(call, [type, x.shape], options.into, isNeeded, (out) => {
      const tiling = call.tilings.map;
      const [{ group }, items] = [tiling, Math.min(tiling.items, 16)];
      const { code, args } = new Terms(call, 'x', { x }).bind(
        [[...x.shape.keys()]],
        value,
        'exact',
      );
      const position = positionType(table.length);
      const source = program({
        code,
        element,
        value,
        position,
        type,
        side,
        doubles: hasDoubles(call.device),
        group,
        items,
      });
      // Few values are spread over all compute units, though a work-item then has only one.
      const areFew = x.length < group * items * call.device.info.maxComputeUnits;
      const { groups, chunk } = chunksOf(
        x.length,
        { ...tiling, leastChunk: tiling.leastChunk / 16 },
        areFew ? 1 : items,
        call.device,
        32,
      );
      const own = {
        out: replaces(out),
        sorted: reads(table),
        stride: table.strides[0] as number,
        count: table.length,
        length: x.length,
        chunk,
      };
      call.launch(source, 'search_sorted', gridOf(groups, tiling), Object.assign(args, own));
    });
  });
}
