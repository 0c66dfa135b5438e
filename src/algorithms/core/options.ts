/** Checks of the arguments and options that many algorithms share. */
import { checkCount, isRecord, mismatch } from '../../base/input.js';
import type { Context } from '../../index.js';
import { checkType, isInteger, scalars, typeOf, type Scalar } from './scalars.js';
import { checkArray, isArray, isPacked, reshaped, sameAxes, spellShape, volume } from './view.js';
import type { Axes, View } from './view.js';

export type Given<Options> = Partial<Record<keyof Options, unknown>>;

export const commandOptions = ['queue', 'after'] as const;
export const outputOptions = ['type', 'into', ...commandOptions] as const;

export function checkContext(value: unknown, caller: string): Context {
  if ((value as Partial<Context> | undefined)?.queue) return value as Context;
  throw mismatch(`${caller}: the first argument`, 'a context', value);
}

/** A length, or a shape. */
export function checkSize(value: unknown, subject: string): Axes {
  return Array.from(Array.isArray(value) ? value : [value], (size) => checkCount(size, subject));
}

/** A usable array of scalars in `context`, or in any if that is undefined. */
export function checkInput(value: unknown, subject: string, context?: Context): View {
  const view = checkArray(value, subject);
  typeOf(view, subject);
  if (!context || view.context === context) return view;
  throw new TypeError(`${subject} and the other buffers are of different contexts.`);
}

export interface CheckedColumns {
  readonly views: readonly [View, ...View[]];
  /** One item for each column, arranged as the columns were given. */
  arranged(items: readonly unknown[]): unknown;
}

/** One array, or several in a list or an object. */
export function checkColumns(given: unknown, subject: string): CheckedColumns {
  const isList = Array.isArray(given);
  if (isArray(given) || !(isList || isRecord(given))) {
    return { views: [checkInput(given, subject)], arranged: ([item]) => item };
  }
  const names = Object.keys(given);
  const [first, ...others] = Object.values(given).map((column) => checkInput(column, subject));
  if (!first) throw new RangeError(`${subject} needs at least one buffer.`);
  return {
    views: [first, ...others],
    arranged: (items) =>
      isList ? items : Object.fromEntries(names.map((name, number) => [name, items[number]])),
  };
}

/** `view` in the shape that it must have. A flat array does for any shape of as many elements. */
export function inShape(view: View, shape: Axes, subject: string): View {
  if (sameAxes(view.shape, shape)) return view;
  const isFlat = view.shape.length === 1 || shape.length === 1 || view.length === 1;
  if (isFlat && view.length === volume(shape) && isPacked(view)) return reshaped(view, shape);
  throw new RangeError(
    view.shape.length === 1 && shape.length <= 1
      ? `${subject} has ${view.length} elements, but needs ${volume(shape)}.`
      : `${subject} has the shape ${spellShape(view.shape)}, but needs ${spellShape(shape)}.`,
  );
}

/** The result's type, if the options state it by `type` or by `into`. */
export function statedType(
  { type, into }: { readonly type?: unknown; readonly into?: unknown },
  caller: string,
): Scalar | undefined {
  const stated = type === undefined ? undefined : checkType(type, `${caller}: 'type'`);
  if (into === undefined) return stated;
  const subject = `${caller}: 'into'`;
  const actual = typeOf(checkArray(into, subject), subject);
  if (stated && stated !== actual) throw mismatch(subject, `a buffer of ${stated.name}`, into);
  return actual;
}

/** The type of a result that holds indices or counts up to `greatest`: `uint`, unless the options say otherwise. */
export function indexType(
  options: Parameters<typeof statedType>[0],
  greatest: number,
  caller: string,
): Scalar {
  const type = statedType(options, caller) ?? scalars.uint;
  if (!isInteger(type) || type.size < 4) {
    throw new TypeError(
      `${caller}: its result needs integers of 32 or 64 bits, but got ${type.name}.`,
    );
  }
  if (greatest <= type.greatest) return type;
  throw new RangeError(
    `${caller}: ${greatest} does not fit ${type.name}. Pass { type: BigUint64Array }.`,
  );
}
