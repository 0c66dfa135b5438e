/** Lays out the body of a function that waits as stretches. Its blocks stay, and so each name keeps its meaning. */
import { entryOf } from '../../../base/maps.js';
import type { Loop } from '../../bounds/loops.js';
import { isVoid, mayBeVector } from '../../front/types.js';
import { around, code, listed, type Code } from '../../print.js';
import type { Token } from '../../reader/tokens.js';
import { childrenOf, nodesIn } from '../../tree.js';
import type { Call, Expression, FunctionNode, Node, Statement, Type } from '../../tree.js';
import { afterFusing } from '../fusing.js';
import { isLoop } from './plain.js';
import { siteOf, Stretches, type Place } from './stretches.js';

/** What the name of a function's copy starts with. That also takes the three variables of stretches.ts. */
export const copyPrefix = 'clhost_waiting_';

/** Where `break` and `continue` lead, and who takes a `case`. None if they stay as they are. */
interface Around {
  readonly break?: Place;
  readonly continue?: Place;
  readonly case?: (label: Code, place: Place) => void;
}

const isHint = ({ kind, text }: Token): boolean => kind !== 'pragma' || /unroll|loop/.test(text);
const zeroOf = (type: Type): string => (type.kind === 'record' ? '{ 0 }' : '0');

/** A struct is copied by its bytes, since one with a const member cannot be assigned. */
function keeping(type: Type, value: Code): Code {
  if (type.kind !== 'record') return code`${isVoid(type) ? '' : 'clhost_returned ='} (${value});`;
  return code`__auto_type clhost_value = (${value}); __builtin_memcpy(&clhost_returned, &clhost_value, sizeof clhost_returned);`;
}

export class Body {
  readonly #stretches = new Stretches();
  readonly #exit = this.#stretches.newPlace();
  readonly #labels = new Map<string | undefined, Place>();
  /** What stands for the parts of expressions that have been moved ahead of their statements. */
  readonly #moved = new Map<Node, () => Code>();
  /** The calls that wait, and all nodes around them. */
  readonly #waiting = new Set<Node>();
  #around: Around = {};

  /** Some of `tokens` are replaced, to rename variables. */
  constructor(
    private readonly tokens: Token[],
    private readonly owner: FunctionNode,
    private readonly waits: (node: Node) => boolean,
  ) {
    for (const node of nodesIn(owner).reverse())
      if (waits(node) || childrenOf(node).some((child) => this.#waiting.has(child)))
        this.#waiting.add(node);
  }

  /** `start` declares what the function does not have as parameters. */
  text(start: Code): Code {
    const { name, result, parameters, body } = this.owner;
    const block = body as Statement & { kind: 'block' };
    const from = afterFusing(this.tokens, block);
    this.#statements(block.body, from, block.to - 1);
    this.#mark(this.#exit);
    // A parameter may hide the function's own name.
    const args = [...parameters.map((one) => one.name), 0, 'clhost_vote', 0];
    const type = code`__typeof__(${copyPrefix + name}(${listed(args)}))`;
    const [first, last] = isVoid(result)
      ? [[], []]
      : [code`${type} clhost_returned = ${zeroOf(result)};`, 'return clhost_returned;'];
    const opening = this.tokens.slice(block.from, from);
    return [opening, start, first, this.#stretches.finish(), last, '}'];
  }

  #mark(place: Place): void {
    this.#stretches.add(this.#stretches.mark(place), ';');
  }

  #within<Result>(inner: Around, make: () => Result): Result {
    const outer = this.#around;
    this.#around = { ...outer, ...inner };
    const result = make();
    this.#around = outer;
    return result;
  }

  #placeOf(node: Statement & { kind: 'label' | 'case' }): Place {
    const { tokens } = this;
    if (node.kind === 'label') return this.#named(node.from);
    const [place, head] = [this.#stretches.newPlace(), tokens.slice(node.from, node.body.from)];
    this.#around.case?.(head.slice(0, head.findLastIndex(({ text }) => text === ':') + 1), place);
    return place;
  }

  #named(at: number): Place {
    return entryOf(this.#labels, this.tokens[at]?.text, () => this.#stretches.newPlace());
  }

  /** A node that has no wait, or whose waits have been moved. It is for the current stretch. */
  #print(node: Node): Code {
    const stretches = this.#stretches;
    const plain = (): Code => around(this.tokens, node, (child) => this.#print(child));
    switch (node.kind) {
      case 'name':
        if (node.variable || !/^__(func|FUNCTION__)/.test(node.name)) break;
        return JSON.stringify(this.owner.name);
      case 'return': {
        const value = node.value ? keeping(this.owner.result, this.#print(node.value)) : [];
        return code`{ ${value} ${stretches.jump(this.#exit)} }`;
      }
      case 'break':
      case 'continue': {
        const place = this.#around[node.kind];
        return place ? stretches.jump(place) : plain();
      }
      case 'goto':
        return stretches.jump(this.#named(node.from + 1));
      case 'label':
      case 'case':
        if (node.kind === 'case' && !this.#around.case) break;
        return [stretches.mark(this.#placeOf(node)), this.#print(node.body)];
      case 'switch':
        return this.#within({ break: undefined, case: undefined }, plain);
      case 'for':
      case 'while':
      case 'do':
        return this.#within({ break: undefined, continue: undefined }, plain);
    }
    return this.#moved.get(node)?.() ?? plain();
  }

  /** With the pragmas between them, except for those that ask to unroll a loop that waits. */
  #statements(statements: readonly Statement[], from: number, to: number): void {
    for (const statement of statements) {
      const ahead = this.tokens.slice(from, statement.from);
      const isGone = isLoop(statement) && this.#waiting.has(statement);
      this.#stretches.add(isGone ? ahead.filter((token) => !isHint(token)) : ahead);
      this.#statement(statement);
      from = statement.to;
    }
    this.#stretches.add(this.tokens.slice(from, to));
  }

  #statement(node: Statement): void {
    const stretches = this.#stretches;
    if (!this.#waiting.has(node)) stretches.add(this.#print(node));
    else if (node.kind === 'block') {
      stretches.add('{');
      this.#statements(node.body, node.from + 1, node.to - 1);
      stretches.add('}');
    } else if (node.kind === 'declaration') {
      const specifiers = this.tokens.slice(node.from, node.declarators[0]?.from);
      for (const one of node.declarators) stretches.add(specifiers, this.#ready(one), ';');
    } else if (node.kind === 'label' || node.kind === 'case') {
      this.#mark(this.#placeOf(node));
      this.#statement(node.body);
    } else if (node.kind === 'if') {
      const arm = (one?: Statement) => (): void => one && this.#statement(one);
      this.#branch(this.#ready(node.condition), arm(node.ifTrue), arm(node.ifFalse));
    } else if (node.kind === 'switch') this.#switch(node);
    else if (isLoop(node)) this.#loop(node);
    else stretches.add(this.#ready(node));
  }

  #branch(condition: Code, ifTrue: () => void, ifFalse: () => void): void {
    const stretches = this.#stretches;
    const [otherwise, end] = [stretches.newPlace(), stretches.newPlace()];
    stretches.add(code`if (!(${condition})) ${stretches.jump(otherwise)}`);
    ifTrue();
    stretches.add(stretches.jump(end));
    this.#mark(otherwise);
    ifFalse();
    this.#mark(end);
  }

  #switch({ condition, body }: Statement & { kind: 'switch' }): void {
    const stretches = this.#stretches;
    const [value, end, cases] = [this.#ready(condition), stretches.newPlace(), [] as Code[]];
    const from = stretches.current;
    stretches.add(code`switch (${value}) { ${cases} } ${stretches.jump(end)}`);
    const take = (label: Code, to: Place): void => void cases.push(label, stretches.jump(to, from));
    this.#within({ break: end, case: take }, () => this.#statement(body));
    this.#mark(end);
  }

  #loop(node: Loop): void {
    const stretches = this.#stretches;
    const { kind, start, condition, step, body } = node;
    const [next, end] = [stretches.newPlace(), stretches.newPlace()];
    const test = (): void =>
      condition && stretches.add(code`if (!(${this.#ready(condition)})) ${stretches.jump(end)}`);
    stretches.add('{');
    if (start) this.#statement(start);
    stretches.repeat(() => {
      if (kind !== 'do') test();
      this.#within({ break: end, continue: next }, () => this.#statement(body));
      this.#mark(next);
      if (step) stretches.add(this.#ready(step), ';');
      if (kind === 'do') test();
    });
    this.#mark(end);
    stretches.add('}');
  }

  /** Adds the waits of a node as statements, and gives what is left of it. */
  #ready(node: Node): Code {
    this.#move(node);
    return this.#print(node);
  }

  #move(node: Node): void {
    if (!this.#waiting.has(node)) return;
    const move = (part?: Node) => (): void => part && this.#move(part);
    if (node.kind === 'call' && this.waits(node)) this.#call(node);
    else if (node.kind === 'statements') this.#unwrap(node);
    else if (node.kind === 'choice' && !mayBeVector(node.condition.type))
      this.#branch(this.#truth(node.condition), move(node.ifTrue), move(node.ifFalse));
    else if (node.kind !== 'binary' || !this.#waiting.has(node.right))
      for (const child of childrenOf(node)) this.#move(child);
    else if (node.operator === ',') {
      this.#stretches.add(this.#ready(node.left), ';');
      this.#moved.set(node.left, () => '(void)0');
      this.#move(node.right);
    } else if (/^(&&|\|\|)$/.test(node.operator) && !mayBeVector(node.type)) {
      const test = [node.operator === '||' ? '!' : '', this.#truth(node.left)];
      this.#branch(test, move(node.right), move());
    } else for (const child of childrenOf(node)) this.#move(child);
  }

  #hold(node: Expression, type: string, value: Code): string {
    const name = this.#stretches.newName();
    this.#stretches.add(code`${type} ${name} = ${value};`);
    this.#moved.set(node, () => name);
    return name;
  }

  #truth(node: Expression): string {
    return this.#hold(node, 'int', code`!!(${this.#ready(node)})`);
  }

  /** A work-item that is not at work passes zeros, since a compiler takes an undefined argument for a dead end. */
  #argument(node: Expression): Code {
    const { type } = node;
    const isFixed = nodesIn(node).every((part) =>
      part.kind === 'name' ? !part.variable : /^(literal|group|binary)$/.test(part.kind),
    );
    if (isFixed || (type.kind === 'opaque' && type.name)) return this.#ready(node);
    const name = this.#hold(node, '__auto_type', code`((void)0, ${this.#ready(node)})`);
    return `clhost_to ? (__typeof__(${name}))${zeroOf(type)} : ${name}`;
  }

  #call(node: Call): void {
    const { name, callee, type } = node;
    const args = node.args.map((argument) => this.#argument(argument));
    const made =
      callee.length > 0
        ? code`${copyPrefix + name}(${listed([...args, '-!!clhost_to', 'clhost_vote', siteOf(this.#stretches.current.id)])})`
        : code`${name}(${listed(args)})`;
    const isEmpty =
      isVoid(type) ||
      (callee.length > 0 ? callee.every(({ result }) => isVoid(result)) : name.endsWith('barrier'));
    const result = isEmpty ? undefined : this.#stretches.newName();
    this.#stretches.wait([result ? `__auto_type ${result} =` : '', made, ';']);
    this.#moved.set(node, () => result ?? '((void)0)');
  }

  /** Nothing may jump into `({ ... })`, so its statements join the block around it, with new names for its variables. */
  #unwrap(node: Expression & { kind: 'statements' }): void {
    const { tokens } = this;
    const { body, from } = node.body as Statement & { kind: 'block' };
    for (const declared of body.flatMap((one) =>
      one.kind === 'declaration' ? one.declarators : [],
    )) {
      if (declared.kind !== 'declarator') continue;
      const text = this.#stretches.newName();
      for (let at = declared.from; at < node.to; at++) {
        const token = tokens[at] as Token;
        if (token.text === declared.variable.name && !/^(\.|->)$/.test(tokens[at - 1]?.text ?? ''))
          tokens[at] = { ...token, text, source: undefined };
      }
    }
    const last = body.at(-1);
    const value = last?.kind === 'expression' ? last.value : undefined;
    this.#statements(value ? body.slice(0, -1) : body, from + 1, from + 1);
    if (value) this.#move(value);
    this.#moved.set(node, () => code`(${value ? this.#print(value) : '(void)0'})`);
  }
}
