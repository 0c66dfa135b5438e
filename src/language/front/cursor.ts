/** The parser's place among the tokens, and the names that are in scope there. */
import { Mistake, type Token } from '../reader/tokens.js';
import type { FunctionNode, Type, Variable } from '../tree.js';

export type Binding =
  | { readonly kind: 'variable'; readonly variable: Variable }
  /** A typedef, or a tag under a name such as `struct Particle`. */
  | { readonly kind: 'type'; readonly type: Type }
  | { readonly kind: 'constant'; readonly value: bigint | undefined }
  | { readonly kind: 'function'; readonly versions: FunctionNode[] };

/** Passes recurse over the tree, so this also bounds their stacks. */
const maxDepth = 400;

export class Cursor {
  protected at = 0;
  protected readonly scopes = [new Map<string, Binding>()];
  #depth = 0;

  constructor(protected readonly tokens: readonly Token[]) {}

  protected peek(ahead = 0): string {
    return this.tokens[this.at + ahead]?.text ?? '';
  }

  protected isName(ahead = 0): boolean {
    return this.tokens[this.at + ahead]?.kind === 'name';
  }

  protected take(text: string): boolean {
    return this.peek() === text && ++this.at > 0;
  }

  protected fail(wanted: string): never {
    const token = this.tokens[this.at];
    const place = token ?? this.tokens.at(-1) ?? { file: '', line: 1 };
    throw new Mistake(
      place,
      `expected ${wanted}, but got ${token ? `'${token.text}'` : 'the end'}`,
    );
  }

  protected expect(text: string): void {
    if (!this.take(text)) this.fail(`'${text}'`);
  }

  protected name(): string {
    if (!this.isName()) this.fail('a name');
    return (this.tokens[this.at++] as Token).text;
  }

  /** Passes a `(` and all up to its partner. */
  protected skipList(): void {
    this.expect('(');
    for (let depth = 1; depth > 0; this.at++) {
      if (this.at >= this.tokens.length) this.fail("')'");
      depth += Number(this.peek() === '(') - Number(this.peek() === ')');
    }
  }

  /** Items with commas between them, and then `closer`. */
  protected listOf<Item>(closer: string, item: () => Item): Item[] {
    const items: Item[] = [];
    while (!this.take(closer)) {
      items.push(item());
      if (this.peek() !== closer) this.expect(',');
    }
    return items;
  }

  /** Counts one more level, until the `nested` around it ends. */
  protected deepen(): void {
    if (++this.#depth > maxDepth) this.fail('less deeply nested code');
  }

  protected nested<Result>(parse: () => Result): Result {
    const depth = this.#depth;
    this.deepen();
    const result = parse();
    this.#depth = depth;
    return result;
  }

  protected scoped<Result>(parse: () => Result): Result {
    this.scopes.push(new Map());
    const result = parse();
    this.scopes.pop();
    return result;
  }

  protected lookUp(name: string): Binding | undefined {
    return this.scopes.findLast((scope) => scope.has(name))?.get(name);
  }

  protected bind(name: string, binding: Binding): void {
    this.scopes.at(-1)?.set(name, binding);
  }
}
