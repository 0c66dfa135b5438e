/** An expression with its operands: the values, one for each index of a shape, that an algorithm works on. */
import { types } from 'node:util';
import { checkText, isRecord, mismatch } from '../../base/input.js';
import type { Conversion } from '../expression/conversions.js';
import { Formula, type NumberKind, type Variable } from '../expression/formula.js';
import type { Arguments } from './arguments.js';
import type { Call } from './call.js';
import { formOf, merged, sizeOf, type Dimension } from './layout.js';
import { Memo } from './memo.js';
import { operandCode, type OperandCode } from './operands.js';
import { checkInput } from './options.js';
import { hasDoubles } from './programs.js';
import { checkType, typeOf, type Scalar } from './scalars.js';
import { isSerial } from './tilings.js';
import { broadcastShapes, broadcastTo, coincide, isArray, isPacked, mayOverlap } from './view.js';
import { packedStrides, spellShape, View, volume, type Axes } from './view.js';

export interface TermOptions {
  /** The result's type, if the user has stated it. */
  readonly stated?: Scalar | undefined;
  /** The shape that the operands must stretch to. By default that which they give. */
  readonly shape?: Axes | undefined;
  /** More names for the expression, which the kernel passes to `term_at` after the coordinates. */
  readonly given?: Readonly<Record<string, Scalar>>;
  /** The expression is clhost's own, and its look-ups are known to be in range of packed tables. */
  readonly isTrusted?: boolean;
}

export interface BindOptions {
  /** Arrays of the same shape, which the kernel reads beside the terms. */
  readonly companions?: Readonly<Record<string, View>> | undefined;
  /** An array of the same shape that the kernel writes. */
  readonly output?: View | undefined;
  /** Lets neighbouring work-items take neighbouring values of the first coordinate, if the arrays lie that way. */
  readonly mayGoAcross?: boolean;
}

export interface Binding {
  readonly code: OperandCode;
  readonly args: Arguments;
  /** How many values each coordinate has. */
  readonly sizes: readonly number[];
  readonly isAcross: boolean;
}

/** Kernels count in 32 bits up to here, which leaves room for them to step past the end. */
const mostSmall = 2 ** 31 - 2 ** 24;

/** No index into its allocation is greater. */
const reachOf = ({ buffer }: View): number => buffer.byteOffset + buffer.length;

function kindOf(value: number | bigint): NumberKind {
  if (typeof value === 'number' && !Number.isSafeInteger(value)) return 'fraction';
  if (value >= -(2 ** 24) && value <= 2 ** 24) return Number(value) === 0 ? 'zero' : 'small';
  if (value >= -(2 ** 31) && value < 2 ** 32) return value < 2 ** 31 ? 'int' : 'uint';
  if (value >= -(2 ** 63) && value < 2 ** 64) return value < 2 ** 63 ? 'long' : 'ulong';
  return 'fraction';
}

const formulas = new Memo<Formula>();

/** `key` has, after its first `start` parts, the name, the form, and the type or kind of each variable. */
function variablesIn(key: readonly unknown[], start: number): Variable[] {
  return Array.from({ length: (key.length - start) / 3 }, (_, number) => {
    const [name, form, detail] = key.slice(start + 3 * number);
    return { name, form, [form === 'number' ? 'kind' : 'type']: detail } as Variable;
  });
}

function badOperand(caller: string, name: string, value: unknown): TypeError {
  const subject = `${caller}: ${name}`;
  if (!types.isTypedArray(value))
    return mismatch(subject, 'a buffer, a number, or a typed array of one element', value);
  return mismatch(subject, 'a buffer', value, ` Pass \`await context.upload(${name})\`.`);
}

/** The first array among the arguments `(array)` or `(expression, operands)`, which says whose call it is. */
export function firstArrayIn(caller: string, args: readonly unknown[], otherwise?: unknown): View {
  const [first, operands] = args;
  if (typeof first !== 'string') return checkInput(first, `${caller}: the input`);
  if (!isRecord(operands)) throw mismatch(`${caller}: the second argument`, 'an object', operands);
  for (const name in operands) {
    const value: unknown = operands[name as never];
    if (isArray(value)) return checkInput(value, `${caller}: ${name}`);
  }
  if (otherwise !== undefined) return checkInput(otherwise, `${caller}: the result`);
  for (const [name, value] of Object.entries(operands))
    if (typeof value !== 'number' && typeof value !== 'bigint')
      throw badOperand(caller, name, value);
  throw new TypeError(`${caller}: one of the operands must be a buffer.`);
}

/** The options among the same arguments. */
export const optionsIn = (args: readonly unknown[]): unknown =>
  args[typeof args[0] === 'string' ? 2 : 1];

export class Terms {
  readonly formula: Formula;
  readonly shape: Axes;
  readonly length: number;
  /** For each variable of the formula. */
  readonly values: (View | number | bigint)[] = [];

  /** From the arguments `(array)` or `(expression, operands)`. */
  static from(call: Call, args: readonly unknown[], options?: TermOptions): Terms {
    const [first, second] = args;
    return typeof first === 'string'
      ? new Terms(call, first, second, options)
      : new Terms(call, 'x', { x: first }, options);
  }

  constructor(
    private readonly call: Call,
    text: string,
    operands: unknown,
    { stated, shape, given, isTrusted = false }: TermOptions = {},
  ) {
    const { name: caller, context, device } = call;
    if (!isRecord(operands)) throw mismatch(`${caller}: the operands`, 'an object', operands);
    const doubles = hasDoubles(device);
    const key: unknown[] = [text, caller, stated, doubles, isTrusted, false];
    const start = key.length;
    let longest = 0;
    for (const name of Object.keys(operands)) {
      const value: unknown = operands[name as never];
      if (typeof value === 'number' || typeof value === 'bigint') {
        key.push(name, 'number', kindOf(value));
        this.values.push(value);
      } else if (isArray(value)) {
        const view = checkInput(value, `${caller}: ${name}`, context);
        key.push(name, 'array', typeOf(view, caller));
        this.values.push(view);
        longest = Math.max(longest, reachOf(view));
      } else if (types.isTypedArray(value) && value.length === 1) {
        key.push(name, 'scalar', checkType(value[Symbol.toStringTag], `${caller}: ${name}`));
        this.values.push(value[0] as number | bigint);
      } else throw badOperand(caller, name, value);
    }
    for (const name in given) key.push(name, 'parameter', given[name]);
    const find = (isLarge: boolean): Formula => {
      key[start - 1] = isLarge;
      return formulas.get(key, () => {
        const setting = { caller, stated, hasDoubles: doubles, isLarge, isTrusted };
        return new Formula(
          checkText(text, `${caller}: the expression`),
          variablesIn(key, start),
          setting,
        );
      });
    };
    this.formula = find(false);
    this.shape = this.#findShape(shape);
    this.length = volume(this.shape);
    if (Math.max(longest, this.length) > mostSmall) this.formula = find(true);
  }

  /** The arrays that give an element for each index, or that merely lend their shape. */
  #findShape(wanted: Axes | undefined): Axes {
    const { variables, elements, tables } = this.formula;
    const caller = this.call.name;
    let shape: Axes | undefined;
    let leader = '';
    for (let number = 0; number < this.values.length; number++) {
      const view = this.values[number];
      if (!(view instanceof View)) continue;
      const { name } = variables[number] as Variable;
      const rank = tables.get(number);
      if (rank && rank !== view.shape.length && !(rank === 1 && isPacked(view))) {
        throw new RangeError(
          `${caller}: ${name} has the shape ${spellShape(view.shape)}, so it needs as many indices.`,
        );
      }
      if (rank && !elements.includes(number)) continue;
      const joint = shape ? broadcastShapes(shape, view.shape) : view.shape;
      if (!joint) throw clash(caller, [name, view.shape], [leader, shape as Axes]);
      if (!shape || volume(joint) !== volume(shape)) leader = name;
      shape = joint;
    }
    if (!wanted) return shape ?? this.values.find((value) => value instanceof View)?.shape ?? [];
    if (!shape) return wanted;
    const joint = broadcastShapes(shape, wanted);
    // A flat array takes the elements of any shape, and an array of one element stretches to any.
    if (volume(shape) === volume(wanted) && (wanted.length === 1 || volume(shape) === 1))
      return shape;
    if (joint && joint.length === wanted.length && volume(joint) === volume(wanted)) return wanted;
    throw clash(caller, ['the result', wanted], [leader, shape]);
  }

  /** Whether writing `output` could change an operand before it is read. `inStep`: each term is read by what writes its place. */
  isChangedBy(output: View, inStep: boolean): boolean {
    for (let number = 0; number < this.values.length; number++) {
      const view = this.values[number];
      if (!(view instanceof View) || !mayOverlap(view, output)) continue;
      if (!inStep || this.formula.tables.has(number) || !coincide(view, output)) return true;
    }
    return false;
  }

  /** The code and the arguments for a kernel that has one coordinate for each list of axes, and takes the terms as `type`. */
  bind(
    coordinates: readonly Axes[],
    type: Scalar,
    conversion: Conversion,
    { companions: others, output, mayGoAcross }: BindOptions = {},
  ): Binding {
    const { call, formula, shape, values } = this;
    const arrays = formula.elements.map((number) => broadcastTo(values[number] as View, shape));
    let companions = '';
    for (const name in others) {
      arrays.push(others[name] as View);
      companions += `${name}:${(others[name] as View).type} `;
    }
    const strides = arrays.map((array) => array.strides);
    if (output) strides.push(output.strides);
    if (formula.usesIndex) strides.push(packedStrides(shape));
    const layout = coordinates.map((axes) => merged(shape, axes, strides));
    const isAcross = !!mayGoAcross && liesAcross(layout[0]?.at(-1), layout[1]?.at(-1));

    const isWide =
      formula.setting.isLarge ||
      isSerial(call.tilings.map) ||
      [output, ...arrays].some((view) => view && reachOf(view) > mostSmall);
    const code = operandCode({
      body: formula.body(type, conversion),
      form: formOf(layout, isAcross ? 0 : layout.length - 1),
      companions,
      hasOutput: !!output,
      index: isWide ? 'long' : 'int',
    });
    const bound = { caller: call.name, values, arrays, layout };
    const args: Arguments = {};
    for (const { name, argument } of code.parameters) args[name] = argument(bound);
    return { code, args, sizes: layout.map(sizeOf), isAcross };
  }
}

/** Whether the first array that varies along both dimensions has its neighbours in different lines. */
function liesAcross(lines: Dimension | undefined, places: Dimension | undefined): boolean {
  if (!lines || !places || lines.size === 1) return false;
  for (const [array, stride] of lines.strides.entries()) {
    const along = places.strides[array] as number;
    if (stride !== 0 && along !== 0) return Math.abs(stride) < Math.abs(along);
  }
  return false;
}

function clash(
  caller: string,
  [name, shape]: [string, Axes],
  [other, its]: [string, Axes],
): RangeError {
  // The totals of rows line up with the columns, unless they keep their axis.
  const [short, long] = shape.length < its.length ? [shape, its] : [its, shape];
  const areTotals = short.length < long.length && short.every((size, axis) => size === long[axis]);
  const advice = areTotals
    ? ' Shapes line up at their last axes: reduce with { keepDims: true }.'
    : '';
  return new RangeError(
    shape.length === 1 && its.length === 1
      ? `${caller}: ${name} has ${shape.join()} elements, but ${other} has ${its.join()}.`
      : `${caller}: ${name} has the shape ${spellShape(shape)}, which does not go with the ${spellShape(its)} of ${other}.${advice}`,
  );
}
