/**
 * An index that moves by the same amount in each turn of a loop is inside its array all along if it is
 * at both ends. The test is made in `ulong`, and fails for a negative index and for anything over 31 bits,
 * so it holds only where the loop's own types neither wrap nor disagree about signs.
 */
import { isDivision } from '../../analysis/memory.js';
import {
  countingOf,
  isShared,
  maySpin,
  turnOf,
  type Counting,
  type Loop,
} from '../../bounds/loops.js';
import { isFollowed } from '../../bounds/path.js';
import {
  bitsIn,
  commonType,
  isComparison,
  isInteger,
  isIntegral,
  isSigned,
} from '../../front/types.js';
import { code, print, replaced, type Code } from '../../print.js';
import { nodesIn, ungrouped } from '../../tree.js';
import type { Expression, Node, Tree, Type, Variable } from '../../tree.js';

/** An access of the form `base[index]`, or of a member of that. */
export interface Element {
  readonly access: Node;
  readonly base: Expression;
  readonly variable: Variable;
  readonly index: Expression;
}

/** An integer that is `first` in the first turn, and grows by `slope` as the counter does by one. */
interface Line {
  readonly first: Code;
  /** None if it stays the same. */
  readonly slope?: Code;
  /** Whether all 64 bits are right. Otherwise only the lower 32 are, as the kernel's own sums may wrap. */
  readonly isExact: boolean;
}

/** A line's text may double with each variable that is put into it. */
const maxWork = 64;

export const widthOf = (type: Type): number =>
  isInteger(type) && !type.isLoose ? bitsIn(type) : 0;

/** The line of an operation on `operands` in `type`, or of a conversion to it. */
function lineIn(
  type: Type,
  operands: readonly Line[],
  first: Code,
  slope?: Code,
): Line | undefined {
  const isExact = widthOf(type) === 64;
  const isSound = isExact ? operands.every((one) => one.isExact) : widthOf(type) === 32;
  return isSound ? { first, slope, isExact } : undefined;
}

function combined(type: Type, operator: string, a: Line, b: Line): Line | undefined {
  const first = code`(${a.first} ${operator} ${b.first})`;
  if (!a.slope && !b.slope) return lineIn(type, [a, b], first);
  if (operator === '*' && a.slope && b.slope) return undefined;
  const [left, right] =
    operator === '*' ? [a.slope ?? a.first, b.slope ?? b.first] : [a.slope ?? 0, b.slope ?? 0];
  return lineIn(type, [a, b], first, code`(${left} ${operator} ${right})`);
}

class Lines {
  /** The variables that each turn sets once, where it declares them. */
  readonly #initials = new Map<Variable, Expression>();
  #work = 0;

  constructor(
    private readonly tree: Tree,
    private readonly loop: Loop,
    private readonly counter: Variable,
  ) {
    for (const node of nodesIn(loop.body)) {
      if (node.kind !== 'declarator' || !node.initial) continue;
      if (isFollowed(node.variable) && !turnOf(loop).changed.has(node.variable))
        this.#initials.set(node.variable, node.initial);
    }
  }

  /** The value of an integer that can be evaluated ahead of the loop, even if no turn would do so. */
  steady(node: Expression): Code | undefined {
    if (node.value !== undefined) return `${BigInt.asUintN(64, node.value)}UL`;
    const { declared, isSteady } = turnOf(this.loop);
    // A twin's pointers differ from those in the text, and a compiler may round one formula in two ways.
    const isPlain = (part: Node): boolean =>
      'type' in part &&
      part.kind !== 'size' &&
      !isDivision(part) &&
      (part.type.kind === 'record' || isIntegral(part.type)) &&
      !(part.kind === 'name' && part.variable && declared.has(part.variable));
    if (!isInteger(node.type) || !isSteady(node) || !nodesIn(node).every(isPlain)) return undefined;
    return code`(ulong)(${replaced(this.tree.tokens, node)})`;
  }

  of(node: Expression): Line | undefined {
    this.#work = 0;
    return this.#lineOf(node);
  }

  #lineOf(expression: Expression): Line | undefined {
    const node = ungrouped(expression);
    if (++this.#work > maxWork) return undefined;
    const steady = this.steady(node);
    if (steady) return { first: steady, isExact: true };
    const converted = (operand: Expression | undefined): Line | undefined => {
      const line = operand && this.#lineOf(operand);
      return line && lineIn(node.type, [line], line.first, line.slope);
    };
    if (node.kind === 'cast') return converted(node.operand);
    if (node.kind === 'name') {
      if (node.variable === this.counter)
        return { first: 'clhost_from', slope: '1UL', isExact: true };
      return converted(node.variable && this.#initials.get(node.variable));
    }
    if (node.kind !== 'binary') return undefined;
    const { type, operator, left, right } = node;
    const shift = operator === '<<' ? Number(right.value) : NaN;
    const a = this.#lineOf(left);
    if (a && shift >= 0 && shift < 32)
      return combined(type, '*', a, { first: `${2 ** shift}UL`, isExact: true });
    const b = a && /^[-+*]$/.test(operator) ? this.#lineOf(right) : undefined;
    return a && b && combined(type, operator, a, b);
  }
}

const isInt = (type: Type): boolean => widthOf(type) === 32 && isInteger(type) && isSigned(type);

/** Tests that the counter gets to its bound without wrapping, and that `tests` hold as far as it gets. */
function travelOf(
  counting: Counting,
  lines: Lines,
  tests: Code,
): Omit<Ends, 'accesses'> | undefined {
  const { counter, isUpward, isInclusive } = counting;
  const bound = lines.steady(counting.bound);
  const stride = counting.stride ? lines.steady(counting.stride) : '1UL';
  if (!bound || !stride) return undefined;
  const [sign, compared] = [isUpward ? '' : '-', commonType(counter.type, counting.bound.type)];
  const gap = Number(!isInclusive);
  const mayGoNegative = [counter.type, compared].every(
    (type) => isInteger(type) && !type.isLoose && isSigned(type),
  );
  const overshoot = `clhost_bound + ${isUpward ? '' : `${gap} -`} clhost_stride`;
  const areInts = isInt(counter.type) && isInt(compared);
  const mayOvershoot = !areInts || isInclusive || stride !== '1UL';
  const fits = [
    ...(areInts ? [] : ['clhost_from', 'clhost_bound']),
    ...(mayOvershoot ? [overshoot] : []),
  ].map((value) => (mayGoNegative ? `(${value} + 0x80000000UL) >> 1` : value));
  const upTo = (way: string): Code => code`(clhost_far = ${`${sign}(${way})`}, 1 ${tests})`;
  const toLastTurn = upTo('clhost_way - (uint)clhost_way % (uint)clhost_stride');
  // A stride that is no constant takes a division to find the last turn. Most arrays reach to the bound anyway.
  const isDear = counting.stride && counting.stride.value === undefined;
  return {
    setUp: code`ulong clhost_from = (ulong)${counter.variable.name}, clhost_bound = ${bound}, clhost_stride = ${stride},
      clhost_way = ${sign}(clhost_bound - clhost_from) - ${gap}, clhost_far;`,
    holds: code`(${[...fits, 'clhost_stride', 'clhost_way'].join(' | ')}) < 0x80000000UL && clhost_stride
      && (${isDear ? [upTo('clhost_way'), '||'] : []} ${toLastTurn})`,
  };
}

export interface Ends {
  /** Statements for after the loop's start. */
  readonly setUp: Code;
  /** If this is true, the loop ends by itself, and `accesses` stay inside. */
  readonly holds: Code;
  readonly accesses: ReadonlySet<Node>;
}

/** A jump could pass the test or a declaration, a label cannot stand twice, and a type may hide another. */
const isObstacle = (node: Node): boolean =>
  /^(for|while|label|case)$/.test(node.kind) ||
  (node.kind === 'do' && node.condition?.value !== 0n) ||
  (node.kind === 'declaration' && node.declarators.length === 0);

/** The elements of arrays that stay the same all through a loop. There are none unless it can stand twice. */
export function fixedElementsIn(
  tree: Tree,
  loop: Loop,
  elementOf: (node: Node) => Element | undefined,
): Map<Node, Element> {
  const nodes = [loop.condition, loop.step, loop.body].flatMap((part) =>
    part ? nodesIn(part) : [],
  );
  if (loop.kind === 'do' || nodes.some(isObstacle) || isShared(tree, loop)) return new Map();
  const { declared, isSteady } = turnOf(loop);
  const isFixed = ({ variable, base }: Element): boolean =>
    variable.type.kind === 'array' ? !declared.has(variable) : isSteady(base);
  return new Map(
    nodes.flatMap((node) => {
      const element = elementOf(node);
      return element && isFixed(element) ? [[node, element]] : [];
    }),
  );
}

/** `roomOf` counts the elements from an element's base to the end of its object. */
export function endsOf(
  tree: Tree,
  loop: Loop,
  elements: ReadonlyMap<Node, Element>,
  roomOf: (element: Element) => Code,
): Ends | undefined {
  const [nodes, counting] = [nodesIn(loop.body), countingOf(loop)];
  if (!counting) return undefined;
  const lines = new Lines(tree, loop, counting.counter.variable);
  const [accesses, tests] = [new Set<Node>(), new Map<string, Code>()];
  for (const node of nodes) {
    // What follows a test of the counter is likely to be skipped just where it would stray.
    const isTest = node.kind === 'binary' && isComparison(node.operator);
    if (isTest && [node.left, node.right].some((side) => lines.of(side)?.slope)) break;
    const element = elements.get(node);
    const line = element && lines.of(element.index);
    if (!line) continue;
    const test = code`&& clhost_ends(${line.first}, ${line.slope ?? 0}, clhost_far, ${roomOf(element)})`;
    tests.set(print(test), test);
    accesses.add(element.access);
  }
  const travel =
    (accesses.size > 0 || maySpin(tree, loop)) && travelOf(counting, lines, [...tests.values()]);
  return travel ? { ...travel, accesses } : undefined;
}
