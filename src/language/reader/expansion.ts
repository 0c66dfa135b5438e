/** Macro expansion, as in section 6.10.3 of C99. A name with several meanings expands to a fork. */
import { maxDepth } from './directives.js';
import { isMacro, type Macro, type Macros, type Meaning } from './macros.js';
import {
  isMarker,
  kindOf,
  madeToken,
  spell,
  Unreadable,
  versionsOf,
  type Token,
} from './tokens.js';

/** How many tokens the reader handles for one program, those that it only passes through included. */
export const maxTokens = 4_000_000;

/** Names that drivers give to macros without parameters. */
const driversConstant =
  /^(__[A-Z]\w+__|(CLK?|FLT|DBL|HALF|M)_[A-Z\d_]+|[A-Z]+_(MAX|MIN)|NULL|NAN|INFINITY|MAXFLOAT)$/;

/** Stands around a macro's replacement, inside which that macro is not expanded again. */
interface Boundary {
  readonly macro: string;
  readonly enters: boolean;
}

type Item = Token | Boundary;

function append<Value>(list: Value[], more: readonly Value[]): void {
  for (const item of more) list.push(item);
}

function withSpace(tokens: readonly Token[], spaced: boolean): readonly Token[] {
  const [first] = tokens;
  return !first || first.spaced === spaced ? tokens : tokens.with(0, { ...first, spaced });
}

function stringify(tokens: readonly Token[], place: Token): Token {
  const escaped = tokens.map((token) =>
    token.kind === 'symbol' ? token : { ...token, text: token.text.replace(/["\\]/g, '\\$&') },
  );
  return madeToken('string', `"${spell(escaped)}"`, place);
}

/** `list` has its parentheses. Undefined if the versions of a fork in it differ in their commas. */
function splitArguments(list: readonly Token[], macro: Macro): Token[][] | undefined {
  const most = macro.variadic ? macro.parameters?.size : Infinity;
  const items: Token[][] = [[]];
  let [depth, forks] = [0, 0];
  for (const token of list.slice(1, -1)) {
    depth += Number(token.text === '(') - Number(token.text === ')');
    forks += Number(token.kind === 'fork') - Number(token.kind === 'join');
    if (token.text !== ',' || depth > 0 || items.length === most) items.at(-1)?.push(token);
    else if (forks > 0) return undefined;
    else items.push([]);
  }
  return items;
}

export class Expander {
  /** False once `#` or `##` has taken a name that the driver would have expanded first. */
  isExact = true;
  #spent = 0;
  readonly #active = new Set<string>();

  /** `inDirective`: the operands of `defined` and `__has_include` are left as they are. */
  constructor(
    private readonly macros: Macros,
    private readonly inDirective: boolean,
  ) {}

  spend(count: number): void {
    if ((this.#spent += count) > maxTokens) throw new Unreadable();
  }

  /** `isCut`: a fork or a directive follows, behind which a macro's arguments may start. */
  expand(input: readonly Token[], isCut = false, depth = 0): Token[] {
    if (depth > maxDepth) throw new Unreadable();
    const output: Token[] = [];
    const pending: Item[] = input.toReversed();
    let owesSpace = false;
    for (let next; (next = this.#peek(pending));) {
      pending.pop();
      this.spend(1);
      const token: Token = owesSpace ? { ...next, spaced: true } : next;
      const mayExpand = token.kind === 'name' && !token.settled;
      const meanings = mayExpand ? this.macros.own(token.text) : undefined;
      owesSpace = false;
      if (!meanings?.some(isMacro)) {
        output.push(token.text.startsWith('__') ? predefined(token) : token);
        if (this.inDirective && mayExpand) this.#settleOperand(token, pending);
      } else if (this.#active.has(token.text)) output.push({ ...token, settled: true });
      else {
        const items = this.#replace(token, meanings, pending, isCut, depth);
        if (items) append(pending, items.reverse());
        else output.push(token);
        owesSpace = !!items && token.spaced;
      }
    }
    return output;
  }

  #peek(pending: Item[]): Token | undefined {
    for (let item; (item = pending.at(-1)); pending.pop()) {
      if (!('macro' in item)) return item;
      if (item.enters) this.#active.add(item.macro);
      else this.#active.delete(item.macro);
    }
    return undefined;
  }

  #settleOperand({ text: operator }: Token, pending: Item[]): void {
    const asksForHeader = /^__has_include(_next)?$/.test(operator);
    if (operator !== 'defined' && !asksForHeader) return;
    const isListed = this.#peek(pending)?.text === '(';
    const operand = isListed ? this.#takeList(pending) : (pending.splice(-1) as Token[]);
    const isLiteral = !asksForHeader || operand[1]?.text === '<';
    append(pending, operand.map((token) => ({ ...token, settled: isLiteral })).reverse());
  }

  #takeList(pending: Item[]): Token[] {
    const list: Token[] = [];
    const forks: number[] = [];
    let depth = 0;
    do {
      const token = this.#peek(pending);
      if (!token) throw new Unreadable();
      list.push(pending.pop() as Token);
      depth += Number(token.text === '(') - Number(token.text === ')');
      if (token.kind === 'fork') forks.push(depth);
      else if (isMarker(token) && (token.kind === 'or' ? forks.at(-1) : forks.pop()) !== depth)
        throw new Unreadable();
    } while (depth > 0);
    if (forks.length > 0) throw new Unreadable();
    this.spend(list.length);
    return list;
  }

  /** Undefined if the name stays, for lack of arguments. */
  #replace(
    name: Token,
    meanings: readonly Meaning[],
    pending: Item[],
    isCut: boolean,
    depth: number,
  ): Item[] | undefined {
    const macros = meanings.filter(isMacro);
    const takesList = macros.some(({ parameters }) => parameters);
    // Each version gets the list, so that a function's name stays beside its arguments.
    const wantsList = takesList || meanings.length > 1;
    const following = wantsList ? this.#peek(pending) : undefined;
    if (takesList && (following ? isMarker(following) : isCut)) throw new Unreadable();
    const list = following?.text === '(' ? this.#takeList(pending) : [];
    const fitting = list.length > 0 ? macros : macros.filter(({ parameters }) => !parameters);
    if (fitting.length === 0) return undefined;
    const versions = fitting.flatMap((macro) =>
      this.#argumentsFor(macro, list).map((items): Item[] => [
        { macro: name.text, enters: true },
        ...withSpace(this.#substitute(name, macro, items, depth), name.spaced),
        { macro: name.text, enters: false },
        ...(macro.parameters ? [] : list),
      ]),
    );
    if (fitting.length < meanings.length) versions.push([{ ...name, settled: true }, ...list]);
    for (const version of versions) this.spend(version.length);
    if (versions.length === 1) return versions[0];
    const opened = versions.flatMap((version, index) => [
      madeToken(index ? 'or' : 'fork', '', name),
      ...version,
    ]);
    return [...opened, madeToken('join', '', name)];
  }

  /** Several sets of arguments, where a fork in them cannot pass through the macro as it is. */
  #argumentsFor(macro: Macro, list: readonly Token[]): Token[][][] {
    if (!macro.parameters) return [[]];
    const whole = splitArguments(list, macro);
    const isOperator = ({ text }: Token): boolean => text.startsWith('#');
    if (whole && !(list.some(isMarker) && macro.body.some(isOperator))) return [whole];
    const versions = versionsOf(list);
    if (!versions) throw new Unreadable();
    return versions.map((version) => splitArguments(version, macro) ?? []);
  }

  #noteSpelled(tokens: readonly Token[]): void {
    if (tokens.some(({ isDue }) => isDue)) this.isExact = false;
  }

  #expandArgument(argument: readonly Token[], depth: number): Token[] {
    return this.expand(argument, false, depth + 1).map((token) =>
      driversConstant.test(token.text) && !this.macros.own(token.text)
        ? { ...token, isDue: true }
        : token,
    );
  }

  #substitute(name: Token, macro: Macro, items: readonly Token[][], depth: number): Token[] {
    const { body, parameters, variadic } = macro;
    const { file, line } = name;
    const expanded: Token[][] = [];
    const output: Token[] = [];
    let [pastes, leftIsEmpty, owesSpace] = [false, false, false];
    for (let index = 0; index < body.length; index++) {
      const token = body[index] as Token;
      if (token.text === '__VA_OPT__') throw new Unreadable();
      if (token.text === '##') {
        pastes = true;
        continue;
      }
      const position = parameters?.get(token.text);
      const quoted = token.text === '#' ? parameters?.get(body[index + 1]?.text ?? '') : undefined;
      let piece: readonly Token[];
      if (quoted !== undefined) {
        piece = [stringify(items[quoted] ?? [], name)];
        if (name.text !== 'assert') this.#noteSpelled(items[quoted] ?? []);
        this.spend(piece[0]?.text.length ?? 0);
        index++;
      } else if (position === undefined) piece = [{ ...token, file, line }];
      else if (pastes || body[index + 1]?.text === '##') piece = items[position] ?? [];
      else piece = expanded[position] ??= this.#expandArgument(items[position] ?? [], depth);
      this.spend(piece.length + 1);

      const left = pastes && !leftIsEmpty ? output.at(-1) : undefined;
      const [right] = piece;
      if (left?.text === ',' && variadic && position === (parameters?.size ?? 0) - 1) {
        // GNU's `, ## __VA_ARGS__` drops the comma if nothing follows it.
        if (!right) output.pop();
        append(output, piece);
      } else if (left && right) {
        const text = left.text + right.text;
        this.#noteSpelled([left, right]);
        this.spend(text.length);
        output[output.length - 1] = { ...madeToken(kindOf(text), text, name), spaced: left.spaced };
        append(output, piece.slice(1));
      } else {
        const spaced: boolean = owesSpace || (token.spaced && !pastes);
        append(output, withSpace(piece, spaced));
        owesSpace = !right && spaced;
      }
      leftIsEmpty = !right && !left;
      pastes = false;
    }
    return output;
  }
}

function predefined(token: Token): Token {
  const { text, file, line, spaced } = token;
  if (text === '__LINE__') return { ...madeToken('number', String(line), token), spaced };
  if (text === '__FILE__') return { ...madeToken('string', JSON.stringify(file), token), spaced };
  return token;
}
