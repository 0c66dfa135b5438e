/**
 * `filter`, `partition`, `unique` and `reduceByKey`: scans that find where each result goes. How many
 * there are is known only afterwards, so results go to buffers of the input's length. That happens at
 * the call's place in the queue; they are then copied to buffers that fit.
 */
import { checkOptions } from '../base/input.js';
import type { CommandOptions, DeviceBuffer, TypedArray } from '../index.js';
import {
  Call,
  checkBuffer,
  checkElements,
  commandOptions,
  statedType,
  type GivenOptions,
} from './call.js';
import { runScan } from './fold.js';
import { chooseOperator, operatorOptions, segmented, sumWithin } from './operators.js';
import type { OperatorOptions } from './operators.js';
import { store } from './prelude.js';
import { runHooks } from './runs.js';
import { countType, sumType, typeOf, type Scalar } from './scalars.js';
import { Terms } from './terms.js';
import type { ElementsOf, Only, Operands, Stated, SumsOf, TypeOptions } from './types.js';

/**
 * `launch` fills the start of some buffers, and says in `count` how many elements it has kept. `lengths`
 * gives what that means for each buffer.
 */
async function compact(
  caller: string,
  { context, length }: Terms,
  options: GivenOptions,
  types: readonly Scalar[],
  launch: (call: Call, count: DeviceBuffer, roomy: readonly DeviceBuffer[]) => void,
  lengths = (kept: number): number[] => types.map(() => kept),
): Promise<DeviceBuffer[]> {
  const { roomy, read, queue } = Call.run(caller, context, options, (call) => {
    const buffers = types.map(({ name }) => call.result(name, length));
    const count = call.temporary('long', 1);
    if (length === 0) void count.fill(0, call.placement);
    launch(call, count, buffers);
    return { roomy: buffers, read: count.read({ queue: call.queue }), queue: call.queue };
  });
  let results: DeviceBuffer[] = [];
  try {
    const used = lengths(Number((await read)[0]));
    results = Call.run(caller, context, { queue }, (call) =>
      roomy.map((buffer, index) => {
        if (used[index] === length) return buffer;
        const fitting = call.result(buffer.type, used[index] as number);
        void buffer.copyTo(fitting, { length: fitting.length, queue });
        return fitting;
      }),
    );
    return results;
  } finally {
    for (const buffer of roomy) if (!results.includes(buffer)) buffer.dispose();
  }
}

/** Elements are moved as bits, so that they arrive unchanged, and types of one size share a kernel. */
const selectHooks = ({ bits }: Scalar, counter: Scalar, withRest: boolean): string => `
typedef ${counter.name} output_t;
typedef struct { ${bits} element, kept; } item_t;
static inline item_t item_of(${bits} element, int kept) {
  item_t item = { element, kept };
  return item;
}
#define ITEM(i) item_of(ELEMENT(i), TERM(i))
#define OUTPUTS WRITES(long, count), WRITES(${bits}, chosen), WRITES(${bits}, rest)
#define OUTPUT(before, term, after) before
#if ${Number(withRest)}
#define PUT(i, item, before) *(item.kept ? chosen + before : rest + (i) - before) = item.element
#elif GROUP == 1
// A CPU cannot predict which are kept. So it stores each, where the chunk's next kept one will go.
#define PUT(i, item, before) if (!partials || before < closing) chosen[before] = item.element
#else
#define PUT(i, item, before) if (item.kept) chosen[before] = item.element
#endif
#define EMIT(i, item, before) \\
  PUT(i, item, before); \\
  if ((i) == length - 1) *count = before + item.kept
`;

const elementHooks = ({ bits }: Scalar): string => `
#define INPUTS OPERANDS, READS(${bits}, elements)
#define INPUT_NAMES OPERAND_NAMES, elements, elements_at
#define ELEMENT(i) elements[elements_at + (i)]`;

const keyBits = ({ bits }: Scalar): string => `
#define ELEMENT(i) ((global const ${bits} *)keys)[keys_at + (i)]`;

/** Keeps the elements for which `terms` hold, or without a `condition`, the heads of runs. */
function select(
  caller: 'filter' | 'partition' | 'unique',
  terms: Terms,
  elements: DeviceBuffer,
  options: GivenOptions,
): Promise<DeviceBuffer[]> {
  const type = typeOf(elements, `${caller}: 'from'`);
  const counter = countType(terms.length);
  const [byRuns, withRest] = [caller === 'unique', caller === 'partition'];
  const launch = (call: Call, count: DeviceBuffer, roomy: readonly DeviceBuffer[]): void => {
    const [chosen = null, rest = null] = roomy.map((buffer) => buffer.as(type.bits));
    void runScan(call, {
      terms,
      operator: sumWithin(counter),
      key: [caller, byRuns ? type : type.bits],
      values: () => terms.truthSource(),
      hooks: () =>
        (byRuns
          ? `${runHooks(type)}${keyBits(type)}\n#define TERM(i) IS_HEAD(i)`
          : elementHooks(type)) + selectHooks(type, counter, withRest),
      outputs: [count, chosen, rest],
      inputs: [byRuns ? elements : elements.as(type.bits)],
      bytes: counter.size,
    });
  };
  const types = withRest ? [type, type] : [type];
  return compact(caller, terms, options, types, launch, (kept) => [kept, terms.length - kept]);
}

export interface FilterOptions extends CommandOptions {
  /** The buffer whose elements are kept. By default the first among the operands. */
  readonly from?: DeviceBuffer;
}

type Chosen<Given extends Operands, Options> = Options extends {
  readonly from: DeviceBuffer<infer Data>;
}
  ? DeviceBuffer<Data>
  : DeviceBuffer<ElementsOf<Given>>;

function selectWhere(
  caller: 'filter' | 'partition',
  condition: string,
  operands: unknown,
  given: unknown,
): Promise<DeviceBuffer[]> {
  const options = checkOptions(given, ['from', ...commandOptions], caller);
  const subject = `${caller}: 'from'`;
  const from = options.from === undefined ? undefined : checkBuffer(options.from, subject);
  const terms = new Terms(caller, condition, operands, from);
  return select(caller, terms, checkBuffer(from ?? terms.first, subject, terms.first), options);
}

/** The elements for which a condition holds, in their order: `filter('x > limit', { x, limit })`. */
export async function filter<
  Given extends Operands,
  Options extends FilterOptions = CommandOptions,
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
  Options extends FilterOptions = CommandOptions,
>(
  condition: string,
  operands: Given,
  options?: Only<Options, FilterOptions>,
): Promise<Record<'kept' | 'rest', Chosen<Given, Options>>> {
  const [kept, rest] = await selectWhere('partition', condition, operands, options);
  return { kept, rest } as Record<'kept' | 'rest', Chosen<Given, Options>>;
}

/** The first element of each run of equal ones. After `sort`, those are the distinct values. */
export async function unique<Data extends TypedArray>(
  buffer: DeviceBuffer<Data>,
  options?: CommandOptions,
): Promise<DeviceBuffer<Data>> {
  const checked = checkOptions(options, commandOptions, 'unique');
  const [heads] = await select('unique', Terms.of('unique', buffer), buffer, checked);
  return heads as DeviceBuffer<Data>;
}

/** A run's first element writes its key, and its last the total. */
const totalHooks = (keyType: Scalar, type: Scalar): string => `
${runHooks(keyType)}${keyBits(keyType)}
typedef struct { long run; ${type.computed} total; } output_t;
static inline output_t output_of(state_t after) {
  output_t output = { after.runs - 1, inner_result(after.run) };
  return output;
}
#define TERM(i) term_of(VALUE(i), IS_HEAD(i))
#define OUTPUTS WRITES(long, count), WRITES(${keyType.bits}, heads), WRITES(${type.name}, totals)
#define OUTPUT(before, term, after) output_of(after)
#define EMIT(i, item, output) \\
  if (IS_HEAD(i)) heads[output.run] = ELEMENT(i); \\
  if ((i) == length - 1 || IS_HEAD((i) + 1)) ${store(type, 'totals', 'output.run', 'output.total')}; \\
  if ((i) == length - 1) *count = output.run + 1
`;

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
  keys: DeviceBuffer<Keys>,
  values: DeviceBuffer<Values>,
  options?: Only<Options, ReduceByKeyOptions>,
): Promise<{
  keys: DeviceBuffer<Keys>;
  values: DeviceBuffer<Stated<Options, Totals<Values, Options>>>;
}> {
  const caller = 'reduceByKey';
  const checked = checkOptions(options, ['type', ...operatorOptions, ...commandOptions], caller);
  const keyType = checkElements(keys, `${caller}: keys`);
  const terms = Terms.of(caller, checkBuffer(values, `${caller}: values`, keys), 'values');
  const sums = (checked.operator ?? 'sum') === 'sum';
  const type = statedType(checked, caller) ?? (sums ? sumType(terms.type) : terms.type);
  const operator = segmented(chooseOperator(checked, type, caller));
  const launch = (call: Call, count: DeviceBuffer, roomy: readonly DeviceBuffer[]): void => {
    const [heads, totals] = roomy as [DeviceBuffer, DeviceBuffer];
    void runScan(call, {
      terms,
      operator,
      key: [caller, keyType, type],
      values: () => terms.source(type, 'cast'),
      hooks: () => totalHooks(keyType, type),
      outputs: [count, heads.as(keyType.bits), totals],
      inputs: [keys],
      bytes: 16,
    });
  };
  const [heads, totals] = await compact(caller, terms, checked, [keyType, type], launch);
  return { keys: heads, values: totals } as never;
}
