/**
 * `filter`, `partition`, `unique` and `reduceByKey`, whose results' lengths depend on the data. At the call's
 * place in the queue they fill buffers of the input's length, which are trimmed once the host has the count.
 */
import { checkOptions } from '../../base/input.js';
import type { CommandOptions, DeviceBuffer, Queue, TypedArray } from '../../index.js';
import { reads, replaces } from '../core/arguments.js';
import { Call, trimmed } from '../core/call.js';
import { programOf, type Code } from '../core/operands.js';
import { checkColumns, checkInput, commandOptions, inShape, statedType } from '../core/options.js';
import { takesPtx, template } from '../core/programs.js';
import { scalars, typeOf, type Scalar, type ScalarName } from '../core/scalars.js';
import { firstArrayIn, Terms } from '../core/terms.js';
import { chunksOf, gridOf, isSerial, itemsOf } from '../core/tilings.js';
import type { BuffersFor, Columns, ElementsOf, Only, Operands } from '../core/types.js';
import type { Stated, SumsOf, TypeOptions } from '../core/types.js';
import { narrowed, reshaped, View, type DeviceArray } from '../core/view.js';
import kernel from '../kernels/compact.cl';
import groupScan from '../kernels/group-scan.cl';
import runTotals from '../kernels/run-totals.cl';
import { Fold } from './fold.js';
import { asBits, packed } from './map.js';
import {
  checkOperator,
  chooseOperator,
  operatorOptions,
  type OperatorOptions,
} from './operators.js';
import { sumType } from './reduce.js';
import { assertComparable } from './scan.js';

/** What compact.cl needs to know of a row whose columns have these types. */
function rowCode(types: readonly Scalar[], sides: readonly string[]): string {
  const columns = [...types.entries()].sort(([, a], [, b]) => b.size - a.size);
  const each = (spell: (column: number, type: string) => string, between = ' '): string =>
    columns.map(([column, type]) => spell(column, type.stored)).join(between);
  const outputs = (spell: (name: string, type: string) => string): string =>
    sides.map((side) => each((column, type) => spell(`${side}_${column}`, type), ', ')).join(', ');
  const put = (side: string): string =>
    `static inline void put_${side}(OUTPUTS, index_t place, row_t row) { ${
      sides.includes(side)
        ? each((column) => `${side}_${column}[place] = row.column_${column};`)
        : ''
    } }`;
  return `#define OUTPUTS ${outputs((name, type) => `global ${type} *${name}`)}
#define OUTPUT_NAMES ${outputs((name) => name)}
typedef struct { ${each((column, type) => `${type} column_${column};`)} } row_t;
static inline row_t row_at(OPERANDS, index_t k) {
  row_t row = { ${each((column) => `read_column_${column}(OPERAND_NAMES, k)`, ', ')} };
  return row;
}
${put('kept')}
${put('rest')}`;
}

const program = template(
  (v: {
    code: Code;
    types: string;
    hasRest: boolean;
    votes: boolean;
    group: number;
    items: number;
  }) =>
    programOf(
      { GROUP: v.group, ITEMS: v.items, HAS_REST: v.hasRest, VOTES: v.votes },
      v.code,
      rowCode(
        v.types.split(' ').map((name) => scalars[name as ScalarName]),
        v.hasRest ? ['kept', 'rest'] : ['kept'],
      ),
      groupScan,
      kernel,
    ),
);

/** What a call leaves to be trimmed: how many it has kept, and its buffers by name. */
interface Roomy {
  readonly kept: Promise<number>;
  readonly [name: `${string}_${number}`]: DeviceBuffer;
}

const countIn = (bytes: Buffer): number => Number(bytes.readBigInt64LE());

/** The buffers in their order. Those named `rest` have what was not kept. */
async function trim({ kept, ...buffers }: Roomy, queue: unknown): Promise<DeviceBuffer[]> {
  const named = Object.entries<DeviceBuffer>(buffers);
  try {
    const count = await kept;
    const { context } = named[0]?.[1] as DeviceBuffer;
    return trimmed(
      named.map(([name, buffer]) => [
        buffer,
        name.startsWith('rest') ? buffer.length - count : count,
      ]),
      (queue as Queue | undefined) ?? context.queue,
    );
  } finally {
    for (const [, buffer] of named) buffer.dispose();
  }
}

/**
 * For each column, its elements where the terms hold, and with `hasRest`, then the others. Flat columns may
 * have one more element than there are terms: the first, which is kept.
 */
function select(call: Call, terms: Terms, columns: readonly View[], hasRest: boolean): Roomy {
  const { length } = columns[0] as View;
  const tiling = call.tilings.reduce;
  const { group } = tiling;
  const bits = columns.map(asBits);
  const companions = Object.fromEntries(bits.map((column, number) => [`column_${number}`, column]));
  const { code, args } = terms.bind([[...terms.shape.keys()]], scalars.uint, 'truth', {
    companions,
  });
  const rowBytes = bits.reduce((bytes, column) => bytes + Math.max(typeOf(column, '').size, 4), 0);
  const items = isSerial(tiling) ? 32 : itemsOf(tiling, rowBytes);
  const types = bits.map(({ type }) => type).join(' ');
  const source = program({
    code,
    types,
    hasRest,
    votes: takesPtx(call.device) && group > 1,
    group,
    items,
  });
  const leastChunk = isSerial(tiling) ? tiling.leastChunk : 1;
  const { groups, chunk } = chunksOf(terms.length, { ...tiling, leastChunk }, items, call.device);
  const grid = gridOf(groups, tiling);
  Object.assign(args, { length: terms.length, lead: length - terms.length, chunk });
  const counts = call.temporary(scalars.uint, 2 * groups);
  const masks = call.temporary(scalars.uint, (groups * chunk) / 32);
  call.launch(source, 'count', grid, { ...args, counts: replaces(counts), masks: replaces(masks) });

  const buffers: Record<string, DeviceBuffer> = {};
  for (const side of hasRest ? ['kept', 'rest'] : ['kept']) {
    columns.forEach((column, number) => {
      const made = (buffers[`${side}_${number}`] = call.result(typeOf(column, call.name), length));
      args[`${side}_${number}`] = replaces(asBits(new View(made)));
    });
  }
  const total = call.temporary(scalars.long, 1);
  call.launch(source, 'compact', grid, {
    ...args,
    total: replaces(total),
    counts: reads(counts),
    masks: reads(masks),
  });
  return { kept: call.read(total, countIn), ...buffers };
}

export interface FilterOptions extends CommandOptions {
  /** The array whose elements are kept, or several in a list or an object. By default the first among the operands. */
  readonly from?: Columns;
}

type Chosen<Given extends Operands, Options> = Options extends { readonly from: infer From }
  ? BuffersFor<From>
  : DeviceBuffer<ElementsOf<Given>>;

/** The first operand that has an element for each index. */
function filteredIn({ values, length, formula }: Terms, caller: string): View {
  const whole = [...values.keys()].filter(
    (number) => (values[number] as Partial<View>).length === length,
  );
  const isTable = (number: number): boolean =>
    formula.tables.has(number) && !formula.elements.includes(number);
  const [first = whole[0], second] = whole.filter((number) => !isTable(number));
  // Among buffers of one element, a threshold cannot be told from the data.
  const isUnclear = length === 1 && second !== undefined && first !== formula.elements[0];
  if (first !== undefined && !isUnclear) return values[first] as View;
  throw new TypeError(
    `${caller}: it is not clear which buffer to take elements from. Name it in 'from'.`,
  );
}

async function selectWhere(
  caller: 'filter' | 'partition',
  condition: unknown,
  operands: unknown,
  given: unknown,
): Promise<unknown[]> {
  const options = checkOptions(given, ['from', ...commandOptions], caller);
  const subject = `${caller}: 'from'`;
  const from = options.from === undefined ? undefined : checkColumns(options.from, subject);
  const { context } = firstArrayIn(caller, ['', operands], from?.views[0]);
  const roomy = Call.repeat(caller, context, options, [condition, operands, given], (call) => {
    const terms = new Terms(call, condition as string, operands, { shape: from?.views[0]?.shape });
    const columns = (from?.views ?? [filteredIn(terms, caller)]).map((column) =>
      inShape(checkInput(column, subject, context), terms.shape, subject),
    );
    return select(call, terms, columns, caller === 'partition');
  });
  const buffers = await trim(roomy, options.queue);
  const sides = [buffers.splice(0, from?.views.length ?? 1), buffers];
  return sides.map((side) => from?.arranged(side) ?? side[0]);
}

/** The elements for which a condition holds, in their order: `filter('x > limit', { x, limit })`. */
export async function filter<
  Given extends Operands,
  const Options extends FilterOptions = CommandOptions,
>(
  condition: string,
  operands: Given,
  options?: Only<Options, FilterOptions>,
): Promise<Chosen<Given, Options>> {
  const [kept] = await selectWhere('filter', condition, operands, options);
  return kept as Chosen<Given, Options>;
}

/** What `filter` keeps, and the rest, each in its order. */
export async function partition<
  Given extends Operands,
  const Options extends FilterOptions = CommandOptions,
>(
  condition: string,
  operands: Given,
  options?: Only<Options, FilterOptions>,
): Promise<Record<'kept' | 'rest', Chosen<Given, Options>>> {
  const [kept, rest] = await selectWhere('partition', condition, operands, options);
  return { kept, rest } as Record<'kept' | 'rest', Chosen<Given, Options>>;
}

/** All elements in their order, along one axis. */
const flattened = (call: Call, view: View): View => reshaped(packed(call, view), [view.length]);

/** Whether a run of equal neighbours starts at each key after the first. As in a `Map`, NaN equals NaN. */
function headsOf(call: Call, keys: View): Terms {
  const count = Math.max(keys.length - 1, 0);
  const [x, y] = [narrowed(keys, 0, keys.length - count, count), narrowed(keys, 0, 0, count)];
  return new Terms(call, 'x != y && (x == x || y == y)', { x, y });
}

/** The first element of each run of equal ones. After `sort`, those are the distinct values. */
export async function unique<Data extends TypedArray>(
  array: DeviceArray<Data>,
  options?: CommandOptions,
): Promise<DeviceBuffer<Data>> {
  const checked = checkOptions(options, commandOptions, 'unique');
  const view = checkInput(array, 'unique: the input');
  const roomy = Call.repeat('unique', view.context, checked, [array, options], (call) => {
    const keys = flattened(call, view);
    return select(call, headsOf(call, keys), [keys], false);
  });
  const [heads] = await trim(roomy, checked.queue);
  return heads as DeviceBuffer<Data>;
}

export interface ReduceByKeyOptions extends TypeOptions, OperatorOptions {}

type Totals<Data, Options> = Options extends { readonly operator: infer Name }
  ? Name extends 'sum'
    ? SumsOf<Data>
    : Data
  : SumsOf<Data>;

/**
 * For each run of equal keys, the key and the sum of its values, or the result of another `operator`.
 * Sums of integers are 64 bits wide.
 */
export async function reduceByKey<
  Keys extends TypedArray,
  Values extends TypedArray,
  const Options extends ReduceByKeyOptions = CommandOptions,
>(
  keys: DeviceArray<Keys>,
  values: DeviceArray<Values>,
  options?: Only<Options, ReduceByKeyOptions>,
): Promise<{
  keys: DeviceBuffer<Keys>;
  values: DeviceBuffer<Stated<Options, Totals<Values, Options>>>;
}> {
  const caller = 'reduceByKey';
  const checked = checkOptions(options, ['type', ...operatorOptions, ...commandOptions], caller);
  const given = checkInput(keys, `${caller}: keys`);
  assertComparable(given, `${caller}: keys`);
  const roomy = Call.repeat(caller, given.context, checked, [keys, values, options], (call) => {
    const subject = `${caller}: values`;
    const x = flattened(
      call,
      inShape(checkInput(values, subject, given.context), given.shape, subject),
    );
    const flat = flattened(call, given);
    const stated = statedType(checked, caller);
    const terms = new Terms(call, 'x', { x }, { stated });
    const { formula, length } = terms;
    const type =
      stated ?? (checkOperator(checked, caller) === 'sum' ? sumType(formula.type) : formula.type);
    const operator = chooseOperator(call, checked, formula, type);
    const [heads, totals] = [call.result(typeOf(flat, caller), length), call.result(type, length)];
    const total = new View(call.temporary(scalars.long, 1));
    const companions = { keys: flat, bits: asBits(flat) };
    const fold = new Fold(call, {
      terms,
      coordinates: [[], [0]],
      operator,
      type,
      emitter: runTotals,
      companions,
    });
    if (length === 0) call.zero(total.buffer);
    else
      fold.scan({
        heads: replaces(asBits(new View(heads))),
        out: replaces(totals),
        total: replaces(total),
      });
    return { kept: call.read(total.buffer, countIn), kept_0: heads, kept_1: totals };
  });
  const [heads, totals] = await trim(roomy, checked.queue);
  return { keys: heads, values: totals } as never;
}
