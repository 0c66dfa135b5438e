/** Follows a kernel's statements, with what is known of its variables at each. prover.ts adds the expressions. */
import { bitsIn, isInteger } from '../front/types.js';
import { ungrouped } from '../tree.js';
import type {
  Expression,
  FunctionNode,
  Node,
  NumberType,
  Statement,
  Tree,
  Type,
  Variable,
} from '../tree.js';
import {
  alwaysRunIn,
  chainOf,
  changesIn,
  formOf,
  maySpin,
  turnOf,
  type Change,
  type Loop,
} from './loops.js';
import { isFollowed } from './path.js';
import { Symbols, TooHard, type Facts, type Sym } from './symbols.js';

export interface Address {
  /** A parameter of the kernel by its index, or a variable. */
  readonly target: number | Variable;
  /** In bytes. */
  readonly offset: Sym;
}

export interface Known {
  readonly integer?: Sym;
  readonly address?: Address;
  readonly lanes?: readonly Known[];
  /** For a struct or a vector that is an argument, or a part of one: the parameter, and where in it. */
  readonly part?: readonly [index: number, offset: number];
}

export interface State {
  /** Those of the current state change in place. The result of a function is under that function. */
  readonly values: Map<Variable | FunctionNode, Known>;
  readonly facts: Facts;
}

interface Frame {
  readonly owner: FunctionNode;
  readonly entry: State;
  readonly returns: State[];
  breaks: State[];
  continues: State[];
  /** The state at the `switch` that the next `case` belongs to. None inside a loop within it. */
  chooser?: State;
  loops: number;
}

/** The expressions that a loop evaluates exactly once in each whole turn. */
function topLevelOf({ step, body }: Pick<Loop, 'step' | 'body'>): Set<Node> {
  const values = alwaysRunIn(body).map((one) =>
    one.kind === 'expression' ? one.value : undefined,
  );
  return new Set([step, ...values].flatMap((value) => chainOf(',', value)));
}

export abstract class Flow {
  protected readonly symbols = new Symbols();
  /** None where no work-item gets. */
  protected state: State | undefined = { values: new Map(), facts: this.symbols.start };
  readonly #frames: Frame[] = [];

  constructor(protected readonly tree: Tree) {}

  protected abstract value(node: Expression): Known;
  protected abstract truth(node: Expression): Sym;
  protected abstract converted(known: Known, from: Type, to: Type): Known;
  /** `known` plus `count` times `by`, for an integer or a pointer. */
  protected abstract advanced(known: Known, type: Type, count: Sym): Known;

  protected get facts(): Facts {
    return this.state?.facts ?? this.symbols.start;
  }

  protected assign(variable: Variable, known: Known): void {
    const { type } = variable;
    const isPlain = isFollowed(variable) && !type.isVolatile;
    // Even a value that is not known stays the same from one use to the next.
    const isBare = isInteger(type) && !type.isLoose && !known.integer;
    const step = isBare ? this.symbols.whole(type).step : undefined;
    if (isPlain)
      this.state?.values.set(
        variable,
        step === undefined ? known : { integer: this.symbols.fresh(step) },
      );
  }

  /** A copy of the current state, for the work-items for which `condition` is as `isTrue` says. */
  protected fork(condition?: Sym, isTrue = true): State | undefined {
    const { state, symbols } = this;
    if (!state) return state;
    symbols.spend(state.values.size / 8);
    const facts = condition ? symbols.assume(state.facts, condition, isTrue) : state.facts;
    return { values: new Map(state.values), facts };
  }

  /** `condition`, if known, is true for the work-items that have `a`, and false for the others. */
  protected joined(a: Known, first: Facts, b: Known, second: Facts, condition?: Sym): Known {
    const { symbols } = this;
    const limited =
      condition && a.integer && b.integer && symbols.limit(first, condition, a.integer, b.integer);
    if (limited) return { integer: limited };
    const join = (x?: Sym, y?: Sym): Sym | undefined =>
      x === y
        ? x
        : x &&
          y &&
          symbols.fresh(
            symbols.step('join', symbols.rangeAt(x, first), symbols.rangeAt(y, second)),
          );
    if (a === b) return a;
    const offset =
      a.address?.target === b.address?.target
        ? join(a.address?.offset, b.address?.offset)
        : undefined;
    return {
      integer: join(a.integer, b.integer),
      address: offset && a.address && { ...a.address, offset },
    };
  }

  #merged(a: State | undefined, b: State | undefined, condition?: Sym): State | undefined {
    if (!a || !b) return a ?? b;
    const values: State['values'] = new Map();
    for (const [variable, known] of a.values) {
      const other = b.values.get(variable);
      if (other) values.set(variable, this.joined(known, a.facts, other, b.facts, condition));
    }
    return { values, facts: this.symbols.merge(a.facts, b.facts) };
  }

  protected merge(...states: (State | undefined)[]): State | undefined {
    return states.reduce((a, b) => this.#merged(a, b), undefined);
  }

  /** Follows both sides of a condition. */
  protected branch(condition: Sym, ifTrue: () => void, ifFalse: () => void): void {
    const [before, otherwise] = [this.facts, this.fork(condition, false)];
    const starts = [(this.state = this.fork(condition))?.facts, otherwise?.facts];
    ifTrue();
    const first = this.state;
    this.state = otherwise;
    ifFalse();
    const isPlain = first?.facts === starts[0] && this.state?.facts === starts[1];
    const merged = this.#merged(first, this.state, condition);
    this.state = merged && isPlain ? { ...merged, facts: before } : merged;
  }

  /** Follows a function's body. Returns what is known of its result. */
  protected enter(owner: FunctionNode, args: readonly Known[]): Known {
    if (this.#frames.some((frame) => frame.owner === owner)) throw new TooHard();
    for (const [index, variable] of owner.parameters.entries())
      this.assign(variable, args[index] ?? {});
    const entry = this.fork();
    if (!entry) return {};
    const frame: Frame = { owner, entry, returns: [], breaks: [], continues: [], loops: 0 };
    this.#frames.push(frame);
    this.statement(owner.body);
    this.#frames.pop();
    this.state?.values.delete(owner);
    const result = this.merge(this.state, ...frame.returns)?.values.get(owner);
    // A function cannot change the variables that are followed in its caller.
    this.state = entry;
    return result ?? {};
  }

  protected statement(node: Statement | undefined): void {
    const frame = this.#frames.at(-1) as Frame;
    const leave = (exits: State[] = []): void => {
      if (this.state) exits.push(this.state);
      this.state = undefined;
    };
    switch (node?.kind) {
      case undefined:
        return;
      case 'block':
        for (const inner of node.body) this.statement(inner);
        return;
      case 'declaration':
        for (const item of node.declarators) {
          if (item.kind !== 'declarator') continue;
          const { variable, initial } = item;
          this.assign(
            variable,
            initial ? this.converted(this.value(initial), initial.type, variable.type) : {},
          );
        }
        return;
      case 'expression':
        if (node.value) this.value(node.value);
        return;
      case 'return': {
        const result =
          node.value && this.converted(this.value(node.value), node.value.type, frame.owner.result);
        this.state?.values.set(frame.owner, result ?? {});
        leave(frame.returns);
        return;
      }
      case 'if': {
        this.branch(
          this.truth(node.condition),
          () => this.statement(node.ifTrue),
          () => this.statement(node.ifFalse),
        );
        return;
      }
      case 'for':
      case 'while':
      case 'do': {
        this.#loop(node, frame);
        return;
      }
      case 'switch': {
        this.value(node.condition);
        const { breaks, chooser } = frame;
        const entry = this.state ?? this.#anyState(frame);
        [frame.breaks, frame.chooser, this.state] = [[], entry, undefined];
        this.statement(node.body);
        this.state = this.merge(this.state, entry, ...frame.breaks);
        [frame.breaks, frame.chooser] = [breaks, chooser];
        return;
      }
      case 'case':
        if (!frame.chooser) throw new TooHard();
        this.state = this.merge(this.state, {
          ...frame.chooser,
          values: new Map(frame.chooser.values),
        });
        {
          this.statement(node.body);
          return;
        }
      case 'label':
        if (frame.loops > 0) throw new TooHard();
        this.state = this.#anyState(frame);
        {
          this.statement(node.body);
          return;
        }
      case 'break': {
        leave(frame.breaks);
        return;
      }
      case 'continue': {
        leave(frame.continues);
        return;
      }
      case 'goto': {
        leave();
        return;
      }
      case 'assembly':
        throw new TooHard();
    }
  }

  /** What holds all through a function. */
  #anyState({ owner, entry }: Frame): State {
    const changed = changesIn(owner);
    const keeps = (holder: Variable | FunctionNode): boolean =>
      owner.parameters.includes(holder as Variable) && !changed.has(holder as Variable);
    return {
      facts: entry.facts,
      values: new Map([...entry.values].filter(([holder]) => keeps(holder))),
    };
  }

  #loop(node: Loop, frame: Frame): void {
    const { kind, start, condition, step, body } = node;
    this.statement(start);
    const outer = { breaks: frame.breaks, continues: frame.continues, chooser: frame.chooser };
    Object.assign(frame, { breaks: [], continues: [], chooser: undefined, loops: frame.loops + 1 });
    const close = kind === 'do' && condition?.value === 0n ? undefined : this.#openLoop(node);
    const test = (): void => {
      const holds = condition && this.truth(condition);
      const exit = holds && this.fork(holds, false);
      if (exit) frame.breaks.push(exit);
      this.state = this.fork(holds);
      const cut = maySpin(this.tree, node) && this.fork();
      if (cut) frame.breaks.push(cut);
    };
    if (kind !== 'do') test();
    this.statement(body);
    this.state = this.merge(this.state, ...frame.continues);
    if (step) this.value(step);
    if (kind === 'do') test();
    const reached = close?.() ?? [];
    const exit = this.merge(...frame.breaks);
    this.state = exit && { ...exit, facts: this.symbols.within(exit.facts, reached) };
    Object.assign(frame, outer, { loops: frame.loops - 1 });
  }

  /**
   * Gives the variables that a loop changes the values that they have at the top of any turn. One that
   * seems to move one way is taken to stay on that side of its start, which the returned function checks.
   * That gives the ranges which they turn out to have.
   */
  #openLoop(loop: Loop): () => (readonly [Sym, number])[] {
    const { symbols, state, facts } = this;
    const { kind, condition, step, body } = loop;
    const { changed, declared, isSteady } = turnOf(loop);
    const starts = new Map(
      Array.from(changed.keys(), (variable) => [variable, state?.values.get(variable)]),
    );
    const strides = new Map<Variable, Sym>();
    const closers: (() => readonly [Sym, number])[] = [];
    const test = condition && ungrouped(condition);
    const left = test?.kind === 'binary' ? ungrouped(test.left) : undefined;
    const counter = left?.kind === 'name' ? left.variable : undefined;
    // The condition of a `do` holds at the top of each turn but the first.
    const isBounded =
      kind === 'do' && test?.kind === 'binary' && test.operator === '<' && isSteady(test.right);
    const bound = isBounded ? this.value(test.right).integer : undefined;
    for (const [variable, [first]] of changed) {
      const { type } = variable;
      const [known, { operator }] = [starts.get(variable), formOf(first as Change)];
      const start = known?.integer ?? known?.address?.offset;
      const direction = /^(\+|\*|<<)$/.test(operator)
        ? 'atLeast'
        : /^(-|\/|>>)$/.test(operator)
          ? 'atMost'
          : undefined;
      this.assign(variable, {});
      if (!start || !direction || !isInteger(type)) continue;
      const [whole, from] = [symbols.whole(type).step as number, symbols.range(start, facts)];
      // Short of the type's end, so that a wrap shows.
      const room = symbols.step('meet', whole, symbols.step('-', whole, symbols.step('is', 1, 1)));
      const ahead = symbols.step(
        direction,
        symbols.step('meet', room, symbols.step('is', -(2 ** 52), 2 ** 52)),
        from,
      );
      const last =
        bound && variable === counter
          ? symbols.step('-', symbols.range(bound, facts), symbols.step('is', 1, 1))
          : whole;
      const guess = symbols.step('join', from, symbols.step('atMost', ahead, last));
      const top = symbols.loop(guess, whole);
      this.assign(variable, { integer: top.sym });
      closers.push(() => {
        const end = this.state?.values.get(variable)?.integer;
        const back = !this.state ? from : end ? symbols.rangeAt(end, this.facts) : whole;
        const stride = this.state && variable === counter && strides.get(variable);
        top.close(stride ? symbols.step('join', back, this.#excess(top.sym, stride, type)) : back);
        return [top.sym, symbols.step('join', from, back)];
      });
    }
    const always = topLevelOf({ step, body });
    for (const [variable, list] of changed) {
      const stride =
        !declared.has(variable) &&
        list.every((one) => always.has(one)) &&
        this.#strideOf(list, isSteady);
      if (stride) strides.set(variable, stride);
    }
    if (counter) this.#follow(counter, strides, starts);
    return () => closers.map((close) => close());
  }

  /** The part of a sum that its type cannot hold. A counter that may wrap tells nothing of the turns. */
  #excess(a: Sym, b: Sym, type: NumberType): number {
    const { symbols, facts } = this;
    const sum = symbols.rangeAt(symbols.apply(facts, '+', a, b), facts);
    const [whole, count] = [symbols.whole(type).step as number, 2 ** bitsIn(type)];
    const turn = symbols.step('is', count, count);
    return symbols.step(
      'join',
      symbols.step('atMost', sum, symbols.step('-', whole, turn)),
      symbols.step('atLeast', sum, symbols.step('+', whole, turn)),
    );
  }

  /** What some changes add to their variable, if that is the same in each turn. */
  #strideOf(list: readonly Change[], isSteady: (root: Node) => boolean): Sym | undefined {
    const { symbols, facts } = this;
    let sum = symbols.constant(0);
    for (const { operator, by } of list.map(formOf)) {
      if ((operator !== '+' && operator !== '-') || (by && !isSteady(by))) return undefined;
      const amount = by ? this.value(by).integer : symbols.constant(1);
      if (!amount) return undefined;
      sum = symbols.apply(facts, operator, sum, amount);
    }
    return sum;
  }

  /** Of the variables that grow by the same amount in each turn, `counter` tells how far the others are. */
  #follow(
    counter: Variable,
    strides: ReadonlyMap<Variable, Sym>,
    starts: ReadonlyMap<Variable, Known | undefined>,
  ): void {
    const { symbols, facts } = this;
    const [now, from, stride] = [
      this.state?.values.get(counter)?.integer,
      starts.get(counter)?.integer,
      strides.get(counter),
    ];
    if (now?.step === undefined || !from || !stride || !symbols.isLoop(now.step)) return;
    const covered = symbols.apply(facts, '/', symbols.apply(facts, '-', now, from), stride);
    const turns = symbols.apply(
      facts,
      'max',
      symbols.apply(facts, 'kept', covered, symbols.fresh(now.step)),
      symbols.constant(0),
    );
    for (const [variable, amount] of strides) {
      const moved = symbols.apply(facts, '*', turns, amount);
      if (variable !== counter)
        this.assign(variable, this.advanced(starts.get(variable) ?? {}, variable.type, moved));
    }
  }
}
