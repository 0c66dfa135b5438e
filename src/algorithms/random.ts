/**
 * Random numbers from Philox4x32-10 (Salmon, Moraes, Dror and Shaw, 2011). The seed is its key. Each
 * counter gives a block of four words, and each block gives the next few elements of the sequence.
 */
import { randomBytes } from 'node:crypto';
import { checkCount, checkOptions } from '../base/input.js';
import type { ArrayOf, CommandOptions, Context, DeviceBuffer } from '../index.js';
import { Call, checkContext, commandOptions, statedType, type Input } from './call.js';
import { prelude, store } from './prelude.js';
import { checkType, checkValue, scalars, type Scalar, type ScalarType } from './scalars.js';
import { chunksOf } from './core/tilings.js';

export interface SequenceOptions extends CommandOptions {
  /** From 0 to 2 ** 64 - 1. By default a new one for each call. */
  readonly seed?: number | bigint;
  /** The index in the seed's sequence of the first element: 0 by default. */
  readonly offset?: number | bigint;
  readonly into?: DeviceBuffer;
}

export interface RandomOptions extends SequenceOptions {
  /** For integers: the least that can come. By default 0 if there is a `max`, and else the type's least. */
  readonly min?: number | bigint;
  /** For integers: one more than the greatest that can come. */
  readonly max?: number | bigint;
}

export interface NormalOptions extends SequenceOptions {
  /** 0 by default. */
  readonly mean?: number;
  /** The standard deviation: 1 by default. */
  readonly deviation?: number;
}

interface Distribution {
  /** The elements that come from a block. */
  readonly lanes: 1 | 2 | 4;
  /** Makes them from the `uint4 block`, as a vector. It may use the parameters `a` and `b`. */
  readonly code: string;
  readonly parameters?: readonly [type: Scalar, a: Input, b: Input];
}

const philox = `
static inline uint4 philox(ulong low, ulong high, ulong seed) {
  uint x = low, y = low >> 32, z = high, w = high >> 32, key0 = seed, key1 = seed >> 32;
  #pragma unroll
  for (int turn = 0; turn < 10; turn++, key0 += 0x9E3779B9U, key1 += 0xBB67AE85U) {
    const ulong first = (ulong)x * 0xD2511F53U, second = (ulong)z * 0xCD9E8D57U;
    x = (uint)(second >> 32) ^ y ^ key0;
    y = second;
    z = (uint)(first >> 32) ^ w ^ key1;
    w = first;
  }
  return (uint4)(x, y, z, w);
}
#define WIDE(block) upsample(block.odd, block.even)`;

function source(type: Scalar, { lanes, code, parameters }: Distribution): string {
  const vector = `${type.computed}${lanes > 1 ? lanes : ''}`;
  const parameter = (parameters?.[0] ?? scalars.int).name;
  const storeAll =
    type.name === 'half'
      ? 'vstorea_half4(made.all, 0, out + out_at + i)'
      : `*(global ${vector} *)(out + out_at + i) = made.all`;
  return `${philox}
#define LANES ${lanes}
static inline ${vector} make(uint4 block, ${parameter} a, ${parameter} b) { ${code} }

// length and chunk count blocks. The first element is lane skip of the block that low and high number.
kernel SIZED void random(WRITES(${type.name}, out), const long elements, const long length,
    const int chunk, const ulong seed, const ulong low, const ulong high, const int skip,
    const ${parameter} a, const ${parameter} b) {
  const bool is_aligned = (out_at - skip) % LANES == 0;
  const long end = END;
  for (long k = BEGIN + ME; k < end; k += GROUP) {
    union { ${vector} all; ${type.computed} lanes[LANES]; } made;
    made.all = make(philox(low + k, high + (low + k < low), seed), a, b);
    const long i = k * LANES - skip;
    if (is_aligned && i >= 0 && i + LANES <= elements) ${storeAll};
    else {
      #pragma unroll
      for (int j = 0; j < LANES; j++) {
        if (i + j >= 0 && i + j < elements) ${store(type, 'out', 'i + j', 'made.lanes[j]')};
      }
    }
  }
}`;
}

type Given = Partial<Record<keyof RandomOptions | keyof NormalOptions, unknown>>;

/** As many random bits as the type has digits, so that no value is rounded up to 1. */
function fractions({ name }: Scalar): Distribution {
  if (name === 'double')
    return { lanes: 2, code: 'return convert_double2(WIDE(block) >> 11) * 0x1p-53;' };
  const digits = name === 'half' ? 11 : 24;
  return { lanes: 4, code: `return convert_float4(block >> ${32 - digits}) * 0x1p-${digits}f;` };
}

/** Scales a fraction that has twice the bits of the result, so that the bias is too small to find. */
function boundedIntegers(type: Scalar, { min = 0, max }: Given): Distribution {
  const least = BigInt(checkValue(min, type, "random: 'min'"));
  const past = BigInt(type.greatest) + 1n;
  const limit = BigInt(checkValue(max ?? past, { ...type, greatest: past }, "random: 'max'"));
  if (limit <= least) throw new RangeError("random: 'max' must be greater than 'min'.");
  const span = limit - least;
  const parameters = [scalars.ulong, BigInt.asUintN(64, least), BigInt.asUintN(64, span)] as const;
  if (type.size < 8) {
    const code = `return convert_${type.name}2(a + mul_hi(WIDE(block), (ulong2)b));`;
    return { lanes: 2, code, parameters };
  }
  const code = `
  const ulong2 words = WIDE(block);
  const ulong middle = words.y * b;
  // A span of 0 stands for all 2 ** 64 values.
  return b == 0 ? words.y : a + mul_hi(words.y, b) + (middle + mul_hi(words.x, b) < middle);`;
  return { lanes: 1, code, parameters };
}

function uniform(type: Scalar, options: Given): Distribution {
  const isBounded = options.min !== undefined || options.max !== undefined;
  if (type.kind === 'float') {
    if (!isBounded) return fractions(type);
    throw new TypeError("random: 'min' and 'max' are for integers. Scale floats with `map`.");
  }
  if (isBounded) return boundedIntegers(type, options);
  return type.size === 8
    ? { lanes: 2, code: `return as_${type.name}2(WIDE(block));` }
    : { lanes: 4, code: `return convert_${type.name}4(block);` };
}

/** The Box-Muller transform. The logarithm's argument is never 0. */
function normal(type: Scalar, { mean = 0, deviation = 1 }: Given): Distribution {
  if (type.kind !== 'float') {
    throw new TypeError(`randomNormal needs a floating-point type, but got ${type.name}.`);
  }
  const computed = scalars[type.computed];
  const a = checkValue(mean, computed, "randomNormal: 'mean'");
  const b = checkValue(deviation, computed, "randomNormal: 'deviation'");
  if (!(b >= 0)) throw new RangeError("randomNormal: 'deviation' must be 0 or more.");
  const parameters = [computed, a, b] as const;
  if (type.name === 'double') {
    const code = `
  const double2 u = convert_double2(WIDE(block) >> 11) * 0x1p-53;
  return a + b * sqrt(-2 * log(1 - u.x)) * (double2)(cospi(2 * u.y), sinpi(2 * u.y));`;
    return { lanes: 2, code, parameters };
  }
  const code = `
  const float2 radius = sqrt(-2 * log((convert_float2(block.even) + 0.5f) * 0x1p-32f));
  const float2 turn = convert_float2(block.odd >> 8) * 0x1p-23f, x = cospi(turn), y = sinpi(turn);
  return a + b * radius.xxyy * (float4)(x.x, y.x, x.y, y.y);`;
  return { lanes: 4, code, parameters };
}

const anyOffset = { ...scalars.ulong, greatest: 2n ** 130n - 1n };

type Generate<Options> = <Type extends ScalarType>(
  context: Context,
  type: Type,
  length: number,
  options?: Options,
) => DeviceBuffer<ArrayOf<Type>>;

function generator<Options>(
  caller: string,
  own: readonly (keyof Given)[],
  distribute: (type: Scalar, options: Given) => Distribution,
): Generate<Options> {
  const known = ['seed', 'offset', ...own, 'into', ...commandOptions] as const;
  return (context, givenType, length, given) => {
    const options = checkOptions(given, known, caller);
    checkContext(context, caller);
    const type = checkType(givenType, `${caller}: the type`);
    statedType({ type: type.name, into: options.into }, caller);
    checkCount(length, `${caller}: the length`);
    const { seed = randomBytes(8).readBigUInt64LE(), offset = 0 } = options;
    const key = checkValue(seed, scalars.ulong, `${caller}: 'seed'`);
    const first = BigInt(checkValue(offset, anyOffset, `${caller}: 'offset'`));
    const distribution = distribute(type, options);
    const { lanes, code, parameters: [, a, b] = [undefined, 0, 0] } = distribution;
    const [block, skip] = [first / BigInt(lanes), Number(first % BigInt(lanes))];
    const counter = [BigInt.asUintN(64, block), BigInt.asUintN(64, block >> 64n)];
    const blocks = Math.ceil((skip + length) / lanes);
    return Call.run(caller, context, options, (call) => {
      const out = call.result(type.name, length, options.into);
      const shape = call.shapes.map;
      const template = {
        shape,
        key: ['random', type, code],
        source: () => prelude(shape, shape.items) + source(type, distribution),
      };
      const { groups, chunk } = chunksOf(blocks, shape, shape.items, call.queue.device);
      const inputs = [length, blocks, chunk, key, ...counter, skip, a, b];
      void call.launch(template, 'random', groups, [out], inputs);
      return out as never;
    });
  };
}

/** Uniform random numbers: floats in [0, 1), and integers of the whole type or in [`min`, `max`). */
export const random = generator<RandomOptions>('random', ['min', 'max'], uniform);

/** Normally distributed random numbers. */
export const randomNormal = generator<NormalOptions>('randomNormal', ['mean', 'deviation'], normal);
