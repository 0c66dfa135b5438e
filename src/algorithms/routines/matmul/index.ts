/** `matmul`: checks its arguments by NumPy's rules, and finds the type and the shape of its result. */
import { checkOptions, checkText, isRecord } from '../../../base/input.js';
import type { CommandOptions, TypedArray } from '../../../index.js';
import { Call } from '../../core/call.js';
import { checkInput, inShape, outputOptions, statedType, type Given } from '../../core/options.js';
import { isInteger, realOf, scalars, typeOf, type Scalar } from '../../core/scalars.js';
import { Terms, type Binding } from '../../core/terms.js';
import type { Only, Operands, OutputOptions, Returned } from '../../core/types.js';
import {
  broadcastShapes,
  mayOverlap,
  spellShape,
  View,
  volume,
  type Axes,
  type DeviceArray,
} from '../../core/view.js';
import { copy } from '../../ops/map.js';
import { safeDepth } from './launches.js';
import { multiply } from './multiply.js';
import { commonType } from './plan.js';

export interface MatmulOptions extends OutputOptions {
  /** An expression that turns each total, which it calls `product`, into the result. */
  readonly finish?: string;
  /** The other names in `finish`. Arrays broadcast to the result's shape. */
  readonly operands?: Operands;
}

/** The type in which these elements add up. */
type Total<Data> = TypedArray extends Data
  ? TypedArray
  : Float64Array extends Data
    ? Float64Array
    : [Data] extends [Int8Array | Uint8Array]
      ? Int32Array
      : Float32Array;

/** Kernels count along an axis in 32 bits, and go a little past its end. */
const longestAxis = 2 ** 31 - 2 ** 24;

/** `view` with an axis of one element before the axis `at`, which counts from the end. */
function widened({ buffer, shape, strides, offset }: View, at: number): View {
  const index = shape.length - at;
  return new View(buffer, shape.toSpliced(index, 0, 1), strides.toSpliced(index, 0, 0), offset);
}

function totalOf(a: Scalar, b: Scalar): Scalar {
  const type = commonType(a, b);
  if (type.kind === 'float') return realOf(type);
  if (type.size === 1) return scalars.int;
  throw new TypeError(
    `matmul multiplies half, float, double and 8-bit integers, but got ${a.name} and ${b.name}. ` +
      (isInteger(type)
        ? "Convert one, as in map('x', { x }, { type: Float64Array })."
        : 'Multiply their real and imaginary parts apart.'),
  );
}

/** The batch of a product, by NumPy's rules. */
function checkBatch(first: View, second: View, a: View, b: View): Axes {
  const refuse = (reason: string): RangeError =>
    new RangeError(
      `matmul: the shapes ${spellShape(first.shape)} and ${spellShape(second.shape)} ${reason}.`,
    );
  if (first.shape.length === 0 || second.shape.length === 0) throw refuse('need an axis each');
  const [[m, k], [rows, n]] = [a.shape.slice(-2), b.shape.slice(-2)] as [
    [number, number],
    [number, number],
  ];
  if (k !== rows) {
    const isFlat = first.shape.length === 1 || second.shape.length === 1;
    const advice = isFlat
      ? '`reshape` makes a matrix of a buffer'
      : '`transpose` swaps the axes of one';
    throw refuse(`do not fit, since ${k} columns meet ${rows} rows. ${advice}`);
  }
  const batch = broadcastShapes(a.shape.slice(0, -2), b.shape.slice(0, -2));
  if (!batch) throw refuse('have batches that do not broadcast together');
  if (Math.max(volume(batch) * Math.max(m, n), k) <= longestAxis) return batch;
  throw refuse(`have more than ${longestAxis} rows or columns in all. Multiply slices of them`);
}

/** The user's expression, or else one that checks each total against the result's type, if that is needed. */
function termsOf(
  call: Call,
  options: Given<MatmulOptions>,
  product: Scalar,
  shape: Axes,
  stated?: Scalar,
): Terms | undefined {
  const { finish, operands = {} } = options;
  if (finish === undefined && options.operands !== undefined) {
    throw new TypeError("matmul: 'operands' are for the expression 'finish', which is missing.");
  }
  if (isRecord(operands) && 'product' in operands) {
    throw new TypeError("matmul: 'product' is the total, so give that operand another name.");
  }
  if (finish === undefined && (!stated || stated === product || stated.kind === 'float'))
    return undefined;
  const text = checkText(finish ?? 'product', "matmul: 'finish'");
  return new Terms(call, text, operands, { shape, stated, given: { product } });
}

function productOf(
  call: Call,
  left: View,
  second: unknown,
  options: Given<MatmulOptions>,
): DeviceArray {
  const right = checkInput(second, 'matmul: the second operand', call.context);
  const [hasRows, hasColumns] = [left.shape.length > 1, right.shape.length > 1];
  const [a, b] = [hasRows ? left : widened(left, 1), hasColumns ? right : widened(right, 0)];
  const batch = checkBatch(left, right, a, b);
  const shape = [
    ...batch,
    ...(hasRows ? a.shape.slice(-2, -1) : []),
    ...(hasColumns ? b.shape.slice(-1) : []),
  ];
  const [typeA, typeB] = [typeOf(a, 'matmul'), typeOf(b, 'matmul')];
  const total = totalOf(typeA, typeB);
  const stated = statedType(options, 'matmul');

  let terms = termsOf(call, options, total, shape, stated);
  const type = stated ?? terms?.formula.type ?? total;
  // So many bytes may overflow an int, so their parts are added up in 64 bits.
  if ((a.shape.at(-1) as number) > safeDepth(typeA, typeB))
    terms = termsOf(call, options, scalars.long, shape, type);
  const result = (options.into as DeviceArray | undefined) ?? call.result(type, shape);
  const out = inShape(checkInput(result, "matmul: 'into'", call.context), shape, "matmul: 'into'");
  if (out.length === 0) return result;

  let ending: Binding | undefined;
  if (terms) {
    const axes = [...terms.shape.keys()];
    const columns = !hasColumns ? axes.length : shape.length > 1 ? -1 : 0;
    ending = terms.bind([axes.slice(0, columns), axes.slice(columns)], type, 'exact');
  }
  const isNeeded = mayOverlap(a, out) || mayOverlap(b, out) || terms?.isChangedBy(out, true);
  const target = isNeeded ? new View(call.temporary(type, shape), shape) : out;
  const wide = hasColumns ? target : widened(target, 0);
  multiply(call, { a, b, out: hasRows ? wide : widened(wide, 1) }, total, ending);
  if (isNeeded) copy(call, target, out);
  return result;
}

/** Multiplies matrices, or batches of them, by the rules of NumPy's `matmul`. */
export function matmul<
  A extends TypedArray,
  B extends TypedArray,
  Options extends MatmulOptions = CommandOptions,
>(
  a: DeviceArray<A>,
  b: DeviceArray<B>,
  options?: Only<Options, MatmulOptions>,
): Returned<Options, Options extends { readonly finish: string } ? TypedArray : Total<A | B>>;
export function matmul(first: unknown, second: unknown, given?: unknown): DeviceArray {
  const options = checkOptions(given, ['finish', 'operands', ...outputOptions], 'matmul');
  const left = checkInput(first, 'matmul: the first operand');
  return Call.repeat('matmul', left.context, options, [first, second, given], (call) =>
    productOf(call, left, second, options),
  );
}
