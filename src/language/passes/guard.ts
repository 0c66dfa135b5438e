/**
 * Keeps each access inside its object. A stray store is dropped and a stray load gives zero, and the
 * work-item goes on, so that barriers are still reached. A work-item notes its first fault, and reports it at its end.
 *
 * A fault of a load into a variable waits in that variable's shadow, and counts once the value is used.
 */
import { callsOf, isOwnName } from '../analysis/calls.js';
import {
  isDivision,
  isIndirect,
  isLanes,
  reachesOf,
  withoutLanes,
  type Reach,
} from '../analysis/memory.js';
import { isFollowed } from '../bounds/path.js';
import {
  bitsIn,
  isInteger,
  isSigned,
  isVoid,
  mayBeVector,
  pointeeOf,
  spaceOf,
} from '../front/types.js';
import { closure } from '../graph.js';
import { entryOf } from '../../base/maps.js';
import { around, code, listed, type Code } from '../print.js';
import { fault } from '../record.js';
import type { Site } from '../signature.js';
import { holderOf, nodesIn, targetOf, ungrouped } from '../tree.js';
import type { Call, Expression, FunctionNode, Node, Variable } from '../tree.js';
import type { Family } from './copy.js';
import { addressOf, SpannedCopy } from './spans.js';

export interface GuardedFamily extends Family {
  /** Whether an access, a call or a division is safe in every launch. */
  isSafe(node: Node): boolean;
  readonly checksDivision: boolean;
  /** Whether a check is a branch, which a CPU predicts. A GPU is faster without, since it can then batch its loads. */
  readonly branches: boolean;
  /** Gives each site its number, from 1. */
  nextSite(): number;
}

interface Guarded {
  readonly place: Code;
  /** It must be true before `place` is evaluated. */
  readonly holds: Code;
  /** The same place if `clhost_ok`, and otherwise one that can be read: the first element, or the record. */
  readonly diverted?: Code;
}

type Change = Extract<Expression, { kind: 'step' | 'assignment' }>;

/** Whether it is a number in global memory, and as aligned as its type. */
function canDivert(access: Expression): boolean {
  const isPacked = (node: Node): boolean => 'type' in node && !!node.type.isAltered;
  return (
    access.type.kind === 'number' &&
    access.type.space === 'global' &&
    !nodesIn(access).some(isPacked)
  );
}

export class GuardedCopy extends SpannedCopy {
  declare protected readonly family: GuardedFamily;
  readonly #shadows = new Map<Variable, string>();
  /** The variables that the function assigns to. */
  readonly #changed = new Set<Variable | undefined>();
  /** The shadow that takes the faults of the loads at hand. None if they count at once. */
  #sink: string | undefined;

  constructor(family: GuardedFamily, owner: FunctionNode, isTwin: boolean) {
    super(family, owner, isTwin);
    const stray = Symbol();
    const flows = new Map<Variable | symbol, Variable[]>();
    for (const node of nodesIn(owner)) {
      const target = targetOf(node);
      const variable = node.kind === 'declarator' ? node.variable : target && holderOf(target);
      if (target) this.#changed.add(variable);
      if (
        node.kind === 'declarator' &&
        owner.isKernel &&
        !isTwin &&
        /local|constant/.test(spaceOf(node.variable.type) ?? '')
      )
        this.refuse('it calls a kernel that has local or constant variables', node);
      if (!variable || !isFollowed(variable) || !/^(number|record)$/.test(variable.type.kind))
        continue;
      const value =
        node.kind === 'declarator'
          ? node.initial
          : node.kind === 'assignment'
            ? node.right
            : undefined;
      for (const part of value ? nodesIn(value) : []) {
        const from =
          part.kind === 'name' ? part.variable : this.#mayStray(part) ? stray : undefined;
        if (from) entryOf(flows, from, () => []).push(variable);
      }
    }
    for (const variable of closure<Variable | symbol>([stray], flows)) {
      if (typeof variable === 'symbol') continue;
      const name = this.newName();
      this.#shadows.set(variable, name);
      this.prologue.push(`ulong ${name} = 0;`);
    }
  }

  #mayStray(node: Node): boolean {
    if (!('type' in node) || this.family.isSafe(node)) return false;
    if (node.kind === 'call') return node.callee.length === 0 && node.name.startsWith('vload');
    return node.type.kind !== 'array' && withoutLanes(node) === node && isIndirect(node);
  }

  protected override parameters(): string[] {
    if (!this.isTwin) return ['__private ulong *clhost_seen', ...super.parameters()];
    this.prologue.push('ulong clhost_noted = 0; __private ulong *clhost_seen = &clhost_noted;');
    return super.parameters();
  }

  protected override arguments(call: Call): Code[] {
    return ['clhost_seen', ...super.arguments(call)];
  }

  protected override epilogue(): Code {
    if (!this.isTwin) return [];
    return 'clhost_end: if (clhost_noted) clhost_report(clhost_record, clhost_noted);';
  }

  #into<Result>(sink: string | undefined, print: () => Result): Result {
    const outer = this.#sink;
    this.#sink = sink;
    const result = print();
    this.#sink = outer;
    return result;
  }

  protected override print(node: Node): Code {
    switch (node.kind) {
      case 'assembly':
        return this.refuse('it has inline assembly', node);
      case 'return':
        if (this.isTwin)
          return code`{ ${node.value ? this.print(node.value) : []}; goto clhost_end; }`;
        break;
      case 'expression': {
        const value = node.value && ungrouped(node.value);
        if (value?.kind === 'assignment' || value?.kind === 'step')
          return [this.#change(value, true), ';'];
        break;
      }
      case 'declarator': {
        const { variable, initial } = node;
        // The initializer of a variable that outlives the work-item must stay a constant.
        if (spaceOf(variable.type) === 'constant') return this.original(node);
        const shadow = this.#shadows.get(variable);
        if (!shadow || !initial || initial.kind === 'list') break;
        const value = code`(${shadow} = 0, ${this.#into(shadow, () => this.print(initial))})`;
        return around(this.tokens, node, () => value);
      }
      case 'statements':
        return this.#into(undefined, () => super.print(node));
      case 'assignment':
      case 'step':
        return this.#change(node, false);
      case 'cast':
        if (!mayBeVector(node.type)) break;
        // A parenthesis right behind the type would start a vector literal.
        return around(this.tokens, node, (child) => ['__extension__', this.print(child)]);
      case 'address':
        return code`&${this.#place(node.operand)}`;
      case 'name':
      case 'index':
      case 'member':
      case 'dereference':
        return this.#read(node);
      case 'binary':
        return around(this.tokens, node, (child) =>
          child === node.right ? this.#divisor(node) : this.print(child),
        );
    }
    return super.print(node);
  }

  /** Passes on the fault that waits in a variable. */
  #using(node: Expression, value: Code): Code {
    const shadow = this.#shadows.get(holderOf(node) as Variable);
    if (!shadow || shadow === this.#sink) return value;
    return code`((void)${this.#noting(this.family.branches ? `!${shadow}` : '0', shadow)}, ${value})`;
  }

  /** Gives the truth of `holds`. If that is false, it notes a fault, unless there is an earlier one. */
  #noting(holds: Code, found: Code): Code {
    const sink = this.#sink ?? '*clhost_seen';
    if (this.family.branches)
      return code`(__builtin_expect(${holds}, 1) || (${sink} = clhost_first(${sink}, 0, ${found}), 0))`;
    const name = this.newName();
    return code`({ bool ${name} = ${holds}; ${sink} = clhost_first(${sink}, ${name}, ${found}); ${name}; })`;
  }

  /** Whether a check holds. If not, it notes the fault. */
  #checked(
    node: Node,
    holds: Code,
    parameter: Code,
    at: Code,
    site: Omit<Site, 'file' | 'line'>,
  ): Code {
    const { file = '', line = 0 } = this.tokens[node.from] ?? {};
    const number = this.family.nextSite();
    if (number > fault.maxSites) this.refuse('its program has too many accesses', node);
    this.isNeeded = true;
    this.sites[number] = { file, line, ...site };
    return this.#noting(holds, code`clhost_fault(${number}, ${parameter}, ${at})`);
  }

  /** Stands for an operand that is needed twice. It is evaluated in `setUp`, unless that would change nothing. */
  #held(
    node: Expression,
    setUp: Code[] | undefined,
    type = this.typeOf(node),
    value = this.print(node),
  ): Code {
    const inner = ungrouped(node);
    const isName =
      inner.kind === 'name' &&
      (!inner.variable || (isFollowed(inner.variable) && !this.#shadows.has(inner.variable)));
    if (!setUp || isName || inner.kind === 'literal' || node.value !== undefined)
      return code`(${value})`;
    const name = this.newName();
    setUp.push(code`${type} ${name} = (${value});`);
    return name;
  }

  /** An expression that has an address, without a check. `indices` gets its subscripts, the innermost first. */
  #place(expression: Expression, setUp?: Code[], indices: Code[] = []): Code {
    const node = ungrouped(expression);
    const inside = (base: Expression): Code =>
      base.type.kind === 'pointer' ? this.#held(base, setUp) : this.#place(base, setUp, indices);
    if (node.kind === 'name') return super.print(node);
    if (node.kind === 'dereference') return code`(*${inside(node.operand)})`;
    if (node.kind === 'member')
      return code`${inside(node.base)} ${node.isArrow ? '->' : '.'} ${node.name}`;
    if (node.kind !== 'index') return code`(${this.print(node)})`;
    const [base, { type }] = [inside(node.base), node.base];
    const index = this.#held(node.index, setUp, isInteger(node.index.type) ? undefined : 'long');
    indices.push(index);
    return type.kind === 'number'
      ? code`${base}[(uint)${index} % ${type.lanes}]`
      : code`${base}[${index}]`;
  }

  /** `p[i]` or `p[i].a.b`, where `p` is a whole object for good, needs only its index compared. */
  #wholeOf(
    access: Expression,
  ): { base: Expression; index: Expression; variable: Variable } | undefined {
    let node = access;
    while (node.kind === 'member' && !node.isArrow) node = ungrouped(node.base);
    const base = node.kind === 'index' ? ungrouped(node.base) : undefined;
    const variable = base?.kind === 'name' ? base.variable : undefined;
    if (!base || !variable || node.kind !== 'index') return undefined;
    const isGiven = this.isTwin && variable.storage === 'parameter' && !this.#changed.has(variable);
    return isGiven || variable.type.kind === 'array'
      ? { base, index: node.index, variable }
      : undefined;
  }

  #guarded(node: Expression, setUp: Code[], isWrite: boolean): Guarded {
    const [access, indices]: [Expression, Code[]] = [withoutLanes(node), []];
    const inner = this.#place(access, setUp, indices);
    const lanesOf = (outer: Expression): Code => {
      const part = ungrouped(outer);
      if (!isLanes(part)) return [];
      const { base } = part;
      if (part.kind === 'member') return code`${lanesOf(base)}.${part.name}`;
      const count = base.type.kind === 'number' ? base.type.lanes : 1;
      return part.kind === 'index'
        ? code`${lanesOf(base)}[(uint)${this.#held(part.index, setUp)} % ${count}]`
        : [];
    };
    const lanes = lanesOf(node);
    const place = [inner, lanes];
    const spare = code`(__typeof__(&${inner}))clhost_record`;
    const diverted = canDivert(access)
      ? code`(*(clhost_ok ? &${inner} : ${spare}))${lanes}`
      : undefined;
    const site = { isWrite, space: spaceOf(access.type) ?? 'private' };
    const whole = this.#wholeOf(access);
    if (!whole) {
      const address = addressOf(code`&${inner}`, access.type);
      const holds = this.#within(
        node,
        this.spanAround(access),
        address,
        code`sizeof(${inner})`,
        setUp,
        site,
      );
      return { place, holds, diverted };
    }
    const {
      base,
      variable,
      index: { type },
    } = whole;
    const [name, index, isArray] = [
      this.nameOf(variable),
      indices[0] as Code,
      variable.type.kind === 'array',
    ];
    const span = isArray ? [] : this.spanOf(base);
    const count = code`${isArray ? `sizeof(${name})` : code`${span}.size`} / sizeof(*${name})`;
    const isNarrow = isInteger(type) && !type.isLoose && bitsIn(type) < (isSigned(type) ? 64 : 32);
    const fits = isNarrow
      ? code`clhost_below(${index}, ${count})`
      : code`(ulong)${index} < ${count}`;
    const length = variable.type.kind === 'array' ? variable.type.length : undefined;
    const parameter = isArray ? fault.noParameter : code`${span}.parameter`;
    return {
      place,
      holds: this.#checked(node, fits, parameter, index, { ...site, isIndexed: true, length }),
      diverted: this.#clamped(node, variable, index, count) ?? diverted,
    };
  }

  #within(
    node: Node,
    span: Code,
    address: Code,
    bytes: Code,
    setUp: Code[],
    site: Omit<Site, 'file' | 'line'>,
  ): Code {
    const [object, offset] = [this.newName(), this.newName()];
    // As an initializer, the span of a table would become a constant with an address in it, which crashes Oclgrind and rusticl.
    setUp.push(
      code`clhost_span ${object}; ${object} = ${span}; ulong ${offset} = ${address} - ${object}.start;`,
    );
    return this.#checked(
      node,
      code`clhost_inside(${offset}, ${bytes}, ${object}.size)`,
      `${object}.parameter`,
      offset,
      site,
    );
  }

  #needsCheck(node: Expression): boolean {
    return (
      node.type.kind !== 'array' && isIndirect(node) && !this.family.isSafe(withoutLanes(node))
    );
  }

  #read(node: Expression): Code {
    if (!this.#needsCheck(node)) return this.#using(node, this.#place(node));
    const [setUp, type, name]: [Code[], Code, string] = [[], this.typeOf(node), this.newName()];
    const { place, holds, diverted } = this.#guarded(node, setUp, false);
    const zero = node.type.kind === 'record' ? '{ 0 }' : '0';
    const load =
      diverted && !this.family.branches
        ? code`bool clhost_ok = ${holds}; ${type} ${name} = ${diverted}; if (!clhost_ok) ${name} = 0;`
        : code`${type} ${name} = ${zero}; if (${holds}) ${name} = ${place};`;
    return this.#using(node, code`({ ${setUp} ${load} ${name}; })`);
  }

  #clamped(node: Expression, variable: Variable, index: Code, count: Code): Code | undefined {
    const { type } = variable;
    if (node.kind !== 'index' || node.type.kind !== 'number' || isLanes(node)) return undefined;
    const name = this.nameOf(variable);
    // An empty buffer has no first element, so the record stands in for it.
    const base =
      type.kind === 'array'
        ? name
        : spaceOf(node.type) === 'global' &&
          code`(${count} ? ${name} : (__typeof__(${name}))clhost_record)`;
    return base ? code`${base}[clhost_ok ? ${index} : 0]` : undefined;
  }

  #divisor(node: Extract<Expression, { kind: 'binary' | 'assignment' }>): Code {
    const { right } = node;
    if (!this.family.checksDivision || !isDivision(node) || this.family.isSafe(node))
      return this.print(right);
    const [name, type] = [this.newName(), this.typeOf(right)];
    this.isNeeded = true;
    return code`({ ${type} ${name} = ${this.print(right)}; (${type})(${name} == (${type})0 ? (${type})1 : ${name}); })`;
  }

  /** The right side of `+=` and its like. A product stays one, so that the compiler still fuses it with the sum. */
  #operand(expression: Expression, setUp: Code[]): Code {
    const node = ungrouped(expression);
    if (node.kind === 'unary' && node.operator === '-')
      return code`(-${this.#operand(node.operand, setUp)})`;
    if (node.kind !== 'binary' || node.operator !== '*') return this.#held(node, setUp);
    return code`(${this.#held(node.left, setUp)} * ${this.#held(node.right, setUp)})`;
  }

  /** `isAlone`: nothing takes its value. */
  #change(node: Change, isAlone: boolean): Code {
    const target = ungrouped(targetOf(node) as Expression);
    const { operator } = node;
    const spelled = (place: Code, right: Code): Code =>
      node.kind === 'assignment'
        ? code`${place} ${`${operator}=`} ${right}`
        : node.isPostfix
          ? [place, operator + operator]
          : [operator + operator, place];
    const right = (): Code => (node.kind === 'assignment' ? this.#divisor(node) : []);
    if (this.#needsCheck(target))
      return this.#into(undefined, () => this.#store(node, target, spelled));
    if (target.kind === 'name' && target.type.kind === 'pointer' && !operator)
      return this.#into(undefined, () => super.print(node));
    const variable = holderOf(target) as Variable;
    const shadow = this.#shadows.get(variable);
    const place = this.#into(undefined, () => this.#place(target));
    if (!shadow) return this.#into(undefined, () => spelled(place, right()));
    const sink = isAlone ? shadow : undefined;
    if (operator || target.kind !== 'name')
      return this.#into(sink, () => this.#using(target, spelled(place, right())));
    // The right side may use the value that is replaced.
    const before = this.newName();
    this.prologue.push(`ulong ${before} = 0;`);
    this.#shadows.set(variable, before);
    const value = this.#into(sink, right);
    this.#shadows.set(variable, shadow);
    return code`(${before} = ${shadow}, ${shadow} = 0, ${spelled(place, value)})`;
  }

  #store(node: Change, target: Expression, spelled: (place: Code, right: Code) => Code): Code {
    const [setUp, name, type]: [Code[], string, Code] = [[], this.newName(), this.typeOf(target)];
    if (node.kind === 'assignment' && !node.operator) {
      setUp.push(code`${type} ${name} = ${this.print(node.right)};`);
      const { place, holds } = this.#guarded(target, setUp, true);
      return code`({ ${setUp} if (${holds}) ${place} = ${name}; ${name}; })`;
    }
    const right =
      node.kind === 'step'
        ? []
        : isDivision(node)
          ? this.#held(node.right, setUp, undefined, this.#divisor(node))
          : this.#operand(node.right, setUp);
    // It reads before it writes, and that is the fault which the checked mode finds first.
    const { place, holds } = this.#guarded(target, setUp, false);
    return code`({ ${setUp} ${type} ${name} = 0; if (${holds}) ${name} = ${spelled(place, right)}; ${name}; })`;
  }

  protected override call(node: Call): Code {
    const { name, callee, type } = node;
    if (
      isOwnName(name) ||
      this.family.printed.has(node) ||
      (callee.length > 0 && !node.mayBeBuiltIn && callsOf(this.family.tree).definitions.has(name))
    )
      return this.#into(undefined, () => super.call(node));
    const reaches = this.family.isSafe(node) ? [] : reachesOf(node);
    if (!reaches)
      return this.refuse(`it passes a pointer to ${name}, which clhost cannot see into,`, node);
    const isPure =
      callee.length === 0 && !isVoid(type) && !/^(atom|async|printf|write_)|_group_/.test(name);
    return this.#into(isPure ? this.#sink : undefined, () =>
      reaches.length > 0 ? this.#touch(node, reaches) : super.call(node),
    );
  }

  /** A built-in function that takes pointers. One that a whole group calls is still called, for no elements. */
  #touch(node: Call, reaches: readonly Reach[]): Code {
    const setUp: Code[] = [];
    const args = node.args.map((argument) => this.#held(argument, setUp));
    const checks = reaches.map(({ pointer, isWrite, elements, index, step = 1, count, stride }) => {
      const [given, text] = [node.args[pointer] as Expression, args[pointer] as Code];
      const [item, size] = [pointeeOf(given.type), code`sizeof(*${text})`];
      if (!item) return this.refuse('it uses a type that clhost does not know', given);
      const skipped =
        index === undefined ? [] : code`+ (ulong)${args[index] as Code} * ${step} * ${size}`;
      const gaps = code`(ulong)${args[count ?? 0] as Code} - 1, (ulong)${args[stride ?? -1] ?? 1}`;
      const bytes =
        count === undefined
          ? code`${elements} * ${size}`
          : code`mad_sat(mad_sat(${gaps}, 1UL), (ulong)${size}, 0UL)`;
      const site = { isWrite, space: spaceOf(item) ?? 'private' };
      return this.#within(
        node,
        this.spanOf(given),
        [addressOf(text, item), skipped],
        bytes,
        setUp,
        site,
      );
    });
    const holds = checks.map((check, at) => (at ? ['&&', check] : check));
    const { count } = reaches[0] as Reach;
    if (count !== undefined) {
      const given = args[count] as Code;
      return code`({ ${setUp} ${node.name}(${listed(args.with(count, code`(${given} && ${holds} ? ${given} : 0)`))}); })`;
    }
    const type = code`__typeof__(${this.original(node)})`;
    // A stray exchange claims success, or the loop around it would never end.
    const otherwise = Number(node.name.startsWith('atomic_compare_exchange'));
    return code`({ ${setUp} (${type})(${holds} ? ${node.name}(${listed(args)}) : (${type})${otherwise}); })`;
  }
}
