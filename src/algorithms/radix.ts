/**
 * Stable radix passes. One counts the digits in each chunk, scans the counts into the places where each
 * chunk's keys of each digit start, and moves the keys there. Keys and values are moved as bits.
 */
import type { DeviceBuffer } from '../index.js';
import type { Call, Input } from './call.js';
import { sumWithin } from './operators.js';
import { groupScan, prelude } from './prelude.js';
import type { Template } from './programs.js';
import { radixKernels } from './radix-kernels.js';
import { countType, scalars, typeOf, type Scalar } from './scalars.js';
import { scanInto } from './scan.js';
import { chunksOf, itemsOf } from './core/tilings.js';
import { Terms } from './terms.js';

/** Keys, and the values that move with them. */
export interface Pairs {
  /** As a target, `null` drops them. */
  readonly keys: DeviceBuffer | null;
  /** As a source, `null` stands for the indices, if the target has values. */
  readonly values: DeviceBuffer | null;
}

const infinities = { 2: '0x7c00', 4: '0x7f800000', 8: '0x7ff0000000000000' };

/** `ordered` gives an unsigned number that sorts as the key should. All NaNs are equal, and greatest. */
function ordering({ kind, size }: Scalar): string {
  if (kind !== 'float')
    return 'static inline key_t ordered(key_t key, key_t flip) { return key ^ flip; }';
  return `
static inline key_t ordered(key_t key, key_t flip) {
  const key_t sign = (key_t)1 << ${8 * size - 1}, negative = -(key >> ${8 * size - 1});
  const bool is_nan = (key & (sign - 1)) > ${infinities[size as 2]};
  return (is_nan ? ~(key_t)0 : key ^ (negative | sign)) ^ flip;
}`;
}

const sortHooks = `
#define DIGIT(key) ((uint)(ordered(key, flip) >> shift) & 255)
#define PREPARE
#define SELECTS 0`;

/** A selection finds its last key this many bits at a time. */
const selectBits = 7;

const selectHooks = `
// The cut holds the leading bits of the last wanted key, as far as they are known. Keys that share them
// go by their next bits, between one digit for all keys below and one for all keys above.
#define RANGE ${2 ** selectBits}
static inline uint digit_of(key_t leading, key_t known) {
  return leading < known ? 0 : 1 + (uint)min((key_t)(leading - known), (key_t)RANGE);
}
#define DIGIT(key) digit_of(ordered(key, flip) >> shift, known)
#define PREPARE const key_t known = *cut
#define SELECTS 1

kernel SIZED void narrow(WRITES(key_t, cut), READS(index_t, starts), const long groups, const long wanted) {
  if (ME > 0) return;
  int next = 0;
  for (int step = RANGE / 2; step > 0; step /= 2) {
    if (starts[(1 + next + step) * groups] < wanted) next += step;
  }
  *cut = (*cut + next) * RANGE;
}`;

const asBits = (buffer: DeviceBuffer | null): DeviceBuffer | null =>
  buffer?.as(typeOf(buffer, 'sort').bits) ?? null;

/** Passes over keys of one type and length. */
class Passes {
  readonly #template: Template;
  readonly #groups: number;
  readonly #chunk: number;
  /** The groups of `place`: one for each chunk on a CPU, and for each tile on a GPU. */
  readonly #placers: number;
  readonly #starts: DeviceBuffer;
  readonly #earlier: DeviceBuffer | null;
  readonly #flip: bigint;
  readonly #cut: DeviceBuffer | null;

  /** With `wanted`, they select that many keys. */
  constructor(
    private readonly call: Call,
    private readonly keys: DeviceBuffer,
    values: DeviceBuffer | null,
    descending: boolean,
    private readonly wanted?: number,
  ) {
    const type = typeOf(keys, call.name);
    const valueType = values ? typeOf(values, call.name) : scalars.uchar;
    const counter = countType(keys.length);
    const selects = wanted !== undefined;
    const shape = values ? call.shapes.sortPairs : call.shapes.sort;
    const items = itemsOf(shape, Math.max(type.size, valueType.size));
    const order = type.kind === 'float' ? type.name : type.bits;
    this.#template = {
      shape,
      key: ['radix', order, values && valueType.bits, counter, selects],
      source: () => `
typedef ${type.bits} key_t;
typedef ${valueType.bits} value_t;
typedef ${counter.name} index_t;
#define HAS_VALUES ${values ? 1 : 0}
${ordering(type)}
${sumWithin(scalars.uint).source(false)}
${prelude(shape, items)}
${groupScan}
${selects ? selectHooks : sortHooks}
${radixKernels(shape.group, call.queue.device)}`,
    };
    const { groups, chunk } = chunksOf(keys.length, shape, items, call.queue.device);
    [this.#groups, this.#chunk] = [groups, chunk];
    const tiles = Math.ceil(keys.length / (shape.group * items)) || 1;
    this.#placers = shape.group === 1 ? groups : tiles;
    this.#earlier = shape.group === 1 ? null : call.temporary('uint', 256 * tiles);
    this.#starts = call.temporary(counter.name, 256 * groups);
    // For a signed type, its least value is the sign bit.
    const sign = type.kind === 'signed' ? -BigInt(type.least) : 0n;
    this.#flip = BigInt.asUintN(8 * type.size, descending ? ~sign : sign);
    this.#cut = selects ? call.temporary(type.bits, 1) : null;
    void this.#cut?.fill(0, call.placement);
  }

  count(from: Pairs, shift: number): void {
    const [call, starts] = [this.call, this.#starts];
    const outputs = [starts, this.#earlier];
    void call.launch(
      this.#template,
      'count_digits',
      this.#groups,
      outputs,
      this.#pass(from, shift),
    );
    scanInto(call, Terms.of(call.name, starts), { exclusive: true, into: starts });
  }

  place(from: Pairs, to: Pairs, shift: number): void {
    void this.call.launch(
      this.#template,
      'place',
      this.#placers,
      [asBits(to.keys), asBits(to.values)],
      [
        this.#starts,
        this.#earlier,
        asBits(from.values),
        this.wanted ?? 0,
        ...this.#pass(from, shift),
      ],
    );
  }

  narrow(): void {
    const inputs = [this.#starts, this.#groups, this.wanted ?? 0];
    void this.call.launch(this.#template, 'narrow', 1, [this.#cut], inputs);
  }

  #pass({ keys }: Pairs, shift: number): Input[] {
    return [
      asBits(keys),
      this.#cut,
      this.keys.length,
      this.#chunk,
      this.#groups,
      shift,
      this.#flip,
    ];
  }
}

/** `to` may be `from`, which is otherwise left as it is. */
export function radixSort(
  call: Call,
  from: Pairs & { readonly keys: DeviceBuffer },
  to: Pairs,
  descending: boolean,
): void {
  const { type, length } = from.keys;
  const { size } = typeOf(from.keys, call.name);
  const passes = new Passes(call, from.keys, to.values, descending);
  let source: Pairs = from;
  let targets = [to];
  if (size > 1) {
    // An even number of passes goes back and forth, and ends in `to`.
    const spare = {
      keys: call.temporary(type, length),
      values: to.values && call.temporary(to.values.type, length),
    };
    const home = { ...to, keys: to.keys ?? (size > 2 ? call.temporary(type, length) : null) };
    targets = Array.from({ length: size }, (_, pass) => (pass % 2 === 0 ? spare : home));
    targets[size - 1] = to;
  } else if (to.keys) {
    const values = from.values && to.values && call.apartFrom(to.values, from.values);
    source = { keys: call.apartFrom(to.keys, from.keys), values };
  }
  targets.forEach((target, pass) => {
    passes.count(source, 8 * pass);
    passes.place(source, target, 8 * pass);
    source = target;
  });
}

/** Fills `to` with the keys that would come first in a sort, and their indices. Equal keys keep their order. */
export function radixSelect(
  call: Call,
  keys: DeviceBuffer,
  to: Record<keyof Pairs, DeviceBuffer>,
  descending: boolean,
): void {
  const from = { keys, values: null };
  const passes = new Passes(call, keys, to.values, descending, to.keys.length);
  const steps = Math.ceil((8 * typeOf(keys, call.name).size) / selectBits);
  for (let step = steps - 1; step > 0; step--) {
    passes.count(from, step * selectBits);
    passes.narrow();
  }
  passes.count(from, 0);
  passes.place(from, to, 0);
}
