/** `random` and `randomNormal`. A number depends only on the seed and its index: see kernels/random.cl. */
import { randomBytes } from 'node:crypto';
import { checkOptions } from '../../base/input.js';
import type { ArrayOf, CommandOptions, Context } from '../../index.js';
import { replaces } from '../core/arguments.js';
import { Call } from '../core/call.js';
import { outputCode, programOf } from '../core/operands.js';
import { checkContext, checkSize, commandOptions, statedType } from '../core/options.js';
import { template, typedefs } from '../core/programs.js';
import { checkType, checkValue, isInteger, realOf, scalars } from '../core/scalars.js';
import type { Scalar, ScalarType } from '../core/scalars.js';
import { chunksOf, gridOf } from '../core/tilings.js';
import type { Only, Returned } from '../core/types.js';
import { volume, type DeviceArray } from '../core/view.js';
import kernel from '../kernels/random.cl';
import { produce } from './map.js';

export interface SequenceOptions extends CommandOptions {
  /** From 0 to 2 ** 64 - 1. By default a new one for each call. */
  readonly seed?: number | bigint;
  /** The index in the seed's sequence of the first element: 0 by default. */
  readonly offset?: number | bigint;
  readonly into?: DeviceArray;
}

export interface RandomOptions extends SequenceOptions {
  /** The least that can come: by default 0, or for integers with no `max`, the type's least. */
  readonly min?: number | bigint;
  /** What all are less than: by default 1 for floats, and for integers one past the type's greatest. */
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
  readonly parameters?: readonly [type: Scalar, a: number | bigint, b: number | bigint];
}

interface Variant extends Pick<Distribution, 'lanes' | 'code'> {
  readonly type: Scalar;
  readonly parameter: Scalar;
  readonly group: number;
}

const program = template(({ type, parameter, lanes, code, group }: Variant) =>
  programOf(
    { GROUP: group, LANES: lanes, STORED_BYTES: type.size },
    typedefs({
      index_t: 'long',
      parameter_t: parameter.name,
      lanes_t: `${type.computed}${lanes > 1 ? lanes : ''}`,
    }),
    outputCode(type),
    '#define WIDE(block) upsample(block.odd, block.even)',
    `static inline lanes_t make(uint4 block, parameter_t a, parameter_t b) { ${code} }`,
    kernel,
  ),
);

type Given = Partial<Record<keyof RandomOptions | keyof NormalOptions, unknown>>;

/** As many random bits as the type has digits, so that no fraction is rounded up to 1. */
function fractions(type: Scalar, { min, max }: Given): Distribution {
  const digits = type.name === 'half' ? 11 : 24;
  const [lanes, fraction] =
    type.name === 'double'
      ? ([2, 'convert_double2(WIDE(block) >> 11) * 0x1p-53'] as const)
      : ([4, `convert_float4(block >> ${32 - digits}) * 0x1p-${digits}f`] as const);
  if (min === undefined && max === undefined) return { lanes, code: `return ${fraction};` };
  const [a, b] = [
    checkValue(min ?? 0, type, "random: 'min'"),
    checkValue(max ?? 1, type, "random: 'max'"),
  ];
  if (!(a < b)) throw new RangeError("random: 'max' must be greater than 'min'.");
  if (![a, b].every(Number.isFinite))
    throw new RangeError("random: 'min' and 'max' must be finite.");
  const halves = ['x', 'y', 'z', 'w'].map((lane) => `round_to_half(scaled.${lane})`).join(', ');
  // What rounding takes out of the range starts over at its beginning.
  const code = `
  const lanes_t u = ${fraction}, scaled = a * (1 - u) + b * u;
  const lanes_t stored = ${type.name === 'half' ? `(float4)(${halves})` : 'scaled'};
  return stored >= a && stored < b ? stored : (lanes_t)a;`;
  return { lanes, code, parameters: [realOf(type), a, b] };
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
  if (!isInteger(type)) return fractions(type, options);
  if (options.min !== undefined || options.max !== undefined) return boundedIntegers(type, options);
  return type.size === 8
    ? { lanes: 2, code: `return as_${type.name}2(WIDE(block));` }
    : { lanes: 4, code: `return convert_${type.name}4(block);` };
}

/** The Box-Muller transform. The logarithm's argument is never 0. */
function normal(type: Scalar, { mean = 0, deviation = 1 }: Given): Distribution {
  if (type.kind !== 'float') {
    throw new TypeError(`randomNormal needs a floating-point type, but got ${type.name}.`);
  }
  const computed = realOf(type);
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

type Generate<Options> = <
  Type extends ScalarType,
  Chosen extends Options = Options & { into?: undefined },
>(
  context: Context,
  type: Type,
  size: number | readonly number[],
  options?: Only<Chosen, Options>,
) => Returned<Chosen, ArrayOf<Type>>;

function generator<Options>(
  caller: string,
  own: readonly (keyof Given)[],
  distribute: (type: Scalar, options: Given) => Distribution,
): Generate<Options> {
  const known = ['seed', 'offset', ...own, 'into', ...commandOptions] as const;
  return (context, givenType, size, given) => {
    const options = checkOptions(given, known, caller);
    checkContext(context, caller);
    const type = checkType(givenType, `${caller}: the type`);
    statedType({ type: type.name, into: options.into }, caller);
    if (type.kind === 'complex') {
      throw new TypeError(
        `${caller} makes no complex numbers. Make twice as many real ones, and see them \`as\` ${type.name}.`,
      );
    }
    const shape = checkSize(size, `${caller}: the length`);
    const length = volume(shape);
    const { seed = randomBytes(8).readBigUInt64LE(), offset = 0 } = options;
    const key = checkValue(seed, scalars.ulong, `${caller}: 'seed'`);
    // A new seed makes a new signature.
    return Call.repeat(caller, context, options, [givenType, size, key, given], (call) => {
      const first = BigInt(checkValue(offset, anyOffset, `${caller}: 'offset'`));
      const {
        lanes,
        code,
        parameters: [parameter, a, b] = [scalars.int, 0, 0],
      } = distribute(type, options);
      const [block, skip] = [first / BigInt(lanes), Number(first % BigInt(lanes))];
      const [low, high] = [BigInt.asUintN(64, block), BigInt.asUintN(64, block >> 64n)];
      const blocks = Math.ceil((skip + length) / lanes);
      return produce(
        call,
        [type, shape],
        options.into,
        () => false,
        (out) => {
          const tiling = call.tilings.map;
          const { groups, chunk } = chunksOf(blocks, tiling, tiling.items, call.device);
          const args = {
            out: replaces(out),
            elements: length,
            length: blocks,
            chunk,
            seed: key,
            low,
            high,
            skip,
            a,
            b,
          };
          call.launch(
            program({ type, parameter, lanes, code, group: tiling.group }),
            'random',
            gridOf(groups, tiling),
            args,
          );
        },
      );
    }) as never;
  };
}

/** Uniform random numbers: in [`min`, `max`), or by default floats in [0, 1) and integers of the whole type. */
export const random = generator<RandomOptions>('random', ['min', 'max'], uniform);

/** Normally distributed random numbers. */
export const randomNormal = generator<NormalOptions>('randomNormal', ['mean', 'deviation'], normal);
