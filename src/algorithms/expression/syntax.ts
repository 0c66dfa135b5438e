/** Reads an expression: C's operators and casts, JavaScript's `**`, `===` and `Math`, and temporaries. */
import { Source } from '../../language/reader/tokens.js';
import { scalars, type Scalar } from '../core/scalars.js';

export type Node =
  | { readonly kind: 'number' | 'name'; readonly text: string }
  | { readonly kind: 'operator' | 'call'; readonly text: string; readonly parts: readonly Node[] }
  /** `text` names the table, and the parts are the indices. */
  | { readonly kind: 'look-up'; readonly text: string; readonly parts: readonly Node[] }
  | { readonly kind: 'cast'; readonly type: Scalar | 'bool'; readonly part: Node };

export interface Syntax {
  readonly temporaries: readonly (readonly [name: string, value: Node])[];
  readonly result: Node;
}

/** What is wrong with an expression. Its message follows the expression's text. */
export class Mistake extends Error {}

const mostTokens = 2000;
const deepest = 200;

/** Loosest first. */
const precedence = new Map(
  '||,&&,|,^,&,== !=,< <= > >=,<< >> >>>,+ -,* / %'
    .split(',')
    .flatMap((level, rank) => level.split(' ').map((text) => [text, rank] as const)),
);

/** The tokenizer knows only C, so these come as two tokens. */
const joined = new Map(
  Object.entries({ '* *': '**', '== =': '==', '!= =': '!=', '>> >': '>>>', '>> >=': '>>>=' }),
);

const escapes: Readonly<Record<string, string>> = { n: '\n', r: '\r', t: '\t', 0: '\0' };

const castTypes = new Map<string, Scalar | 'bool'>([
  ...Object.values(scalars).flatMap((type) =>
    type.kind === 'complex' ? [] : [[type.name, type] as const],
  ),
  ['unsigned', scalars.uint],
  ['size_t', scalars.ulong],
  ['bool', 'bool'],
]);

export const isTypeName = (name: string): boolean => castTypes.has(name);

function wordsOf(text: string): string[] {
  const source = new Source(`${text}\n;`);
  const words: string[] = [];
  for (const { text: word, spaced, at } of source.tokens()) {
    if (at === source.text.length - 1) return words;
    if (words.length === mostTokens) throw new Mistake(`it has over ${mostTokens} tokens`);
    const last = words.at(-1) ?? '';
    const pair = spaced ? undefined : joined.get(`${last} ${word}`);
    const [, escape, character] = /^'(\\?)(.)'$/.exec(word) ?? [];
    if (pair) words.splice(-1, 1, pair);
    else if (last === 'Math' && word === '.') words.splice(-1, 1, 'Math.');
    else if (last === 'Math.') words.splice(-1, 1, last + word);
    else if (last === 'unsigned' && castTypes.has(`u${word}`)) words.splice(-1, 1, `u${word}`);
    else if (!character) words.push(word);
    else words.push(String((escape ? (escapes[character] ?? character) : character).charCodeAt(0)));
  }
  throw new Mistake("it has a '/*' that is not closed");
}

const isName = (word = ''): boolean => /^[a-z_$\u0080-\uffff]/i.test(word) && !castTypes.has(word);
const operator = (text: string, ...parts: Node[]): Node => ({ kind: 'operator', text, parts });

class Parser {
  #at = 0;
  #depth = 0;

  constructor(private readonly words: readonly string[]) {}

  all(): Syntax {
    if (this.words.length === 0) throw new Mistake('it is empty');
    const temporaries: [string, Node][] = [];
    for (let next = this.#temporary(); next; next = this.#temporary()) temporaries.push(next);
    const result = this.#conditional();
    this.#take(';');
    if (this.#at < this.words.length) throw this.#unexpected('its end');
    return { temporaries, result };
  }

  /** `d = x - y;`, with `const`, `let` or a type before it, or `h ^= h >> 16;`. */
  #temporary(): [string, Node] | undefined {
    const start = this.#at;
    if (isName(this.#peek(1)) || castTypes.has(this.#peek(1))) {
      if (!this.#take('const')) this.#take('let');
    }
    const type = castTypes.get(this.#peek());
    if (type) this.#at++;
    const name = this.#peek();
    const [, update] = /^([-+*/%&|^]|<<|>>>?|)=$/.exec(this.#peek(1)) ?? [];
    if (!isName(name) || update === undefined) return void (this.#at = start);
    this.#at += 2;
    const given = this.#conditional();
    if (!this.#take(';')) {
      throw new Mistake(
        `'${name} ${update}= …' needs a ';' and a result after it. To compare, write '=='`,
      );
    }
    const value = update ? operator(update, { kind: 'name', text: name }, given) : given;
    return [name, type ? { kind: 'cast', type, part: value } : value];
  }

  #conditional(): Node {
    const condition = this.#binary(0);
    if (!this.#take('?')) return condition;
    const chosen = this.#nested(() => this.#conditional());
    this.#expect(':');
    return operator(
      '?',
      condition,
      chosen,
      this.#nested(() => this.#conditional()),
    );
  }

  #binary(loosest: number): Node {
    let left = this.#nested(() => this.#unary());
    for (;;) {
      const text = this.#peek();
      const rank = precedence.get(text) ?? -1;
      if (rank < loosest) return left;
      this.#at++;
      left = operator(text, left, this.#binary(rank + 1));
    }
  }

  #unary(): Node {
    const word = this.#peek();
    const inner = (): Node => this.#nested(() => this.#unary());
    if (['-', '+', '!', '~'].includes(word)) return (this.#at++, operator(word, inner()));
    const type = word === '(' && this.#peek(2) === ')' && castTypes.get(this.#peek(1));
    if (type) return ((this.#at += 3), { kind: 'cast', type, part: inner() });
    const base = this.#primary();
    return this.#take('**') ? operator('**', base, inner()) : base;
  }

  #primary(): Node {
    if (this.#take('(')) {
      const inner = this.#conditional();
      this.#expect(')');
      return inner;
    }
    const text = this.#peek();
    if (/^\.?\d/.test(text)) return (this.#at++, { kind: 'number', text });
    const type = this.#peek(1) === '(' && castTypes.get(text);
    if (type) return (this.#at++, { kind: 'cast', type, part: this.#primary() });
    if (!isName(text)) throw this.#unexpected('a value');
    if (/^(u?(char|short|int|long)|half|float|double)(2|3|4|8|16)$|^sizeof$/.test(text)) {
      throw new Mistake(`it cannot use ${text}. Write a kernel, or compute each lane by itself`);
    }
    this.#at++;
    if (this.#take('(')) return { kind: 'call', text, parts: this.#list(')') };
    const parts: Node[] = [];
    while (this.#take('[')) parts.push(...this.#list(']'));
    return parts.length > 0 ? { kind: 'look-up', text, parts } : { kind: 'name', text };
  }

  #list(closer: string): Node[] {
    const items = closer === ')' && this.#peek() === closer ? [] : [this.#conditional()];
    while (this.#take(',')) items.push(this.#conditional());
    this.#expect(closer);
    return items;
  }

  #nested(read: () => Node): Node {
    if (++this.#depth > deepest) throw new Mistake(`it is nested over ${deepest} deep`);
    const node = read();
    this.#depth--;
    return node;
  }

  #peek(ahead = 0): string {
    return this.words[this.#at + ahead] ?? '';
  }

  #take(word: string): boolean {
    return this.#peek() === word && ++this.#at > 0;
  }

  #expect(word: string): void {
    if (!this.#take(word)) throw this.#unexpected(`a '${word}'`);
  }

  #unexpected(wanted: string): Mistake {
    const word = this.#peek();
    return new Mistake(`it ${word ? `has a '${word}'` : 'ends'} where ${wanted} should be`);
  }
}

export const parse = (text: string): Syntax => new Parser(wordsOf(text)).all();
