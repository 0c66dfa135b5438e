/** Describes a product of views to the planner, and launches its plan. */
import type { Call } from '../../core/call.js';
import { Memo } from '../../core/memo.js';
import type { Code } from '../../core/operands.js';
import { typeOf, type Scalar } from '../../core/scalars.js';
import type { Binding } from '../../core/terms.js';
import { broadcastTo, narrowed, permuted, View, type Axes } from '../../core/view.js';
import { copy } from '../../ops/map.js';
import { joined, keyOf, layoutOf, type Layout, type Loop } from '../layout.js';
import { roundUp, run, type Plan } from '../plan.js';
import { traitsOf } from '../traits.js';
import { planProduct, type Repacking } from './plan.js';
import type { Matrices, Problem } from './problem.js';

type Three<Each> = Readonly<Record<'a' | 'b' | 'out', Each>>;

const plans = new Memo<Plan | Repacking | 'unravel'>();

/** The layouts have one batch, and two more axes each. Undefined if the batch needs more than two loops. */
function problemOf(
  { a, b, out }: Three<Layout>,
  total: Scalar,
  ending?: Code,
): Problem | undefined {
  const rowAxis = out.shape.length - 2;
  const loops = joined(
    out.shape.slice(0, -1).map((count, axis) => ({
      count,
      strides: [a.strides[axis], axis === rowAxis ? 0 : b.strides[axis], out.strides[axis]] as Axes,
    })),
  );
  // The matrices that meet the same `b` are one tall one, if their rows follow each other.
  const once: Loop = { count: 1, strides: [0, 0, 0] };
  const rows = loops.at(-1)?.strides[1] === 0 ? (loops.pop() as Loop) : once;
  if (loops.length > 2) return undefined;
  const [inner = once, outer = once] = loops.reverse();
  const matrices = (
    role: string,
    { type, phase }: Layout,
    index: number,
    n = 0,
    k = 0,
  ): Matrices => {
    const [outerStride, innerStride, m] = [outer, inner, rows].map(({ strides }) => strides[index]);
    return {
      role,
      type,
      phase,
      strides: { outer: outerStride, inner: innerStride, m, n, k },
    } as Matrices;
  };
  const [k, n] = b.shape.slice(-2) as [number, number];
  return {
    sizes: { outer: outer.count, inner: inner.count, m: rows.count, n, k },
    a: matrices('a', a, 0, 0, a.strides.at(-1)),
    b: matrices('b', b, 1, b.strides.at(-1), b.strides.at(-2)),
    out: matrices('out', out, 2, out.strides.at(-1)),
    total,
    ending,
    isTransposed: false,
  };
}

const swapped = (view: View): View => {
  const order = [...view.shape.keys()];
  return permuted(view, [...order.slice(0, -2), ...order.slice(-2).reverse()]);
};

/** A copy whose rows start at multiples of 16 bytes. */
function aligned(call: Call, view: View, type = typeOf(view, call.name)): View {
  const { shape } = view;
  const last = shape.length - 1;
  const room = shape.with(last, roundUp(shape[last] as number, 16 / type.size));
  const result = narrowed(
    new View(call.temporary(type, room), room),
    last,
    0,
    shape[last] as number,
  );
  copy(call, view, result);
  return result;
}

/** All three have two axes or more. */
export function multiply(
  call: Call,
  { a, b, out }: Three<View>,
  total: Scalar,
  ending?: Binding,
): void {
  const batch = out.shape.slice(0, -2);
  const stretched = (view: View): View => broadcastTo(view, [...batch, ...view.shape.slice(-2)]);
  const layouts = { a: layoutOf(stretched(a)), b: layoutOf(stretched(b)), out: layoutOf(out) };
  const traits = traitsOf(call.device);
  const key = keyOf([traits, ending?.code], layouts.a, layouts.b, layouts.out);
  const plan = plans.get(key, () => {
    const problem = problemOf(layouts, total, ending?.code);
    return problem ? planProduct(problem, traits) : 'unravel';
  });

  if (plan === 'unravel') {
    const whole = new View(call.temporary(layouts.out.type, out.shape), out.shape);
    multiply(
      call,
      { a: aligned(call, stretched(a)), b: aligned(call, stretched(b)), out: whole },
      total,
      ending,
    );
    copy(call, whole, out);
  } else if ('role' in plan) {
    const { role, type, deep } = plan;
    const view = role === 'a' ? a : b;
    const lined =
      deep === (role === 'a')
        ? aligned(call, view, type)
        : swapped(aligned(call, swapped(view), type));
    multiply(call, { a, b, out, [role]: lined }, total, ending);
  } else run(call, plan, { a, b, out }, ending?.args);
}
