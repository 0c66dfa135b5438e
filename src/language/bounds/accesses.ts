/**
 * Finds the accesses that a kernel is sure to make. It follows the kernel's own body once, from the
 * top, with each loop's first turn. It ends at the first thing that it does not understand.
 */
import { builtInTypes } from '../element.js';
import { Code, type Type } from '../reader/declarations.js';
import type { Reading } from '../reader/reading.js';
import { Unreadable, versionsOf, type Token } from '../reader/tokens.js';
import type { Parameter, Signature } from '../signature.js';
import { Expressions } from './expressions.js';
import type { Slot } from './path.js';
import type { Access } from './terms.js';
import { isInteger, type Value } from './values.js';

const maxTokens = 20_000;

/** The names that follow an `&` which may take their address. */
function addressedIn(code: Code): Set<string> {
  const names = new Set<string>();
  for (const [at, { text }] of code.tokens.entries()) {
    const before = code.text(at - 1);
    if (text !== '&' || (/^[\w\]]/.test(before) && !/^(else|do|return)$/.test(before))) continue;
    let next = at + 1;
    while (code.text(next) === '(') next++;
    if (!/^(\[|->)$/.test(code.text(next + 1))) names.add(code.text(next));
  }
  return names;
}

function valueOfParameter(
  { addressSpace, resolvedType = '', size }: Parameter,
  index: number,
  type: Type,
): Value {
  if (addressSpace === 'private')
    return isInteger(resolvedType)
      ? { integer: { term: ['argument', index], type: resolvedType } }
      : {};
  const builtIn = builtInTypes.get(resolvedType);
  const { members, words } = type;
  const struct = members && size && !words.has('?') ? { size, members } : undefined;
  return {
    pointer: { parameter: index, offset: 0, pointee: builtIn?.size === size ? builtIn : struct },
  };
}

class Statements extends Expressions {
  readonly #addressed = addressedIn(this.code);

  /** The accesses that the body is sure to make, by a key that is the same for equal ones. */
  accesses(parameters: readonly Parameter[], list: Code): Map<string, Access> {
    const declared = new Map(
      this.surroundings.types.parametersIn(list).map((type) => [type.name, type]),
    );
    for (const [index, parameter] of parameters.entries()) {
      const type = declared.get(parameter.name);
      if (!type) return new Map();
      this.path.start(this.#declare(type.name, type), valueOfParameter(parameter, index, type));
    }
    let sure = 0;
    try {
      this.expect('{');
      for (; !this.take('}'); sure = this.path.accesses.size) this.#statement();
    } catch (error) {
      if (!(error instanceof Unreadable)) throw error;
    }
    return new Map([...this.path.accesses].slice(0, sure));
  }

  #declare(name: string, type: Type | undefined): Slot {
    const slot = this.#addressed.has(name) ? {} : { type };
    this.scopes.at(-1)?.set(name, slot);
    return slot;
  }

  #scoped(run: () => void): void {
    this.scopes.push(new Map());
    this.nested(run);
    this.scopes.pop();
  }

  #condition(): Value {
    this.expect('(');
    const value = this.expression();
    this.expect(')');
    return value;
  }

  #statement(): void {
    const { code, path } = this;
    const start = this.at;
    if (this.take('{')) {
      this.#scoped(() => {
        while (!this.take('}')) this.#statement();
      });
    } else if (this.take('if')) {
      const part = (): void => this.#scoped(() => this.#statement());
      path.branch(this.#condition().integer?.term, part, () => this.take('else') && part());
    } else if (this.take('do')) this.#doLoop();
    else if (/^(for|while)$/.test(this.next)) this.#scoped(() => this.#loop());
    else if (this.take('switch')) {
      if (code.text(code.after(this.at)) !== '{') throw new Unreadable();
      this.passOver(start, (this.at = code.after(code.after(this.at))));
      if (this.#has(/^continue$/, start, this.at)) path.require(0);
    } else if (/^(return|goto|break|continue)$/.test(this.next)) {
      path.require(0);
      while (this.next && !this.take(';')) this.at = code.after(this.at);
    } else if (this.take('_Pragma') || this.#isLoopHint()) {
      this.at = code.after(this.at);
      this.nested(() => this.#statement());
    } else if (code.isName(start) && code.text(start + 1) === ':') {
      // A label. Work-items that jump here were left out at their `goto`.
      this.at += 2;
      this.nested(() => this.#statement());
    } else this.#simpleStatement();
  }

  #isLoopHint(): boolean {
    return (
      /^(for|while|do)$/.test(this.code.text(this.code.after(this.at + 1))) &&
      this.take('__attribute__')
    );
  }

  #has(word: RegExp, from: number, to: number): boolean {
    return this.code.tokens.slice(from, to).some(({ text }) => word.test(text));
  }

  #simpleStatement(): void {
    const { code, at } = this;
    if (this.startsType(at) || (code.isName(at) && code.isName(at + 1))) this.#declaration();
    else if (this.next !== ';') this.expression();
    this.expect(';');
  }

  #declaration(): void {
    const { code, path } = this;
    const { type: base, end: afterType } = this.surroundings.types.specifiersAt(code, this.at);
    if (this.#has(/^(typedef|enum|\{)$/, this.at, afterType)) throw new Unreadable();
    const isOdd =
      base.pointers > 0 || this.#has(/^(static|extern|__attribute__)$/, this.at, afterType);
    this.at = afterType;
    do {
      const { variable, end } = this.surroundings.types.declaratorAt(code, this.at, base);
      // Other work-items may change a variable that is not private.
      const isShared = variable.pointers
        ? this.#has(/^(__)?(local|global|constant|attribute__)$/, this.at, end)
        : ['local', 'global', 'constant'].some((space) => base.words.has(space));
      this.at = end;
      if (this.next === '__attribute__' && code.text(end + 3) === 'unused')
        this.at = code.after(end + 1);
      const slot = this.#declare(variable.name, isOdd || isShared ? undefined : variable);
      path.assign(slot, {});
      if (!this.take('=')) continue;
      if (this.next === '{') this.passOver(this.at, (this.at = code.after(this.at)));
      else path.assign(slot, this.assignment());
    } while (this.take(','));
  }

  #loop(): void {
    const { code, path } = this;
    const keyword = code.text(this.at++);
    const header = this.at;
    this.expect('(');
    if (keyword === 'for') this.#simpleStatement();
    const repeated = this.at;
    const condition = this.next === ';' ? 1 : this.expression().integer?.term;
    this.at = code.after(header);
    path.attempt(condition, () => this.#statement());
    this.passOver(repeated, this.at);
  }

  #doLoop(): void {
    const { code } = this;
    const [start, end] = [this.at, code.after(this.at)];
    const tail = code.tokens.slice(end, end + 4).map(({ text }) => text);
    const runsOnce =
      this.next === '{' &&
      tail.join('') === 'while(0)' &&
      !this.#has(/^(break|continue)$/, start, end);
    if (runsOnce) this.#statement();
    else this.path.attempt(1, () => this.#statement());
    this.expect('while');
    this.at = code.after(this.at);
    if (!runsOnce) this.passOver(start, this.at);
    this.expect(';');
  }
}

/** Where the driver's macros decide on the kernel's text, only what all versions of it do is sure. */
export function accessesOf(
  { name, parameters, facts }: Signature,
  { outline, types, isOpen }: Reading,
): Access[] {
  const definitions = outline?.definitions.get(name) ?? [];
  // Assembly may change any variable, or end the work-item.
  const isAssembly = ({ text }: Token): boolean => /^(__)?asm(__)?$/.test(text);
  if (isOpen || definitions.some(({ body }) => body?.some(isAssembly))) return [];
  const surroundings = {
    types,
    defines: (other: string) => !!outline?.definitions.has(other),
    callsMayEnd: !!facts?.uses.includes('assert'),
  };
  const found: Map<string, Access>[] = [];
  let spent = 0;
  for (const { parameters: list, body = [] } of definitions) {
    const versions: Token[][] | undefined =
      body.length < maxTokens ? versionsOf([...list, ...body]) : undefined;
    if (!versions || (spent += versions.length * body.length) > 4 * maxTokens) return [];
    for (const version of versions) {
      const end = new Code(version).after(0);
      const statements = new Statements(new Code(version.slice(end)), surroundings);
      found.push(statements.accesses(parameters, new Code(version.slice(0, end))));
    }
  }
  const common = [...(found[0] ?? [])].filter(([key]) => found.every((other) => other.has(key)));
  return common.map(([, access]) => access);
}
