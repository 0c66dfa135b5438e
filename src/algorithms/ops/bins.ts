/** What `histogram` and `scatter` share: each term names a bin, whose cell is then changed. */
import { replaces, updates, type Arguments } from '../core/arguments.js';
import type { Call } from '../core/call.js';
import { programOf, type Code } from '../core/operands.js';
import type { Given } from '../core/options.js';
import { hasDoubles, takesPtx, template, typedefs } from '../core/programs.js';
import {
  checkValue,
  complexOf,
  isInteger,
  literal,
  scalars,
  typeOf,
  type Scalar,
} from '../core/scalars.js';
import { Terms } from '../core/terms.js';
import { chunksOf, gridOf, isSerial, itemsOf, type Tiling } from '../core/tilings.js';
import { narrowed, reshaped, View } from '../core/view.js';
import { faultNames } from '../expression/values.js';
import accumulateKernel from '../kernels/accumulate.cl';
import binsKernel from '../kernels/bins.cl';
import { Fold } from './fold.js';
import { compute, copy } from './map.js';
import {
  assertOrdered,
  checkOperator,
  chooseOperator,
  identityOf,
  operateCode,
} from './operators.js';
import type { OperatorOptions } from './operators.js';

export interface Binning {
  readonly terms: Terms;
  readonly term: Scalar;
  /** A `number` or an `index` is that of its bin, and an index out of range fails the command. */
  readonly by: 'range' | 'number' | 'index';
  /** For the kernels' `BINNING`. */
  readonly args: Arguments;
}

/** The most turns that `bin_of` loops. */
const searchTurns = 32;

interface Variant extends Pick<Binning, 'term' | 'by'> {
  readonly code: Code;
  readonly kernel: string;
  readonly cell: Scalar;
  /** For `accumulate`: the operator's expression and identity. */
  readonly operator: string | undefined;
  readonly identity: string | undefined;
  readonly value: Scalar | undefined;
  readonly caller: string;
  readonly doubles: boolean;
  readonly ptx: boolean;
  readonly localBins: number;
  readonly group: number;
  readonly items: number;
}

const program = template(({ term, by, cell, operator, ...v }: Variant) => {
  const adds = operator === 'a + b';
  const addsIntegers = adds && isInteger(cell) && (v.value?.size ?? 8) < 8;
  // Too few narrow integers fit in a buffer to overflow a cell.
  const text = addsIntegers ? '(long)(a + b)' : operator;
  const toComplex =
    cell.kind === 'complex' ? `(${cell.computed})((value).x, (value).y)` : undefined;
  return programOf(
    {
      GROUP: v.group,
      ITEMS: v.items,
      LOCAL_BINS: v.localBins,
      IS_RANGED: by === 'range',
      IS_REAL: !isInteger(term),
      OUT_OF_RANGE: by === 'index' ? 1 << faultNames.indexOf('every_index_is_in_range') : 0,
      CELL_BYTES: cell.size,
      ADDS_INTEGERS: addsIntegers,
      ADDS_IN_PTX: adds && cell === scalars.double && v.ptx,
    },
    v.code,
    typedefs({
      cell_t: cell.stored,
      value_t: cell.stored,
      word_t: cell.size === 8 ? 'ulong' : 'uint',
      scale_t: term === scalars.double ? 'double' : 'float',
    }),
    `#define IDENTITY ${v.identity ?? 0}\n#define CELL(value) ${toComplex ?? '(cell_t)(value)'}`,
    text ? operateCode(text, cell, v.caller, v.doubles) : '',
    { text: binsKernel, faults: by === 'index' ? ['every_index_is_in_range'] : [] },
    v.kernel,
  );
});

interface Binned {
  readonly kernel: string;
  readonly name: string;
  readonly tiling: Tiling;
  readonly cells: View;
  /** Whether the cells start from the identity, or else from what they hold. */
  readonly clears: boolean;
  readonly values?: View;
  readonly operator?: string;
  readonly identity?: string;
  /** The most work-groups of one launch. */
  readonly tables?: number;
}

export function launchBinned(
  call: Call,
  { terms, term, by, args: binning }: Binning,
  job: Binned,
): void {
  const { device, name: caller } = call;
  const { kernel, tiling, cells, values, operator, identity, tables = Infinity } = job;
  const cell = typeOf(cells, caller);
  const { code, args } = terms.bind([[...terms.shape.keys()]], term, 'exact', {
    companions: values && { values },
  });
  const items = isSerial(tiling) ? 1 : Math.min(itemsOf(tiling, term.size), values ? 8 : 16);
  const source = program({
    code,
    kernel,
    term,
    by,
    cell,
    operator,
    identity,
    value: values && typeOf(values, caller),
    caller,
    doubles: hasDoubles(device),
    ptx: takesPtx(device),
    localBins: Math.min(
      device.info.localMemSize >>> (values ? 4 : 3),
      isSerial(tiling) ? 2 ** 18 : 4096,
    ),
    group: tiling.group,
    items,
  });
  if (job.clears) {
    const { groups, chunk } = chunksOf(
      cells.length,
      { ...tiling, groupsPerUnit: call.tilings.map.groupsPerUnit },
      8,
      device,
    );
    const own = { cells: replaces(cells), length: cells.length, chunk };
    call.launch(source, 'clear', gridOf(groups, tiling), own);
  }
  const leastChunk = Math.max(tiling.leastChunk, terms.length / tables);
  const { groups, chunk } = chunksOf(
    terms.length,
    { ...tiling, leastChunk },
    items,
    device,
    searchTurns,
  );
  for (let done = 0; done < groups; done += tables) {
    const own = {
      cells: updates(cells),
      stride: cells.shape.at(-1) as number,
      first: done * chunk,
      length: terms.length,
      chunk,
    };
    call.launch(source, job.name, gridOf(Math.min(groups - done, tables), tiling), {
      ...args,
      ...binning,
      ...own,
    });
  }
}

/** What values are combined in: sums in 64 bits, and all in at least the 32 that atomics take. */
function cellType(call: Call, value: Scalar, result: Scalar, adds: boolean): Scalar {
  if (value.kind === 'complex')
    return adds && hasDoubles(call.device) ? complexOf(scalars.double) : value;
  if (!isInteger(value) || (!adds && !isInteger(result))) {
    const isWide = [value, result].includes(scalars.double) || (adds && hasDoubles(call.device));
    return isWide ? scalars.double : scalars.float;
  }
  if (adds) return value === scalars.ulong ? value : scalars.long;
  return result.size < 4 ? scalars.int : result;
}

/** Combines `values` in their bins, into `out`, which is flat. With `keeps`, each bin starts from its element of that. */
export function accumulate(
  call: Call,
  binning: Binning,
  values: View,
  options: Given<OperatorOptions>,
  [out, keeps]: readonly [View, boolean],
): void {
  const { name: caller, device } = call;
  const named = checkOperator(options, caller);
  const [value, type] = [typeOf(values, caller), typeOf(out, caller)];
  const isExtreme = named === 'min' || named === 'max';
  if (isExtreme) assertOrdered(value, caller);
  if ((value.kind === 'complex') !== (type.kind === 'complex')) {
    throw new TypeError(`${caller}: values of ${value.name} cannot give a result of ${type.name}.`);
  }
  const cell = cellType(call, value, type, named === 'sum');
  const start = isExtreme
    ? identityOf(isInteger(cell) ? type : cell, named)
    : checkValue(options.identity ?? 0, cell, `${caller}: 'identity'`);
  const operator = named === 'sum' ? 'a + b' : isExtreme ? `${named}(a, b)` : named;

  const hasAtomics =
    cell.size === 4 ||
    (cell.size === 8 && device.info.extensions.includes('cl_khr_int64_base_atomics'));
  const tiling = hasAtomics ? call.tilings.reduce : { ...call.tilings.reduce, group: 1 };
  // Tables cost less than the values do, and are not needed beside atomics.
  const wanted = chunksOf(values.length, tiling, 1, device).groups;
  const tables = isSerial(tiling)
    ? Math.max(Math.min(wanted, Math.floor(values.length / (4 * out.length || 1))), 1)
    : 1;
  const isDirect = tables === 1 && cell === type;
  const cells = isDirect
    ? out
    : new View(call.temporary(cell, tables * out.length), [tables, out.length]);
  if (tables > 1 && keeps) compute(call, 'start', { start }, cells);
  if (keeps && !isDirect) copy(call, out, reshaped(narrowed(cells, 0, 0, 1), out.shape));
  const job = {
    kernel: accumulateKernel,
    name: 'accumulate',
    tiling,
    cells,
    clears: !keeps,
    values,
    operator,
    identity: literal(start, cell),
  };
  launchBinned(call, binning, isSerial(tiling) ? { ...job, tables } : job);

  if (isDirect) return;
  if (tables === 1) {
    copy(call, reshaped(cells, out.shape), out);
    return;
  }
  const terms = new Terms(call, 'x', { x: cells });
  new Fold(call, {
    terms,
    coordinates: [[1], [0]],
    operator: chooseOperator(call, options, terms.formula, cell),
    type,
  }).reduce(out);
}
