/** `histogram`: each work-group counts its chunk in local memory, and adds that to the result. */
import { checkCount, checkList, checkOptions } from '../base/input.js';
import type { DeviceBuffer } from '../index.js';
import { Call, indexType, outputOptions, type Input } from './call.js';
import { prelude } from './prelude.js';
import { scalars, type Scalar } from './scalars.js';
import { chunksOf } from './core/tilings.js';
import { conversionTo, Terms } from './terms.js';
import type { Only, Operands, OutputOptions, Stated } from './types.js';

export interface HistogramOptions extends OutputOptions {
  /** How many counts there are. */
  readonly bins: number;
  /**
   * Cut into bins of equal width, of which only the last includes its upper end. Without a range, the
   * terms must be integers, and are themselves the numbers of their bins.
   */
  readonly range?: readonly [low: number, high: number];
}

/** The most that `bin_of` loops. */
const searchTurns = 32;

const numbered = `
#define BINNING const int bins
#define BIN(term) ((ulong)(term) < bins ? (int)(term) : -1)`;

const ranged = ({ kind }: Scalar): string => `
// Arithmetic only guesses the bin, since it rounds. The edges decide.
static inline int bin_of(term_t term, global const term_t *edges, int bins, term_t highest,
    float skipped, ${kind === 'float' ? 'term_t' : 'float'} scale) {
  const term_t lowest = edges[0];
  if (!(term >= lowest && term <= highest)) return -1;
  const float guess = skipped + ${kind === 'float' ? '(term - lowest)' : '((ulong)term - (ulong)lowest)'} * scale;
  int bin = guess < bins ? min((int)guess, bins - 1) : bins - 1;
  if (term >= edges[bin] && (bin + 1 == bins || term < edges[bin + 1])) return bin;
  bin = 0;
  for (int step = 1 << (31 - clz(bins)); step > 0; step /= 2) {
    if (bin + step < bins && term >= edges[bin + step]) bin += step;
  }
  return bin;
}
#define BINNING const int bins, READS(term_t, edges), const term_t highest, const float skipped, \\
  const ${kind === 'float' ? 'term_t' : 'float'} scale
#define BIN(term) bin_of(term, edges, bins, highest, skipped, scale)`;

const kernel = `
// OpenCL 1.2 has atomics of 32 bits only, so a wider count carries into its second word.
static inline void add(global count_t *count, uint more) {
  global uint *words = (global uint *)count;
  const bool carries = atomic_add(words, more) > UINT_MAX - more;
  if (sizeof(count_t) == 8 && carries) atomic_inc(words + 1);
}

kernel SIZED void histogram(WRITES(count_t, counts), const int chunk, OPERANDS, BINNING) {
  local uint tallies[LOCAL_BINS];
  const int local_bins = bins <= LOCAL_BINS ? bins : 0;
  for (int bin = ME; bin < local_bins; bin += GROUP) tallies[bin] = 0;
  barrier(CLK_LOCAL_MEM_FENCE);
  const long end = END;
  for (long at = BEGIN; at < end; at += TILE) {
    term_t terms[ITEMS];
    EACH(j) terms[j] = VALUE(min(at + STRIPED(j), end - 1));
    EACH(j) {
      const int bin = at + STRIPED(j) < end ? BIN(terms[j]) : -1;
      if (bin < 0) continue;
      if (bin >= local_bins) add(counts + counts_at + bin, 1);
      else if (GROUP == 1) tallies[bin]++;
      else atomic_inc(&tallies[bin]);
    }
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  for (int bin = ME; bin < local_bins; bin += GROUP) {
    if (tallies[bin]) add(counts + counts_at + bin, tallies[bin]);
  }
}`;

const [single, singleBits] = ((bytes) => [new Float32Array(bytes), new Int32Array(bytes)] as const)(
  new ArrayBuffer(4),
);

/** The nearest value of `type`'s precision, upwards for a `direction` of 1 and downwards for -1. */
function rounded(value: number, type: Scalar, direction: 1 | -1): number {
  if (type.kind !== 'float') return direction * Math.ceil(direction * value);
  if (type.size === 8) return value;
  single[0] = value;
  if (direction * (value - single[0]) > 0) {
    singleBits[0] = (singleBits[0] as number) + direction * Math.sign(value);
  }
  return single[0];
}

/** The arguments for `BINNING`. Bins that start past the type's greatest value are left out. */
function rangeInputs(call: Call, type: Scalar, bins: number, range: unknown): Input[] {
  const ends = checkList(range, "histogram: 'range'");
  const [low, high] = ends as [number, number];
  if (ends.length !== 2 || !ends.every(Number.isFinite) || !(low < high && high - low < Infinity)) {
    throw new RangeError("histogram: 'range' needs two finite numbers, the lesser first.");
  }
  const width = (high - low) / bins;
  const edges: (number | bigint)[] = [];
  for (let bin = 0; bin < bins; bin++) {
    const edge = rounded(low + bin * width, type, 1);
    if (edge <= type.greatest) edges.push(edge < type.least ? type.least : edge);
  }
  const highest = rounded(high, type, -1);
  if (edges.length === 0 || highest < type.least) {
    throw new RangeError(`histogram: no ${type.name} is within the 'range'.`);
  }
  const exact = type.kind !== 'float' && type.size === 8 ? BigInt : Number;
  const table = call.temporary(type.name, edges.length);
  const array = new type.array(new ArrayBuffer(table.byteLength));
  edges.forEach((edge, bin) => (array[bin] = exact(edge)));
  void table.write(array, call.placement);
  const skipped = Math.fround((Number(edges[0]) - low) / width);
  const scale = type.name === 'double' ? 1 / width : Math.fround(1 / width);
  return [
    edges.length,
    table,
    exact(highest > type.greatest ? type.greatest : highest),
    skipped,
    scale,
  ];
}

/** Counts the elements of a buffer, or the values of an expression, in bins. Those in no bin are left out. */
export function histogram<Options extends HistogramOptions>(
  buffer: DeviceBuffer,
  options: Only<Options, HistogramOptions>,
): DeviceBuffer<Stated<Options, Uint32Array>>;
export function histogram<Options extends HistogramOptions>(
  expression: string,
  operands: Operands,
  options: Only<Options, HistogramOptions>,
): DeviceBuffer<Stated<Options, Uint32Array>>;
export function histogram(...args: unknown[]): DeviceBuffer {
  const known = ['bins', 'range', ...outputOptions] as const;
  const options = checkOptions(Terms.optionsIn(args), known, 'histogram');
  const terms = Terms.from('histogram', args);
  const bins = checkCount(options.bins, "histogram: 'bins'");
  if (bins < 1 || bins > 2 ** 30)
    throw new RangeError("histogram: 'bins' must be from 1 to 2 ** 30.");
  const counter = indexType(options, terms.length, 'histogram');
  const hasRange = options.range !== undefined;
  if (!hasRange && terms.type.kind === 'float') {
    throw new TypeError("histogram: floating-point terms need a 'range', such as [0, 1].");
  }
  // As in C, small integers are computed as ints, so that `x * 256 + y` can number a bin.
  const type =
    terms.type.size >= 4 ? terms.type : scalars[terms.type.kind === 'float' ? 'float' : 'int'];
  return Call.run('histogram', terms.context, options, (call) => {
    const counts = call.result(counter.name, bins, options.into);
    const binning = hasRange ? rangeInputs(call, type, bins, options.range) : [bins];
    terms.protectFrom(counts, call, false);
    void counts.fill(0, call.placement);
    const shape = call.shapes.reduce;
    const { device } = call.queue;
    const localBins = Math.min(device.info.localMemSize >>> 3, shape.group === 1 ? 65_536 : 4096);
    const template = {
      shape,
      key: ['histogram', counter, hasRange, ...terms.key],
      source: () => `${terms.source(type, conversionTo(type, undefined))}
typedef ${type.name} term_t;
typedef ${counter.name} count_t;
#define LOCAL_BINS ${localBins}
${prelude(shape, shape.items)}${hasRange ? ranged(type) : numbered}${kernel}`,
      expressions: terms.expressions,
    };
    const { groups, chunk } = chunksOf(terms.length, shape, shape.items, device, searchTurns);
    void call.launch(template, 'histogram', groups, [counts], [chunk, ...terms.inputs, ...binning]);
    return counts;
  });
}
