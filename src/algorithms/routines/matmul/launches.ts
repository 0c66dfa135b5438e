/** Turns a product and its kernel into launches. */
import { load, scalars, store, type Scalar } from '../../core/scalars.js';
import { over, roundUp, stepOf, type Constants, type Plan, type Step } from '../plan.js';
import type { Traits } from '../traits.js';
import partsText from './parts.cl';
import { alignmentOf, type Problem } from './problem.js';
import productText from './product.cl';

/** A kernel, fitted to a problem. */
export interface Method {
  readonly text: string;
  readonly group: number;
  /** The parts that it wants k in, each a multiple of `depth`. */
  readonly parts: number;
  readonly depth: number;
  readonly constants: Constants;
  readonly numbers?: Readonly<Record<string, number>>;
  groupsOf(parts: number): number;
}

/** Four elements from `at`, which is aligned, as totals. */
function load4(type: Scalar, name: string): string {
  if (type.name === 'half')
    return `JOIN(convert_, JOIN(total_t, 4))(vloada_half4((at) >> 2, ${name}))`;
  return `JOIN(convert_, JOIN(total_t, 4))(*(global const ${type.name}4 *)(${name} + (at)))`;
}

function store4({ name }: Scalar): string {
  if (name === 'half') return 'vstorea_half4(values, (at) >> 2, out)';
  return `*(global ${name}4 *)(out + (at)) = values`;
}

function launchOf(
  problem: Problem,
  kernel: string,
  method: Method,
  partDepth: number,
  traits: Traits,
): Step {
  const { sizes, a, b, out, total, ending } = problem;
  const parts = kernel === 'multiply' ? Math.max(1, over(sizes.k, partDepth)) : 1;
  const arrays = { out, a, b };
  const strides = Object.entries(arrays).flatMap(([name, matrices]) =>
    Object.entries(matrices.strides)
      .filter(([axis]) => axis !== (name === 'a' ? 'n' : name === 'b' ? 'm' : ''))
      .map(([axis, stride]) => [`${name}_${axis}`, stride] as const),
  );
  const runs =
    !traits.alone &&
    out.type.kind !== 'complex' &&
    sizes.n % 4 === 0 &&
    alignmentOf(out, 'n', sizes) >= 4;
  return stepOf(traits, {
    kernel,
    text: productText + method.text,
    group: method.group,
    groups: method.groupsOf(parts),
    constants: {
      ...method.constants,
      total_t: total.name,
      result_t: out.type.computed,
      OUT_RUN: runs ? 4 : 1,
      'LOAD_A(at)': `((total_t)${load(a.type, 'a', 'at')})`,
      'LOAD_B(at)': `((total_t)${load(b.type, 'b', 'at')})`,
      'LOAD4_A(at)': load4(a.type, 'a'),
      'LOAD4_B(at)': load4(b.type, 'b'),
      FINISHES: ending !== undefined,
      TRANSPOSED: problem.isTransposed,
      'STORE(at, value)': store(out.type, 'out', 'at', 'value'),
      'STORE4(at, values)': store4(out.type),
    },
    arrays,
    numbers: {
      int: {
        outers: sizes.outer,
        inners: sizes.inner,
        m: sizes.m,
        n: sizes.n,
        k: sizes.k,
        parts,
        part_depth: partDepth,
        ...method.numbers,
      },
    },
    strides: Object.fromEntries(strides),
    operands: ending,
  });
}

/** The most products of these bytes that are sure to fit an `int`. */
export function safeDepth(a: Scalar, b: Scalar): number {
  const largest = (type: Scalar): number => (type.kind === 'signed' ? 128 : 255);
  return a.size > 1 ? Infinity : Math.floor((2 ** 31 - 1) / (largest(a) * largest(b)));
}

/** The launches of a method. If it cuts k into parts, a second kernel adds those up. */
export function stepsOf(problem: Problem, method: Method, traits: Traits): Plan {
  const { sizes, a, b, total } = problem;
  const { outer, inner, m, n, k } = sizes;
  const safe = safeDepth(a.type, b.type);
  const most = Math.min(k > safe ? safe - method.depth : 2 ** 30, traits.mostTurns / 8);
  const partDepth = roundUp(Math.max(Math.min(over(k, method.parts), most), 1), method.depth);
  if (k <= Math.min(partDepth, safe))
    return { steps: [launchOf(problem, 'multiply', method, partDepth, traits)] };

  const [count, parts] = [outer * inner * m * n, over(k, partDepth)];
  const strides = { outer: inner * m * n, inner: m * n, m: n, n: 1, k: count };
  const scratch = { role: 'scratch', type: total, phase: 0, strides };
  const group = Math.min(256, traits.widest);
  const lanes = traits.alone || parts < 16 ? 1 : count < 1024 && parts > 256 ? 32 : 8;
  const adding = {
    ...method,
    text: partsText,
    group,
    constants: { LANES: lanes },
    numbers: {},
    groupsOf: () => over(count, group / lanes),
  };
  const sums = {
    ...problem,
    sizes: { ...sizes, k: parts },
    a: scratch,
    b: scratch,
    total: k > safe ? scalars.long : total,
  };
  return {
    steps: [
      launchOf(
        { ...problem, out: scratch, ending: undefined },
        'multiply',
        method,
        partDepth,
        traits,
      ),
      launchOf(sums, 'add_parts', adding, 1, traits),
    ],
    scratch: { type: total, length: count * parts },
  };
}
