/** Where the elements of an array lie, without the buffer that has them. */
import { typeOf, type Scalar } from '../core/scalars.js';
import { firstIndexOf, type Axes, type View } from '../core/view.js';

export interface Layout {
  readonly type: Scalar;
  readonly shape: Axes;
  readonly strides: Axes;
  /** The index of its first element, modulo 16, which tells how that is aligned. */
  readonly phase: number;
}

export function layoutOf(view: View): Layout {
  const { shape, strides } = view;
  return { type: typeOf(view, ''), shape, strides, phase: firstIndexOf(view) % 16 };
}

/** Adds what tells layouts apart to the key of a plan. */
export function keyOf(key: unknown[], ...layouts: readonly Layout[]): unknown[] {
  for (const { type, shape, strides, phase } of layouts) {
    key.push(type, phase);
    for (let axis = 0; axis < shape.length; axis++) key.push(shape[axis], strides[axis]);
  }
  return key;
}

/** An axis that several arrays share, with the stride of each. */
export interface Loop {
  readonly count: number;
  readonly strides: Axes;
}

/** The same loops, outermost first, with neighbours joined where all arrays allow it, and none of one turn. */
export function joined(loops: readonly Loop[]): Loop[] {
  const result: Loop[] = [];
  for (const { count, strides } of loops.filter((loop) => loop.count !== 1)) {
    const outer = result.at(-1);
    const follows = outer?.strides.every((stride, i) => stride === count * (strides[i] as number));
    result.push({ count: follows ? (result.pop() as Loop).count * count : count, strides });
  }
  return result;
}
