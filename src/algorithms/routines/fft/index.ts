/** The Fourier transforms: checks their arguments, and goes through the axes one by one. */
import { checkCount, checkOptions, mismatch } from '../../../base/input.js';
import type { CommandOptions, Queue, TypedArray } from '../../../index.js';
import type { Interleaved } from '../../../language/element.js';
import { Call } from '../../core/call.js';
import { Memo } from '../../core/memo.js';
import { checkInput, inShape, outputOptions, statedType, type Given } from '../../core/options.js';
import { complexOf, realOf, typeOf, type Scalar } from '../../core/scalars.js';
import type { Only, OutputOptions, Returned } from '../../core/types.js';
import {
  checkAxes,
  coincide,
  mayOverlap,
  View,
  type Axes,
  type DeviceArray,
} from '../../core/view.js';
import { copy, copyOf } from '../../ops/map.js';
import { keyOf, layoutOf } from '../layout.js';
import { run } from '../plan.js';
import { traitsOf } from '../traits.js';
import { batchOf, planTransform, type Kind, type Transform, type TransformPlan } from './plan.js';
import { tablesFor, trimTables } from './tables.js';
import { machineOf } from './tilings.js';

export interface TransformOptions extends OutputOptions {
  /** The axes to transform: by default the last. The last one listed is that of `length`, and of the real numbers. */
  readonly axes?: number | readonly number[];
  /** The input is cut to this length, or padded with zeros. For `irfft` it is the length of the result. */
  readonly length?: number;
  /** Which direction divides by the length: by default `'backward'`. With `'ortho'`, both divide by its root. */
  readonly norm?: 'backward' | 'ortho' | 'forward';
}

/** The parts of the result. `Uint16Array` stands for `half` as well as for `ushort`. */
type Parts<Data> = Data extends Float32Array
  ? Float32Array
  : Data extends Uint16Array
    ? Float32Array | Float64Array
    : Float64Array;

export type Transformer<Gives extends 'complex' | 'real' = 'complex'> = <
  Data extends TypedArray,
  Options extends TransformOptions = CommandOptions,
>(
  array: DeviceArray<Data>,
  options?: Only<Options, TransformOptions>,
) => Returned<Options, Gives extends 'real' ? Parts<Data> : Interleaved<Parts<Data>>>;

/** The power of the length that divides a forward transform. The inverse one has the rest of 1. */
const norms: ReadonlyMap<unknown, number> = new Map([
  ['backward', 0],
  ['ortho', 0.5],
  ['forward', 1],
]);

const plans = new Memo<TransformPlan | 'unravel'>();

const temporary = (call: Call, type: Scalar, shape: Axes): View =>
  new View(call.temporary(type, shape), shape);

/** `from` and `to` are apart, or the same. */
function alongAxis(call: Call, what: Omit<Transform, 'from' | 'to'>, from: View, to: View): void {
  const { kind, axis, length, scale } = what;
  const transform = { kind, axis, length, scale, from: layoutOf(from), to: layoutOf(to) };
  const type = complexOf(transform.to.type);
  const traits = traitsOf(call.device);
  const key = keyOf([traits, kind, axis, length, scale], transform.from, transform.to);
  const plan = plans.get(key, () => {
    if (batchOf(transform).length > 2) return 'unravel';
    const found = length < 2 ** 31 && planTransform(machineOf({ traits, type }), transform);
    if (found) return found;
    throw new RangeError(
      `${call.name}: a length of ${length} is too great for ${call.device.name}.`,
    );
  });
  if (plan === 'unravel') {
    const whole = temporary(call, transform.to.type, to.shape);
    alongAxis(call, what, copyOf(call, from), whole);
    copy(call, whole, to);
  } else if (plan.tables) run(call, plan, { from, to, ...tablesFor(call, type, plan.tables) });
  else run(call, plan, { from, to });
}

function resultType(kind: Kind, input: View, options: Given<TransformOptions>): Scalar {
  const given = typeOf(input, kind);
  if (kind === 'rfft' && given.kind === 'complex') {
    throw mismatch('rfft: the input', 'real numbers', input, ' `fft` transforms complex ones.');
  }
  const typeLike = kind === 'irfft' ? realOf : complexOf;
  const type = statedType(options, kind) ?? typeLike(given);
  if (type === typeLike(type)) return type;
  const choices = kind === 'irfft' ? 'float or double' : 'complex64 or complex128';
  throw new TypeError(`${kind}: its result needs the type ${choices}, but got ${type.name}.`);
}

function checkLength(kind: Kind, given: unknown, size: number): number {
  if (given === undefined && kind === 'irfft' && size < 2) {
    throw new RangeError(
      `irfft: an axis of ${size} tells no length. State one, as in { length: 1 }.`,
    );
  }
  const usual = kind === 'irfft' ? 2 * (size - 1) : size;
  const length = given === undefined ? usual : checkCount(given, `${kind}: 'length'`);
  if (length > 0) return length;
  throw new RangeError(`${kind}: a transform needs a length of 1 or more.`);
}

function transformAll(
  call: Call,
  kind: Kind,
  input: View,
  options: Given<TransformOptions>,
): unknown {
  const axes = checkAxes(options.axes ?? -1, input.shape.length, `${kind}: 'axes'`);
  const last = axes.pop();
  if (last === undefined) throw new RangeError(`${kind}: 'axes' names no axis.`);
  const length = checkLength(kind, options.length, input.shape[last] as number);
  const forward = norms.get(options.norm ?? 'backward');
  if (forward === undefined) {
    throw mismatch(`${kind}: 'norm'`, "'backward', 'ortho' or 'forward'", options.norm);
  }
  const type = resultType(kind, input, options);
  const shape = input.shape.with(last, kind === 'rfft' ? Math.floor(length / 2) + 1 : length);
  const isInverse = kind.startsWith('i');

  const made = options.into ?? call.result(type, shape);
  const out = inShape(checkInput(made, `${kind}: 'into'`, input.context), shape, `${kind}: 'into'`);
  const along = (axis: number, from: View, to: View): void => {
    const size = axis === last ? length : (to.shape[axis] as number);
    const own = axis === last ? kind : isInverse ? 'ifft' : 'fft';
    const scale = size ** -(isInverse ? 1 - forward : forward);
    alongAxis(call, { kind: own, axis, length: size, scale }, from, to);
  };
  if (out.length === 0) return made;

  const isInPlace = input.type === out.type && coincide(input, out);
  let from = mayOverlap(input, out) && !isInPlace ? copyOf(call, input) : input;
  // The real axis is the first to be transformed, and the last to come back.
  const order = kind === 'irfft' ? [...axes, last] : [last, ...axes.reverse()];
  const between =
    kind === 'irfft' && axes.length > 0 ? temporary(call, complexOf(type), input.shape) : out;
  for (const axis of input.length > 0 ? order : [last]) {
    const to = axis === last ? out : between;
    along(axis, from, to);
    from = to;
  }
  return made;
}

function transformer(kind: Kind): (array: unknown, options?: unknown) => unknown {
  return (array, given) => {
    const options = checkOptions(given, ['axes', 'length', 'norm', ...outputOptions], kind);
    const input = checkInput(array, `${kind}: the input`);
    const result = Call.repeat(kind, input.context, options, [array, given], (call) =>
      transformAll(call, kind, input, options),
    );
    trimTables((options.queue as Queue | undefined) ?? input.context.queue);
    return result;
  };
}

/** The discrete Fourier transform along the last axis, or along `axes`. */
export const fft = transformer('fft') as Transformer;
/** The inverse of `fft`. */
export const ifft = transformer('ifft') as Transformer;
/** The transform of real numbers: the first `length / 2 + 1` elements of what `fft` gives. */
export const rfft = transformer('rfft') as Transformer;
/** The inverse of `rfft`. An odd `length` must be stated. */
export const irfft = transformer('irfft') as Transformer<'real'>;
