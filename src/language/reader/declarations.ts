/** Variables, parameters and types, as far as their declarations show them. */
import { builtInTypes } from '../element.js';
import { evaluate } from './constant.js';
import { nesting } from './outline.js';
import { isMarker, type Token } from './tokens.js';

/** With its typedefs resolved. The versions of a fork are taken together. */
export interface Type {
  /** Its qualifiers and type names, such as `global`, `const` and `float`, without any leading `__`. It has `?` if they may not tell all. */
  readonly words: ReadonlySet<string>;
  /** How many `*` it has. */
  readonly pointers: number;
  /** Of each dimension of an array. Undefined where it is no plain constant. */
  readonly lengths: readonly (number | undefined)[];
  /** Of a struct or a union, or of the one that it points to. A member without a name has an empty one. */
  readonly members?: readonly Variable[];
  /** Roughly the size of one item, and not less. Undefined if a length inside it is not known. */
  readonly itemBytes: number | undefined;
}

export interface Variable extends Type {
  readonly name: string;
}

const specifier =
  /^(__)?(const|volatile|restrict|static|extern|inline|typedef|register|global|local|constant|private|generic|read_only|write_only|read_write|pipe|(un)?signed|void|bool|size_t|ptrdiff_t|u?intptr_t|image\dd\w*_t|sampler_t)(__)?$/;
const statementWords = /^(return|else|do|goto|case|sizeof)$/;
const largestBuiltIn = 128;
const maxNesting = 32;
const unknownType: Type = { words: new Set(), pointers: 0, lengths: [], itemBytes: largestBuiltIn };

const qualifier = /^(const|volatile|restrict|register|private|global|local|constant|generic)$/;
const aliases = new Map(
  Object.entries({
    size_t: 'ulong',
    uintptr_t: 'ulong',
    ptrdiff_t: 'long',
    intptr_t: 'long',
    unsigned: 'uint',
    signed: 'int',
  }),
);

/** Such as `uint` for `const unsigned int`. For what is no one built-in type it has spaces, or is unknown. */
export function nameOf({ words }: Type): string {
  const text = [...words].filter((word) => !qualifier.test(word)).join(' ');
  const name = text
    .replace(/(short|long) int$/, '$1')
    .replace(/^unsigned /, 'u')
    .replace(/^signed /, '');
  return aliases.get(name) ?? name;
}

export function bytesOf({ lengths, itemBytes }: Type): number | undefined {
  const bytes = lengths.reduce<number>((all, length) => all * (length ?? NaN), itemBytes ?? NaN);
  return Number.isNaN(bytes) ? undefined : bytes;
}

function structBytes(members: readonly Variable[]): number | undefined {
  const bytes = members.reduce(
    (sum, member) => sum + Math.ceil((bytesOf(member) ?? NaN) / 4) * 4,
    0,
  );
  return Number.isNaN(bytes) ? undefined : bytes;
}

/** Tokens without their markers, and for each bracket where its partner is. */
export class Code {
  readonly tokens: readonly Token[];
  /** The positions that had a marker ahead of them. */
  readonly #forked = new Set<number>();
  readonly #partners = new Map<number, number>();

  constructor(tokens: readonly Token[]) {
    const kept: Token[] = [];
    for (const token of tokens) {
      if (isMarker(token)) this.#forked.add(kept.length);
      else kept.push(token);
    }
    this.tokens = kept;
    const open: number[] = [];
    for (const [at, token] of this.tokens.entries()) {
      const partner = nesting(token) < 0 ? open.pop() : undefined;
      if (nesting(token) > 0) open.push(at);
      else if (partner !== undefined) this.#partners.set(at, partner).set(partner, at);
    }
  }

  text(at: number): string {
    return this.tokens[at]?.text ?? '';
  }

  isName(at: number): boolean {
    return this.tokens[at]?.kind === 'name';
  }

  /** Whether some tokens, with what brackets enclose left out, have a fork among them, or one of `words`. */
  isIntricate(from: number, to: number, words = /^(\[|__attribute__)$/): boolean {
    for (let at = from; at <= to; at = this.after(at))
      if ((at > from && this.#forked.has(at)) || words.test(this.text(at))) return true;
    return false;
  }

  /** For any other token, its own position. */
  partner(at: number): number {
    return this.#partners.get(at) ?? at;
  }

  /** Past one token, or past a bracket and all that it encloses. */
  after(at: number): number {
    return Math.max(at, this.partner(at)) + 1;
  }
}

/** Knows the typedefs and the structs of all the code that it has read. */
export class Types {
  /** By the name of a typedef, or as `struct Particle`. */
  readonly named = new Map<string, Type>();

  /** The variables outside functions. */
  readonly globals: readonly Variable[];

  constructor(globals: readonly Token[]) {
    this.globals = this.variablesIn(new Code(globals));
  }

  startsType(text: string): boolean {
    const isTagged = /^(struct|union|enum)$/.test(text);
    return isTagged || specifier.test(text) || builtInTypes.has(text) || this.named.has(text);
  }

  /** Those that some statements declare, in any block. */
  variablesIn(code: Code): Variable[] {
    const variables: Variable[] = [];
    for (let at = 0; at < code.tokens.length; at++) {
      const before = code.text(at - 1);
      const starts = /^[;{}:]?$/.test(before) || (before === '(' && code.text(at - 2) === 'for');
      if (starts) at = Math.max(at, this.#declare(code, at, variables, 0).afterType - 1);
    }
    return variables;
  }

  /** One for each item of a list in parentheses. */
  parametersIn(code: Code): Variable[] {
    const parameters: Variable[] = [];
    for (let at = 0; at < code.tokens.length - 1; at = at ? code.after(at) : 1) {
      if (at === 0 || code.text(at) === ',') parameters.push(this.typeAt(code, at + 1));
    }
    return parameters;
  }

  /** That of a parameter or a cast. Its name is empty if it has none. */
  typeAt(code: Code, at: number): Variable {
    const { type, end } = this.specifiersAt(code, at, 0);
    return this.declaratorAt(code, end, type).variable;
  }

  #declare(
    code: Code,
    at: number,
    found: Variable[],
    depth: number,
  ): { afterType: number; end: number } {
    const { type, end: afterType } = this.specifiersAt(code, at, depth);
    if (afterType === at) return { afterType, end: at };
    let isIntricate: boolean | undefined;
    for (let end = afterType - 1; ;) {
      const { variable, end: next } = this.declaratorAt(code, end + 1, type);
      const isTypedef = type.words.has('typedef');
      // The attributes of a struct change nothing that is read here.
      const isDoubtful =
        isTypedef &&
        (variable.members
          ? variable.lengths.length > 0
          : (isIntricate ??= code.isIntricate(at, afterType)) || code.isIntricate(end + 1, next));
      if (isTypedef)
        this.#name(
          variable.name,
          isDoubtful ? { ...variable, words: new Set([...variable.words, '?']) } : variable,
        );
      else found.push(variable);
      for (end = next; !/^[,;)}:]?$/.test(code.text(end));) end = code.after(end);
      if (code.text(end) !== ',') return { afterType, end };
    }
  }

  /** A second type of the same name is another version of a fork, or belongs to another block. */
  #name(name: string, type: Type): void {
    const earlier = this.named.get(name);
    const words = new Set([...(earlier?.words ?? []), ...type.words]);
    words.delete('typedef');
    const count = ({ words: own }: Type): number => own.size - Number(own.has('typedef'));
    if (
      earlier &&
      (count(earlier) < words.size ||
        count(type) < words.size ||
        earlier.pointers !== type.pointers ||
        earlier.members !== type.members)
    )
      words.add('?');
    const larger = earlier && (bytesOf(earlier) ?? Infinity) > (bytesOf(type) ?? Infinity);
    const pointers = Math.max(earlier?.pointers ?? 0, type.pointers);
    this.named.set(name, { ...(larger ? earlier : type), words, pointers });
  }

  /** Each with its name, which is `[0]` in an array. None for a union, or where a member has no name. */
  partsOf(type: Type): (readonly [string, Type])[] {
    if (type.lengths.length > 0) return [['[0]', { ...type, lengths: type.lengths.slice(1) }]];
    const { members = [], words, pointers } = this.resolve(type);
    if (pointers > 0 || words.has('union') || members.some(({ name }) => !name)) return [];
    // Each version of a fork declares its own.
    return [...new Map(members.map((member) => [member.name, member]))];
  }

  /** A typedef may name a struct before that has its members. */
  resolve(type: Type): Type {
    if (type.members || type.pointers > 0) return type;
    const tag = [...type.words].find((word) => word.includes(' '));
    const { members, itemBytes, words } = this.named.get(tag ?? '') ?? type;
    return {
      ...type,
      members,
      itemBytes,
      words: words.has('?') ? new Set([...type.words, '?']) : type.words,
    };
  }

  /** The part of a declaration that all its variables share. */
  specifiersAt(code: Code, start: number, depth = 0): { type: Type; end: number } {
    const words = new Set<string>();
    let [type, at, hasType] = [unknownType, start, false];
    while (code.isName(at) && !statementWords.test(code.text(at))) {
      const text = code.text(at);
      const [builtIn, named] = [builtInTypes.get(text), this.named.get(text)];
      const isFollowed = code.isName(at + 1) && code.text(at + 1) !== '__attribute__';
      if (text === '__attribute__') at = code.after(at + 1);
      else if (/^(struct|union|enum)$/.test(text)) {
        ({ type, end: at } = this.#tagged(code, at, depth));
        hasType = true;
      } else if (builtIn || specifier.test(text) || isFollowed || (named && !hasType)) {
        const itemBytes = Math.max(builtIn?.size ?? 0, hasType ? (type.itemBytes ?? 0) : 0);
        type = named ? this.resolve(named) : builtIn ? { ...type, itemBytes } : type;
        hasType ||= !!(builtIn ?? named);
        if (!named) words.add(text.replace(/^__|__$/g, ''));
        at++;
      } else break;
      for (const word of type.words) words.add(word);
    }
    return { type: { ...type, words }, end: at };
  }

  #tagged(code: Code, start: number, depth: number): { type: Type; end: number } {
    const keyword = code.text(start);
    let at = start + 1;
    while (code.text(at) === '__attribute__') at = code.after(at + 1);
    const tag = code.isName(at) ? `${keyword} ${code.text(at++)}` : undefined;
    const words = new Set(tag ? [keyword, tag] : [keyword]);
    const end = code.text(at) === '{' ? code.after(at) : at;
    if (keyword === 'enum') return { type: { ...unknownType, words, itemBytes: 8 }, end };
    if (end === at || depth > maxNesting)
      return { type: this.resolve({ ...unknownType, words }), end };
    const members: Variable[] = [];
    if (code.isIntricate(at + 1, end - 1, /^$/)) words.add('?');
    while (++at < end - 1) at = this.#declare(code, at, members, depth + 1).end;
    const type = { ...unknownType, words, members, itemBytes: structBytes(members) };
    if (tag) this.#name(tag, type);
    return { type, end };
  }

  declaratorAt(code: Code, start: number, type: Type): { variable: Variable; end: number } {
    let [at, stars, name] = [start, 0, ''];
    for (; /^[*(]$/.test(code.text(at)) || (code.isName(at) && !name);) {
      const text = code.text(at++);
      if (text === '*') stars++;
      else if (text === '__attribute__') at = code.after(at);
      else if (text !== '(' && !specifier.test(text)) name = text;
      if (name) break;
    }
    const lengths: (number | undefined)[] = [];
    for (; code.text(at) === '['; at = code.after(at)) {
      const [close, isOpen] = [code.partner(at), code.text(at + 1) === ']'];
      // An array without a length has fewer items than its initializer has tokens.
      const length = isOpen
        ? code.partner(close + 2) - close
        : evaluate(code.tokens.slice(at + 1, close));
      lengths.push(length === undefined ? undefined : Number(length));
    }
    const pointers = type.pointers + stars;
    const variable = stars
      ? { name, words: type.words, pointers, lengths, itemBytes: 8, members: type.members }
      : { ...type, name, lengths: [...lengths, ...type.lengths].slice(0, maxNesting) };
    return { variable, end: at };
  }
}
