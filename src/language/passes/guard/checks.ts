/** The check of one access: of a load, of the place of a store, or of a built-in function that takes pointers. */
import { entryOf } from '../../../base/maps.js';
import { isIndirect, isLanes, withoutLanes, type Reach } from '../../analysis/memory.js';
import { changesIn } from '../../bounds/loops.js';
import { isFollowed } from '../../bounds/path.js';
import type { Traps } from '../../bounds/prover.js';
import { bitsIn, isInteger, isSigned, pointeeOf, spaceOf } from '../../front/types.js';
import { code, listed, type Code } from '../../print.js';
import { fault } from '../../record.js';
import type { Site } from '../../signature.js';
import { ungrouped } from '../../tree.js';
import type { Call, Expression, FunctionNode, Node } from '../../tree.js';
import { Faults } from './faults.js';
import type { Element } from './loop-ends.js';
import { shadowsOf } from './shadows.js';
import { addressOf, SpannedCopy, type SpannedFamily } from './spans.js';

export interface GuardedFamily extends SpannedFamily {
  /** Whether an access, a call or a division is safe in every launch that the twin gets. */
  isSafe(node: Node): boolean;
  readonly traps: Traps;
  /** Gives each site its number, from 1. */
  nextSite(): number;
}

/** What the quick version of a loop does without. */
interface Shortcut {
  /** They need no check. */
  readonly accesses: ReadonlySet<Node>;
  /** For the indices among those that are clamped instead, the variable with the last that is inside. */
  readonly lasts: ReadonlyMap<Node, string>;
}

interface Guarded {
  readonly place: Code;
  /** It must be true before `place` is evaluated. */
  readonly holds: Code;
}

/** `p[i]` or `p[i].a.b` */
function elementOf(access: Expression): Element | undefined {
  let node = access;
  while (node.kind === 'member' && !node.isArrow) node = ungrouped(node.base);
  if (node.kind !== 'index') return undefined;
  const base = ungrouped(node.base);
  const variable = base.kind === 'name' ? base.variable : undefined;
  return variable && { access, base, variable, index: node.index };
}

export class CheckedCopy extends SpannedCopy {
  declare protected readonly family: GuardedFamily;
  protected readonly faults: Faults;
  #shortcut: Shortcut | undefined;
  /** A check keeps its number if it is printed twice. A call may have one for reading and one for writing. */
  readonly #numbers = [new Map<Node, number>(), new Map<Node, number>()] as const;

  constructor(family: GuardedFamily, owner: FunctionNode, isTwin: boolean) {
    super(family, owner, isTwin);
    const mayStray = (node: Node): boolean =>
      node.kind === 'call'
        ? node.name.startsWith('vload') && !family.isSafe(node)
        : 'type' in node && this.needsCheck(node);
    const shadows = shadowsOf(owner, mayStray);
    this.faults = new Faults(shadows, () => this.declare('ulong'));
  }

  protected needsCheck(node: Expression): boolean {
    if (node.type.kind === 'array' || !isIndirect(node)) return false;
    const access = withoutLanes(node);
    return !this.family.isSafe(access) && !this.#shortcut?.accesses.has(access);
  }

  protected taking(shortcut: Shortcut, print: () => Code): Code {
    this.#shortcut = shortcut;
    const result = print();
    this.#shortcut = undefined;
    return result;
  }

  /** The element that a node is, if nothing says yet that it is inside. */
  protected uncheckedElement(node: Node): Element | undefined {
    return 'type' in node && this.needsCheck(node) ? elementOf(withoutLanes(node)) : undefined;
  }

  /** Whether an element's base is a whole object for good, so that only its index needs to be compared. */
  #isWhole({ variable }: Element): boolean {
    if (variable.type.kind === 'array') return true;
    const isGiven = this.isTwin && variable.storage === 'parameter';
    return isGiven && !changesIn(this.owner).has(variable);
  }

  /** How many elements there are from an element's base to the end of its object. */
  protected roomOf(element: Element): Code {
    const { base, variable } = element;
    const name = this.nameOf(variable);
    if (variable.type.kind === 'array') return `sizeof(${name}) / sizeof(*${name})`;
    const span = this.spanOf(base);
    const bytes = this.#isWhole(element)
      ? code`${span}.size`
      : code`clhost_room(${addressOf(name, pointeeOf(base.type) ?? base.type)} - ${span}.start, ${span}.size)`;
    return code`${bytes} / sizeof(*${name})`;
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
    const number = entryOf(this.#numbers[site.isWrite ? 1 : 0], node, () => this.family.nextSite());
    if (number > fault.maxSites) this.refuse('its program has too many accesses', node);
    this.isNeeded = true;
    this.sites[number] = { file, line, ...site };
    return this.faults.noting(holds, code`clhost_fault(${number}, ${parameter}, ${at})`);
  }

  /** Stands for an operand that is needed twice. It is evaluated in `setUp`, unless that would change nothing. */
  protected held(
    node: Expression,
    setUp: Code[] | undefined,
    type = this.typeOf(node),
    value = this.print(node),
  ): Code {
    const inner = ungrouped(node);
    const isName =
      inner.kind === 'name' &&
      (!inner.variable || (isFollowed(inner.variable) && !this.faults.hasShadow(inner.variable)));
    if (!setUp || isName || inner.kind === 'literal' || node.value !== undefined)
      return code`(${value})`;
    const name = this.newName();
    setUp.push(code`${type} ${name} = (${value});`);
    return name;
  }

  /** An expression that has an address, without a check. `indices` gets its subscripts, the innermost first. */
  protected place(expression: Expression, setUp?: Code[], indices: Code[] = []): Code {
    const node = ungrouped(expression);
    const inside = (base: Expression): Code =>
      base.type.kind === 'pointer' ? this.held(base, setUp) : this.place(base, setUp, indices);
    if (node.kind === 'name') return super.print(node);
    if (node.kind === 'dereference') return code`(*${inside(node.operand)})`;
    if (node.kind === 'member')
      return code`${inside(node.base)} ${node.isArrow ? '->' : '.'} ${node.name}`;
    if (node.kind !== 'index') return code`(${this.print(node)})`;
    const [base, { type }] = [inside(node.base), node.base];
    const given = this.held(node.index, setUp, isInteger(node.index.type) ? undefined : 'long');
    const last = this.#shortcut?.lasts.get(node.index);
    const index = last ? code`clhost_clamp(${given}, ${last})` : given;
    indices.push(index);
    return type.kind === 'number'
      ? code`${base}[(uint)${index} % ${type.lanes}]`
      : code`${base}[${index}]`;
  }

  protected guarded(node: Expression, setUp: Code[], isWrite: boolean): Guarded {
    const [access, indices]: [Expression, Code[]] = [withoutLanes(node), []];
    const inner = this.place(access, setUp, indices);
    const lanesOf = (outer: Expression): Code => {
      const part = ungrouped(outer);
      if (!isLanes(part)) return [];
      const { base } = part;
      if (part.kind === 'member') return code`${lanesOf(base)}.${part.name}`;
      const count = base.type.kind === 'number' ? base.type.lanes : 1;
      return part.kind === 'index'
        ? code`${lanesOf(base)}[(uint)${this.held(part.index, setUp)} % ${count}]`
        : [];
    };
    const lanes = lanesOf(node);
    const place = [inner, lanes];
    const site = { isWrite, space: spaceOf(access.type) ?? 'private' };
    const whole = elementOf(access);
    if (!whole || !this.#isWhole(whole)) {
      const address = addressOf(code`&${inner}`, access.type);
      const holds = this.#within(
        node,
        this.spanAround(access),
        address,
        code`sizeof(${inner})`,
        setUp,
        site,
      );
      return { place, holds };
    }
    const { base, variable } = whole;
    const [index, { type }, count] = [indices[0] as Code, whole.index, this.roomOf(whole)];
    const isNarrow = isInteger(type) && !type.isLoose && bitsIn(type) < (isSigned(type) ? 64 : 32);
    const [fits, at] = isNarrow
      ? [code`clhost_below(${index}, ${count})`, code`(uint)${index}`]
      : [code`(ulong)${index} < ${count}`, index];
    const [parameter, length] =
      variable.type.kind === 'array'
        ? [fault.noParameter, variable.type.length]
        : [code`${this.spanOf(base)}.parameter`];
    const indexBits = isNarrow ? 32 : fault.parameterShift;
    const holds = this.#checked(node, fits, parameter, at, { ...site, indexBits, length });
    return { place, holds };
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

  protected load(node: Expression): Code {
    const [setUp, type, name]: [Code[], Code, string] = [[], this.typeOf(node), this.newName()];
    const { place, holds } = this.guarded(node, setUp, false);
    // A struct with a const member cannot be assigned.
    if (node.type.kind === 'record')
      return code`({ ${setUp} ${type} ${name} = { 0 }; (${holds}) ? ${place} : ${name}; })`;
    return code`({ ${setUp} ${type} ${name} = 0; if (${holds}) ${name} = ${place}; ${name}; })`;
  }

  /** A stray access to an image is no fault. `ends` are the functions that tell its sizes. */
  protected insideImage(node: Call, ends: readonly string[]): Code {
    const [image, place, color] = node.args as [Expression, Expression, Expression?];
    const [setUp, at, lanes]: [Code[], string, string] = [
      [],
      this.newName(),
      ['', '2', '4'][ends.length - 1] as string,
    ];
    setUp.push(code`${`int${lanes}`} ${at} = ${this.print(place)};`);
    const args = [this.print(image), at, ...(color ? [this.held(color, setUp)] : [])];
    const holds = ends.map(
      (end, axis) =>
        code`${axis ? '&&' : ''} ${`(uint)${at}${lanes && `.s${axis}`}`} < ${end}(${this.print(image)})`,
    );
    const type = code`__typeof__(${this.original(node)})`;
    this.isNeeded = true;
    return code`({ ${setUp} ${holds} ? ${node.name}(${listed(args)}) : (${type})0; })`;
  }

  /** A built-in function that takes pointers. One that a whole group calls is still called, for no elements. */
  protected touch(node: Call, reaches: readonly Reach[]): Code {
    const setUp: Code[] = [];
    const args = node.args.map((argument) => this.held(argument, setUp));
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
    const kept = node.args.flatMap((one, at) =>
      one.type.kind === 'number' && one.value === undefined
        ? [code`clhost_keep(${args[at] as Code}),`]
        : [],
    );
    return code`({ ${setUp} (${type})(${holds} ? ${node.name}(${listed(args)}) : (${kept} (${type})${otherwise})); })`;
  }
}
