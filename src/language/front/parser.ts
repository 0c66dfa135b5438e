/**
 * Parses preprocessed OpenCL C into a tree. It takes linear time, and throws a `Mistake` at the first
 * thing that it does not understand. Telling a wrong program from a right one is left to the compiler.
 */
import { entryOf } from '../../base/maps.js';
import { Source, type Token } from '../reader/tokens.js';
import type {
  Declarator,
  Expression,
  FunctionNode,
  Statement,
  StatementForm,
  Tree,
  Type,
  Variable,
} from '../tree.js';
import type { Declared, Specifiers } from './declarators.js';
import { ExpressionParser } from './expressions.js';
import { decayed, unknown, wrapped } from './types.js';

class Parser extends ExpressionParser {
  readonly #functions = new Map<string, FunctionNode[]>();

  tree(): Tree {
    const body: (Statement | FunctionNode)[] = [];
    while (this.skipPragmas())
      if (!this.take(';')) body.push(this.nested(() => this.#declaration()));
    const { tokens, enums } = this;
    const types = new Map<string, Type>();
    for (const [name, binding] of this.scopes[0] ?? [])
      if (binding.kind === 'type') types.set(name, binding.type);
    return {
      kind: 'tree',
      from: 0,
      to: tokens.length,
      tokens,
      body,
      functions: this.#functions,
      enums,
      types,
    };
  }

  wholeExpression(variables: Readonly<Record<string, Type>>): Expression {
    for (const [name, type] of Object.entries(variables))
      this.bind(name, { kind: 'variable', variable: { name, type, storage: 'parameter' } });
    const expression = this.expression();
    if (this.at < this.tokens.length) this.fail('an operator');
    return expression;
  }

  #declaration(): Statement | FunctionNode {
    const from = this.at;
    const declarators: (Declarator | FunctionNode)[] = [];
    if (this.take('_Static_assert')) this.skipList();
    else {
      const specifiers = this.specifiers();
      while (this.peek() !== ';') {
        const start = this.at;
        const declared = this.declarator(specifiers.type);
        const { name, type, call } = declared;
        if (!name || (call && specifiers.words.has('typedef'))) this.fail('a name');
        if (specifiers.words.has('typedef')) this.bind(name, { kind: 'type', type });
        else if (!call) declarators.push(this.#variable(start, declared, specifiers));
        else if (this.peek() !== '{')
          declarators.push(this.#function(start, declared, call, specifiers));
        else return this.#function(from, declared, call, specifiers);
        if (!this.take(',')) break;
      }
    }
    this.expect(';');
    return { kind: 'declaration', from, to: this.at, declarators };
  }

  #variable(from: number, { name, type }: Declared, { words }: Specifiers): Declarator {
    const isStatic = words.has('static') || words.has('extern');
    const storage = this.scopes.length === 1 ? 'program' : isStatic ? 'static' : 'block';
    const variable: Variable = { name, type, storage };
    this.bind(name, { kind: 'variable', variable });
    const initial = this.take('=') ? this.initializer(type) : undefined;
    if (initial?.kind === 'list') variable.type = initial.type;
    else if (words.has('auto'))
      variable.type = { ...decayed(initial?.type ?? unknown), space: undefined };
    if (type.isConst ?? type.space === 'constant') variable.value = wrapped(initial?.value, type);
    return { kind: 'declarator', from, to: this.at, variable, initial };
  }

  #function(
    from: number,
    { name, nameAt, type: result }: Declared,
    call: NonNullable<Declared['call']>,
    { words }: Specifiers,
  ): FunctionNode {
    const [isKernel, isStatic] = [words.has('kernel'), words.has('static')];
    const node: FunctionNode = {
      kind: 'function',
      from,
      to: this.at,
      name,
      nameAt,
      isKernel,
      isStatic,
      result,
      ...call,
    };
    const versions = entryOf(this.#functions, name, () => []);
    versions.push(node);
    this.bind(name, { kind: 'function', versions });
    if (this.peek() !== '{') return node;
    if (this.scopes.length > 1) this.fail("';'");
    const body = this.scoped(() => {
      for (const variable of call.parameters)
        this.bind(variable.name, { kind: 'variable', variable });
      return this.block();
    });
    return Object.assign(node, { body, to: this.at });
  }

  protected block(): Statement {
    const from = this.at;
    const body: Statement[] = [];
    this.expect('{');
    this.scoped(() => {
      while (this.skipPragmas() !== '}') body.push(this.#statement());
      this.at++;
    });
    return { kind: 'block', from, to: this.at, body };
  }

  #statement(): Statement {
    this.skipPragmas();
    const start = this.at;
    // Attributes belong to a declaration, or stand ahead of a loop or a `;`.
    this.attributes();
    const isLabel = this.isName() && this.peek(1) === ':';
    if (!isLabel && (this.startsType() || this.peek() === '_Static_assert')) {
      this.at = start;
      return this.nested(() => this.#declaration() as Statement);
    }
    const from = this.at;
    return Object.assign(
      this.nested(() => this.#form(isLabel)),
      { from, to: this.at },
    );
  }

  #condition(): Expression {
    this.expect('(');
    const condition = this.expression();
    this.expect(')');
    return condition;
  }

  #valueBefore(closer: string): Expression | undefined {
    const value = this.peek() === closer ? undefined : this.expression();
    this.expect(closer);
    return value;
  }

  #form(isLabel: boolean): StatementForm {
    const word = this.peek();
    if (word === '{') return this.block();
    if (isLabel || word === 'case') {
      this.at++;
      if (word === 'case')
        do this.conditional();
        while (this.take('...'));
      this.expect(':');
      return { kind: /^(case|default)$/.test(word) ? 'case' : 'label', body: this.#statement() };
    }
    if (this.take('if')) {
      const [condition, ifTrue] = [this.#condition(), this.#statement()];
      return {
        kind: 'if',
        condition,
        ifTrue,
        ifFalse: this.take('else') ? this.#statement() : undefined,
      };
    }
    if (this.take('switch'))
      return { kind: 'switch', condition: this.#condition(), body: this.#statement() };
    if (this.take('while'))
      return { kind: 'while', condition: this.#condition(), body: this.#statement() };
    if (this.take('for')) {
      this.expect('(');
      return this.scoped(() => ({
        kind: 'for',
        start: this.#statement(),
        condition: this.#valueBefore(';'),
        step: this.#valueBefore(')'),
        body: this.#statement(),
      }));
    }
    if (this.take('return')) return { kind: 'return', value: this.#valueBefore(';') };
    const form = this.#unended(word);
    this.expect(';');
    return form;
  }

  /** The statements that still need their `;`. */
  #unended(word: string): StatementForm {
    if (this.take('do')) {
      const body = this.#statement();
      this.expect('while');
      return { kind: 'do', body, condition: this.#condition() };
    }
    if (word === 'break' || word === 'continue' || word === 'goto') {
      this.at++;
      if (word === 'goto') this.name();
      return { kind: word };
    }
    if (/^(__)?asm(__)?$/.test(word)) {
      while (this.isName()) this.at++;
      this.skipList();
      return { kind: 'assembly' };
    }
    return { kind: 'expression', value: word === ';' ? undefined : this.expression() };
  }
}

export function parse(tokens: readonly Token[]): Tree {
  return new Parser(tokens).tree();
}

/** One expression without macros, in which `variables` are in scope. Its spans count in `tokens`. */
export function parseExpression(
  text: string,
  variables: Readonly<Record<string, Type>> = {},
): { readonly expression: Expression; readonly tokens: readonly Token[] } {
  const tokens = [...new Source(text).tokens()];
  return { expression: new Parser(tokens).wholeExpression(variables), tokens };
}

export function parseTokens(tokens: readonly Token[]): Expression {
  return new Parser(tokens).wholeExpression({});
}
