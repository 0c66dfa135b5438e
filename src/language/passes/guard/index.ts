/**
 * Keeps each access inside its object. A stray store is dropped and a stray load gives zero, and the
 * work-item goes on, so that barriers are still reached. A work-item notes its first fault, and reports it at its end.
 *
 * `spans.ts` tells each pointer's object, and `checks.ts` spells the check of one access. This file puts
 * those into a function's statements.
 */
import { callsOf, isOwnName } from '../../analysis/calls.js';
import { imageEndsOf, isDivision, isPure, reachesOf } from '../../analysis/memory.js';
import { maySpin, turnOf, type Change, type Loop } from '../../bounds/loops.js';
import { commonType, isIntegral, isSigned, mayBeVector, spaceOf } from '../../front/types.js';
import { around, code, type Code } from '../../print.js';
import { targetOf, ungrouped } from '../../tree.js';
import type { Call, Expression, Node } from '../../tree.js';
import { CheckedCopy } from './checks.js';
import { endsOf, fixedElementsIn, widthOf, type Element } from './loop-ends.js';
import { undoOf } from './replay.js';

export type { GuardedFamily } from './checks.js';

type Operation = Extract<Expression, { kind: 'binary' | 'assignment' }>;

/** The turns that a function's loops have left once the work-item has strayed, unless they count their own. */
const lastTurns = 4096;
const isHint = /^#pragma (clang loop|(no)?unroll)/;

export class GuardedCopy extends CheckedCopy {
  #turns: string | undefined;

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

  protected override print(node: Node): Code {
    switch (node.kind) {
      case 'assembly':
        return this.refuse('it has inline assembly', node);
      case 'return':
        if (this.isTwin)
          return code`{ ${node.value ? this.print(node.value) : []}; goto clhost_end; }`;
        break;
      case 'for':
      case 'while':
      case 'do':
        return this.#loop(node);
      case 'declarator': {
        const { variable, initial } = node;
        const space = spaceOf(variable.type);
        if (this.owner.isKernel && !this.isTwin && (space === 'local' || space === 'constant'))
          this.refuse('it calls a kernel that has local or constant variables', node);
        // The initializer of a variable that outlives the work-item must stay a constant.
        if (space === 'constant') return this.original(node);
        if (!initial || initial.kind === 'list' || !this.faults.hasShadow(variable)) break;
        const value = this.faults.replacing(node, variable, () => this.print(initial));
        return around(this.tokens, node, () => value);
      }
      case 'statements':
        return this.faults.atOnce(() => super.print(node));
      case 'assignment':
      case 'step':
        return this.#change(node);
      case 'cast':
        if (!mayBeVector(node.type)) break;
        // A parenthesis right behind the type would start a vector literal.
        return around(this.tokens, node, (child) => ['__extension__', this.print(child)]);
      case 'address':
        return code`&${this.place(node.operand)}`;
      case 'name':
      case 'index':
      case 'member':
      case 'dereference':
        return this.faults.using(node, this.needsCheck(node) ? this.load(node) : this.place(node));
      case 'binary': {
        if (!this.#mayTrap(node)) break;
        const setUp: Code[] = [];
        const { divisor, sign } = this.#divisor(node, setUp);
        return code`({ ${setUp} (${this.print(node.left)}) ${node.operator} ${divisor} ${sign ? ['*', sign] : []}; })`;
      }
    }
    return super.print(node);
  }

  protected override call(node: Call): Code {
    const { name, callee } = node;
    if (
      isOwnName(name) ||
      this.family.printed.has(node) ||
      (callee.length > 0 && !node.mayBeBuiltIn && callsOf(this.family.tree).definitions.has(name))
    )
      return this.faults.atOnce(() => super.call(node));
    const reaches = this.family.isSafe(node) ? [] : reachesOf(node);
    if (!reaches)
      return this.refuse(`it passes a pointer to ${name}, which clhost cannot see into,`, node);
    const ends = this.family.traps.images && imageEndsOf(node);
    const print = (): Code => {
      if (ends) return this.insideImage(node, ends);
      return reaches.length > 0 ? this.touch(node, reaches) : super.call(node);
    };
    return isPure(node) ? print() : this.faults.atOnce(print);
  }

  /** An innermost loop may stand twice: in a quick version, and with all checks in case that cannot serve. */
  #loop(node: Loop): Code {
    const { tokens } = this;
    const { start, condition, step, body } = node;
    const print = (part?: Node): Code => (part ? this.print(part) : []);
    const quick = this.#quickLoop(node);
    if (quick) {
      // Hints to the compiler also stay ahead of all this, so it must be a loop.
      return code`do { ${print(start)} { ${quick} }
        _Pragma("unroll 1") for (; ${this.#test(node)}; ${print(step)}) ${print(body)} } while (0);`;
    }
    const printed = (part: Node): Code => (part === condition ? this.#test(node) : print(part));
    if (condition) return around(tokens, node, printed);
    return around(tokens, node, (part) => [print(part), part === start ? this.#test(node) : []]);
  }

  /** Statements that run a loop without most of its checks, and then `break` if that has served. */
  #quickLoop(node: Loop): Code | undefined {
    const { tokens, faults } = this;
    const { tree } = this.family;
    const elements = fixedElementsIn(tree, node, (part) => this.uncheckedElement(part));
    if (elements.size === 0) return undefined;
    const undone = undoOf(tree, node);
    const ends = endsOf(tree, node, elements, (one) => this.roomOf(one));
    const clamped = [...elements.values()].filter(
      ({ access }) => undone && !ends?.accesses.has(access),
    );
    if (!ends?.accesses.size && clamped.length === 0) return undefined;

    const [setUp, restore, holds]: [Code[], Code[], Code[]] = [
      [ends?.setUp ?? []],
      [],
      [ends?.holds ?? 1],
    ];
    const lasts = new Map<Node, string>();
    const isWide = ({ index }: Element): boolean => widthOf(index.type) % 64 === 0;
    for (const element of clamped) {
      const [name, room] = [this.newName(), this.roomOf(element)];
      const [type, most] = isWide(element) ? ['ulong', '1UL << 63'] : ['uint', '1UL << 31'];
      setUp.push(code`${type} ${name} = clhost_last(${room}, ${most});`);
      holds.push(code`&& ${room}`);
      lasts.set(element.index, name);
    }
    if (undone && clamped.length > 0) {
      setUp.push(`${clamped.some(isWide) ? 'ulong' : 'uint'} clhost_over = 0;`);
      const sinks = faults.sinksOf(turnOf(node).changed.keys());
      for (const place of [...undone.map((one) => this.nameOf(one)), ...sinks]) {
        const name = this.newName();
        setUp.push(`__typeof__(${place}) ${name} = ${place};`);
        restore.push(`${place} = ${name};`);
      }
    }

    const accesses = new Set([...(ends?.accesses ?? []), ...clamped.map(({ access }) => access)]);
    const loop = this.taking({ accesses, lasts }, () => {
      const [test = 1, step = [], body = []] = [node.condition, node.step, node.body].map(
        (part) => part && this.print(part),
      );
      // Only the version with all checks has a limit on its turns.
      const isSound = !ends && maySpin(tree, node) ? '&& !(clhost_over |= !!*clhost_seen)' : [];
      return code`for (; (${test}) ${isSound}; ${step}) ${body}`;
    });
    let from = node.from;
    while (isHint.test(tokens[from - 1]?.text ?? '')) from--;
    const end = restore.length > 0 ? code`if (!clhost_over) break; ${restore}` : 'break;';
    return code`${setUp} if (${holds}) { ${tokens.slice(from, node.from)} ${loop} ${end} }`;
  }

  #test(node: Loop): Code {
    const holds = node.condition ? this.print(node.condition) : 1;
    if (!maySpin(this.family.tree, node)) return holds;
    this.#turns ??= this.declare('uint');
    return code`(${holds}) && (!*clhost_seen || ${this.#turns}++ < ${lastTurns})`;
  }

  #mayTrap(node: Expression): node is Operation {
    return !!this.family.traps.division && isDivision(node) && !this.family.isSafe(node);
  }

  /** Neither zero nor -1, by which the least integer cannot be divided. The result is to be multiplied by `sign`. */
  #divisor({ operator, left, right }: Operation, setUp: Code[]): { divisor: Code; sign?: Code } {
    const [name, type] = [this.newName(), this.typeOf(right)];
    const common = commonType(left.type, right.type);
    const mayOverflow = [common, right.type].every((one) => isIntegral(one) && isSigned(one));
    this.isNeeded = true;
    setUp.push(code`${type} ${name} = ${this.print(right)};`);
    const choice = (test: Code, ifTrue: number, ifFalse: Code): Code =>
      code`(${type})(${test} ? (${type})${ifTrue} : (${type})${ifFalse})`;
    const [isZero, flips] = [code`${name} == (${type})0`, code`${name} == (${type})-1`];
    if (!mayOverflow) return { divisor: choice(isZero, 1, name) };
    const divisor = choice(code`${isZero} || ${flips}`, 1, name);
    return { divisor, sign: operator === '/' ? choice(flips, -1, 1) : undefined };
  }

  /** The right side of `+=` and its like. A product stays one, so that the compiler still fuses it with the sum. */
  #operand(expression: Expression, setUp: Code[]): Code {
    const node = ungrouped(expression);
    if (node.kind === 'unary' && node.operator === '-')
      return code`(-${this.#operand(node.operand, setUp)})`;
    if (node.kind !== 'binary' || node.operator !== '*') return this.held(node, setUp);
    return code`(${this.held(node.left, setUp)} * ${this.held(node.right, setUp)})`;
  }

  #change(node: Change): Code {
    const target = ungrouped(targetOf(node) as Expression);
    const { faults } = this;
    if (this.needsCheck(target)) return faults.atOnce(() => this.#store(node, target));
    if (target.kind === 'name' && node.kind === 'assignment' && !node.operator) {
      if (target.type.kind === 'pointer') return faults.atOnce(() => super.print(node));
      const value = faults.replacing(node, target.variable, () => this.print(node.right));
      return code`${this.place(target)} = ${value}`;
    }
    return faults.updating(node, target, () => {
      const setUp: Code[] | undefined = this.#mayTrap(node) ? [] : undefined;
      const place = faults.atOnce(() => this.place(target, setUp));
      const update = this.#update(node, setUp)(place);
      return setUp ? code`({ ${setUp} ${update}; })` : update;
    });
  }

  /** Spells a change of a place. With `setUp`, the right side is evaluated there. */
  #update(node: Change, setUp: Code[] | undefined): (place: Code) => Code {
    const { operator } = node;
    if (node.kind === 'step') {
      const twice = operator + operator;
      return (place) => (node.isPostfix ? [place, twice] : [twice, place]);
    }
    const { right } = node;
    if (setUp && this.#mayTrap(node)) {
      const { divisor, sign } = this.#divisor(node, setUp);
      return (place) =>
        code`(${place} ${`${operator}=`} ${divisor} ${sign ? code`, ${place} *= ${sign}` : []})`;
    }
    const value = setUp ? this.#operand(right, setUp) : this.print(right);
    return (place) => code`${place} ${`${operator}=`} ${value}`;
  }

  #store(node: Change, target: Expression): Code {
    const [setUp, name, type]: [Code[], string, Code] = [[], this.newName(), this.typeOf(target)];
    if (node.kind === 'assignment' && !node.operator) {
      setUp.push(code`${type} ${name} = ${this.print(node.right)};`);
      const { place, holds } = this.guarded(target, setUp, true);
      const otherwise = target.type.kind === 'number' ? `else clhost_keep(${name});` : [];
      return code`({ ${setUp} if (${holds}) ${place} = ${name}; ${otherwise} ${name}; })`;
    }
    const update = this.#update(node, setUp);
    // It reads before it writes, and that is the fault which the checked mode finds first.
    const { place, holds } = this.guarded(target, setUp, false);
    return code`({ ${setUp} ${type} ${name} = 0; if (${holds}) ${name} = ${update(place)}; ${name}; })`;
  }
}
