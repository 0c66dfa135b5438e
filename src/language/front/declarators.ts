/** Parses the part of a declaration that spells its type. */
import type {
  Expression,
  Fields,
  Member,
  Qualifiers,
  Space,
  Span,
  Type,
  Variable,
} from '../tree.js';
import { Cursor } from './cursor.js';
import { decayed, int, isVoid, opaque, qualified, typeNamed, unknown } from './types.js';

export interface Specifiers {
  readonly type: Type;
  /** Such as `typedef`, `static` and `kernel`, without underscores. */
  readonly words: ReadonlySet<string>;
}

export interface Declared {
  /** Empty if there is none. */
  readonly name: string;
  readonly nameAt: number;
  /** For a function, that of its result. */
  readonly type: Type;
  readonly call?: { readonly parameters: readonly Variable[]; readonly list: Span };
}

const qualifier = /^(?:__)?(const|volatile|restrict|private|global|constant|local|generic)(?:__)?$/;
const storage =
  /^(?:__)?(typedef|static|extern|inline|forceinline|register|kernel|read_only|write_only|read_write|extension)(?:__)?$/;
/** One of the compiler's macros, for a kernel with hints. */
const kernelMacro = /^(__)?kernel_exec$/;
const integerWord = /^(unsigned|signed|char|short|int|long)$/;
const otherStart = /^(struct|union|enum|__auto_type|(__)?typeof(__)?|__attribute(__)?|_Alignas)$/;
/** These leave a type as it is. Other attributes may pack it, align it or make a vector of it. */
const harmless =
  /^(__)?(unused|overloadable|always_inline|noinline|const|pure|may_alias|nosvm)(__)?$/;

export abstract class DeclaratorParser extends Cursor {
  /** The constants of the enums outside functions. */
  protected readonly enums = new Map<string, bigint | undefined>();
  /** Whether `#pragma pack` has been seen. */
  #isPacking = false;

  protected abstract expression(): Expression;
  protected abstract conditional(): Expression;

  /** Gives the text of the token behind them, which is empty at the end. */
  protected skipPragmas(): string {
    for (let from = this.at; ; from = this.at) {
      if (this.take('_Pragma')) this.skipList();
      else if (this.tokens[this.at]?.kind === 'pragma') this.at++;
      else return this.peek();
      this.#isPacking ||= this.tokens
        .slice(from, this.at)
        .some(({ text }) => /\bpack\b/.test(text));
    }
  }

  /** Passes any attributes. Returns the type as they may have left it. */
  protected attributes(type: Type = unknown): Type {
    const from = this.at;
    while (this.take('__attribute__') || this.take('__attribute') || this.take('_Alignas'))
      this.skipList();
    if (this.at === from) return type;
    const words = this.tokens.slice(from, this.at).filter(({ kind }) => kind === 'name');
    if (
      words.some(({ text }) => /vector_(type|size)|^(__)?(mode|address_space|cleanup)/.test(text))
    )
      return qualified({ ...unknown, isAltered: true }, type);
    const isPlain = words.every(
      ({ text }) => text.startsWith('__attribute') || harmless.test(text),
    );
    return isPlain ? type : { ...type, isAltered: true };
  }

  protected startsType(ahead = 0): boolean {
    if (!this.isName(ahead)) return false;
    const text = this.peek(ahead);
    const binding = this.lookUp(text);
    if (binding) return binding.kind === 'type';
    if (text === '__extension__') return this.startsType(ahead + 1);
    return (
      [qualifier, storage, integerWord, otherStart].some((words) => words.test(text)) ||
      !!typeNamed(text) ||
      (/^(pipe|channel)$/.test(text) && this.isName(ahead + 1))
    );
  }

  #qualifier(): Qualifiers | undefined {
    const word = qualifier.exec(this.peek())?.[1];
    if (!word) return undefined;
    this.at++;
    if (word === 'const') return { isConst: true };
    if (word === 'volatile') return { isVolatile: true };
    return word === 'restrict' ? {} : { space: word as Space };
  }

  /** The part of a declaration that all its declarators share. */
  protected specifiers(): Specifiers {
    const words = new Set<string>();
    let [qualifiers, marked]: [Qualifiers, Type] = [{}, int];
    let type: Type | undefined;
    while (this.isName()) {
      const [text, found] = [this.peek(), this.#qualifier()];
      const word = (storage.exec(text) ?? integerWord.exec(text))?.[1];
      if (found) qualifiers = { ...qualifiers, ...found };
      else if (/^(__attribute|_Alignas)/.test(text)) marked = this.attributes(marked);
      else if (kernelMacro.test(text) && this.peek(1) === '(') {
        this.at++;
        this.skipList();
        words.add('kernel');
      } else if (word) {
        // `long long` is reserved, and some compilers give it 128 bits.
        if (word === 'long' && words.has(word)) type = unknown;
        words.add(word);
        this.at++;
      } else if (type ?? [...words].some((one) => integerWord.test(one))) break;
      else if (/^(pipe|channel)$/.test(text) && !this.lookUp(text)) words.add(this.name());
      else type = this.#baseType(words);
    }
    if (!type) {
      if (![...words].some((one) => integerWord.test(one))) this.fail('a type');
      const size = ['char', 'short', 'long'].find((one) => words.has(one)) ?? 'int';
      type = typeNamed(`${words.has('unsigned') ? 'u' : ''}${size}`) ?? unknown;
    }
    const conduit = ['pipe', 'channel'].find((one) => words.has(one));
    if (conduit) type = opaque(conduit);
    else if (marked.kind === 'opaque') type = marked;
    else if (marked.isAltered && !words.has('kernel')) type = { ...type, isAltered: true };
    const access = ['read_only', 'write_only', 'read_write'].find((one) => words.has(one));
    if (access && type.kind === 'opaque') type = { ...type, access };
    return { type: qualified(type, qualifiers), words };
  }

  #baseType(words: Set<string>): Type {
    const text = this.peek();
    const binding = this.lookUp(text);
    const named = binding ? binding.kind === 'type' && binding.type : typeNamed(text);
    if (!named && !otherStart.test(text)) this.fail('a type');
    this.at++;
    if (named) return named;
    if (text === '__auto_type') return (words.add('auto'), unknown);
    if (!text.includes('typeof')) return this.nested(() => this.#tagged(text));
    this.expect('(');
    const type = this.startsType() ? this.typeName() : this.expression().type;
    this.expect(')');
    return type;
  }

  #tagged(keyword: string): Type {
    const { isAltered = this.#isPacking } = this.attributes();
    const tag = this.isName() ? `${keyword} ${this.name()}` : '';
    const isDefinition = this.take('{');
    const known = isDefinition ? this.scopes.at(-1)?.get(tag) : this.lookUp(tag);
    const fields: Fields = { isUnion: keyword === 'union' };
    const fresh: Type = keyword === 'enum' ? { ...int, isLoose: true } : { kind: 'record', fields };
    const type = known?.kind === 'type' ? known.type : fresh;
    if (tag && !known) this.bind(tag, { kind: 'type', type });
    if (!isDefinition) return type;
    if (type.kind !== 'record') {
      this.#constants();
      return this.attributes(type);
    }
    const members = this.#members();
    // The mark is on the members, which every earlier mention of the struct shares.
    const isOdd = this.attributes().isAltered ?? isAltered;
    type.fields.members = isOdd
      ? members.map((member) => ({ ...member, type: { ...member.type, isAltered: true } }))
      : members;
    return type;
  }

  #constants(): void {
    let value: bigint | undefined = -1n;
    this.listOf('}', () => {
      const name = this.name();
      this.attributes();
      value = this.take('=') ? this.conditional().value : value === undefined ? value : value + 1n;
      this.bind(name, { kind: 'constant', value });
      if (this.scopes.length === 1) this.enums.set(name, value);
    });
  }

  #members(): Member[] {
    const members: Member[] = [];
    while (this.skipPragmas() !== '}') {
      if (this.take(';')) continue;
      const { type } = this.specifiers();
      do members.push(this.declarator(type));
      while (this.take(','));
      this.expect(';');
    }
    this.at++;
    return members.map(({ name, type }) => ({ name, type }));
  }

  /** That of a cast. */
  protected typeName(): Type {
    return this.nested(() => this.declarator(this.specifiers().type).type);
  }

  protected declarator(base: Type): Declared {
    const { wrap, ...declared } = this.#shape();
    return { ...declared, type: this.attributes(wrap(base)) };
  }

  /** `wrap` makes the declared type out of that of the specifiers. */
  #shape(): Omit<Declared, 'type'> & { wrap: (type: Type) => Type } {
    const stars: Type[] = [];
    for (this.attributes(); this.take('*');) {
      this.deepen();
      let star: Type = unknown;
      for (let found; this.attributes(), (found = this.#qualifier());)
        star = qualified(star, found);
      stars.push(star);
    }
    const isNested = this.peek() === '(' && this.peek(1) !== ')' && !this.startsType(1);
    const inner = isNested ? this.nested(() => (this.at++, this.#shape())) : undefined;
    if (inner) this.expect(')');
    const { name, nameAt } = inner ?? { nameAt: this.at, name: this.isName() ? this.name() : '' };
    const call = this.peek() === '(' && !inner?.call ? this.#parameters() : inner?.call;
    const lengths: (number | undefined)[] = [];
    while (this.take('[')) {
      this.deepen();
      while (this.#qualifier() ?? this.take('static'));
      const length = this.peek() === ']' ? undefined : this.conditional().value;
      lengths.push(length === undefined ? undefined : Number(length));
      this.expect(']');
    }
    const wrap = (base: Type): Type => {
      const pointer = stars.reduce((to, star) => qualified({ kind: 'pointer', to }, star), base);
      const type = lengths.reduceRight<Type>(
        (of, length) => ({ kind: 'array', of, length }),
        pointer,
      );
      return inner ? inner.wrap(type) : type;
    };
    return { name, nameAt, call, wrap };
  }

  #parameters(): Declared['call'] {
    const from = this.at++;
    const all = this.listOf(')', (): Variable[] => {
      if (this.take('...')) return [];
      const { name, type } = this.nested(() => this.declarator(this.specifiers().type));
      return isVoid(type) ? [] : [{ name, type: decayed(type), storage: 'parameter' }];
    });
    return { parameters: all.flat(), list: { from, to: this.at } };
  }
}
