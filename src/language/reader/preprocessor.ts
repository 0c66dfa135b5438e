/**
 * The second stage: directives are carried out, and macros expanded. Where a condition depends on a
 * macro that only the driver knows, it is put to an oracle. Without one, every branch that it may take is read.
 */
import { entryOf } from '../../base/maps.js';
import { evaluate } from './constant.js';
import {
  bracketedName,
  includeNames,
  maxDepth,
  partsOf,
  type Branch,
  type Code,
  type Conditional,
  type Directive,
  type Part,
} from './directives.js';
import { Expander } from './expansion.js';
import type { File, Found, HeaderFiles } from './files.js';
import { Macros, readDefinition, type Meaning } from './macros.js';
import {
  isMarker,
  madeToken,
  spell,
  Unreadable,
  versionsOf,
  type Marker,
  Source,
  type Token,
} from './tokens.js';

/** A directive whose outcome depends on which headers there are, with that outcome. */
export type Resolution = { readonly directive: Directive } & (
  | { readonly text: string }
  /** `next` is the `#line` that follows it. */
  | { readonly visit: Visit; readonly next: string }
);

/** One pass through a file. A header has one for each time that it is included. */
export interface Visit extends Found {
  readonly resolutions: Resolution[];
  /** What `#line` has made of the file's name, and adds to its line numbers. */
  name: string;
  shift: number;
  /** Whether it has read anything but conditions. */
  isActive: boolean;
  /** Whether it has `#pragma once`. */
  isOnce: boolean;
}

/** Tells whether the driver's compiler finds a condition true, ahead of the program's first line. */
export type Oracle = (condition: string) => boolean;

/** Compilers expand no macros in these. */
const literalPragmas = /^(OPENCL|STDC|GCC)$/;
const clockMacros = /^__(TIME|DATE|TIMESTAMP)__$/;
/** What visiting a header costs, counted in tokens. It allows some 60,000 visits. */
const visitCost = 64;

/** The name that a test asks about, if all it asks is whether that is defined. */
function askedName(keyword: string, tokens: readonly Token[]): [string, boolean] | undefined {
  if (keyword.endsWith('def')) return [tokens[0]?.text ?? '', !keyword.endsWith('ndef')];
  if (tokens.length > 5) return undefined;
  const text = tokens.map((token) => token.text).join(' ');
  const [, not, listed, bare] = /^(! )?defined (?:\( (\w+) \)|(\w+))$/.exec(text) ?? [];
  const name = listed ?? bare;
  return name ? [name, !not] : undefined;
}

/** With its quotes or angle brackets. */
function headerName(tokens: readonly Token[]): string | undefined {
  const [first] = tokens;
  if (first?.kind === 'string') return first.text;
  const close = tokens.findIndex(({ text }) => text === '>');
  return first?.text === '<' && close > 0 ? spell(tokens.slice(0, close + 1)) : undefined;
}

/** The `#line` that gives the text after a directive its own name and numbers again. */
function lineAfter({ to }: Directive, { file, name, shift }: Visit): string {
  return `#line ${file.source.lineAt(to) + shift + 1} ${JSON.stringify(name)}`;
}

const trees = new WeakMap<Source, Part[]>();

export class Preprocessor {
  readonly macros = new Macros();
  /** Undefined if it is not wanted, or could not be made. The directives are followed all the same. */
  output: Token[] | undefined;
  /** Whether the program may use the date or the time of its compilation. */
  readsClock = false;
  /** Whether a header may be read that has not been looked for. */
  missesHeaders = false;
  /** False if a directive has no resolution, because it may name one of several headers. */
  isResolved = true;
  /** Code that waits to be expanded, since the arguments of a macro may span a directive. */
  #code: Token[] = [];
  readonly #inCode = new Expander(this.macros, false);
  readonly #inDirectives = new Expander(this.macros, true);
  readonly #visited = new Set<File>();
  readonly #pushed = new Map<string, (readonly Meaning[])[]>();
  #depth = 0;

  /** `outside` are the macros that options define or undefine, where we cannot read how. */
  constructor(
    private readonly files: HeaderFiles,
    readonly outside: ReadonlySet<string>,
    wantsOutput: boolean,
    private readonly oracle?: Oracle,
  ) {
    if (wantsOutput) this.output = [];
  }

  /** False if the output may differ from a compiler's, because of a macro whose text only that knows. */
  get isExact(): boolean {
    return this.#inCode.isExact;
  }

  async read(file: File): Promise<Visit> {
    const visit = await this.#visit({ file });
    this.#flush(false);
    return visit;
  }

  async #visit(found: Found): Promise<Visit> {
    const { name, source } = found.file;
    const visit = { ...found, resolutions: [], name, shift: 0, isActive: false, isOnce: false };
    this.#inDirectives.spend(visitCost);
    if (++this.#depth > maxDepth) throw new Unreadable();
    await this.#run(
      entryOf(trees, source, () => partsOf(source, name)),
      visit,
    );
    this.#depth--;
    return visit;
  }

  async #run(parts: readonly Part[], visit: Visit): Promise<void> {
    this.#inDirectives.spend(parts.length);
    for (const part of parts) {
      visit.isActive ||= part.kind !== 'conditional';
      if (part.kind === 'conditional') await this.#choose(part, visit);
      else if (part.kind === 'code') this.#addCode(part, visit);
      else if (includeNames.has(part.name)) await this.#include(part, visit);
      else this.#carryOut(part, visit);
    }
  }

  #operands({ operands, to }: Directive, { file, name, shift }: Visit): Token[] {
    const tokens: Token[] = [];
    for (const token of file.source.tokens(operands, to, name, shift)) {
      this.#inDirectives.spend(1);
      tokens.push(token);
    }
    return tokens;
  }

  #addCode({ from, to }: Code, { file: { source }, name, shift }: Visit): void {
    const text = source.text.slice(from, to);
    // Text that is only passed over is cheap, but not free.
    this.#inDirectives.spend(text.length / 256);
    if (/__TIME|__DATE/.test(text))
      for (const token of source.tokens(from, to)) this.readsClock ||= clockMacros.test(token.text);
    this.#tryOutput(() => {
      for (const token of source.tokens(from, to, name, shift)) {
        this.#inCode.spend(1);
        this.#code.push(token);
      }
    });
  }

  #tryOutput(add: (output: Token[]) => void): void {
    try {
      if (this.output) add(this.output);
    } catch (error) {
      if (!(error instanceof Unreadable)) throw error;
      this.output = undefined;
      this.#code = [];
    }
  }

  /** Call it before any macro changes. */
  #flush(isCut = true): void {
    this.#tryOutput((output) => {
      for (const token of this.#inCode.expand(this.#code.splice(0), isCut)) {
        output.push(token);
        if (token.text === ')' && output.at(-4)?.text === '_Pragma') this.#asDirective(output);
      }
    });
  }

  /** Puts a directive in place of the `_Pragma("...")` that the output ends with, unless that acts on macros. */
  #asDirective(output: Token[]): void {
    const [operator, , { kind, text }] = output.slice(-4) as [Token, Token, Token];
    if (kind !== 'string' || /_macro|once/.test(text)) return;
    const tokens = [...new Source(text.slice(1, -1).replace(/\\(["\\])/g, '$1')).tokens()];
    output.splice(-4, 4, madeToken('pragma', `#pragma ${spell(this.#pragmaOf(tokens))}`, operator));
  }

  /** With its macros expanded, as in `unroll N`. It is empty if only the compiler can do that. */
  #pragmaOf(tokens: readonly Token[]): readonly Token[] {
    if (literalPragmas.test(tokens[0]?.text ?? '')) return tokens;
    const operands = this.#inDirectives.expand(tokens.slice(1));
    return operands.some(isMarker) ? [] : [...tokens.slice(0, 1), ...operands];
  }

  #define(name: string, meanings: readonly Meaning[]): void {
    this.#flush();
    this.macros.set(name, meanings);
  }

  #carryOut(directive: Directive, visit: Visit): void {
    const tokens = this.#operands(directive, visit);
    const [first = '', , third = ''] = tokens.slice(0, 3).map(({ text }) => text);
    if (directive.name === 'define') {
      const [name, macro] = readDefinition(tokens);
      this.readsClock ||= macro.body.some(({ text }) => clockMacros.test(text));
      this.#define(name, [macro]);
    } else if (directive.name === 'undef') {
      // The macro may be the driver's, which must learn of this too.
      if (!this.macros.own(first)) this.#passOn(directive, tokens, visit);
      this.#define(first, ['undefined']);
    } else if (directive.name === 'line') this.#renumber(directive, tokens, visit);
    else if (/^(error|warning)$/.test(directive.name)) this.#passOn(directive, tokens, visit);
    else if (directive.name !== 'pragma') return;
    else if (first === 'once' && visit.file.folder) {
      visit.isOnce = true;
      visit.resolutions.push({ directive, text: '' });
      this.macros.set(onceName(visit.file), ['driver']);
    } else if (first === 'push_macro') {
      entryOf(this.#pushed, third, () => []).push(this.macros.meanings(third.slice(1, -1)));
    } else if (first === 'pop_macro') {
      const meanings = this.#pushed.get(third)?.pop();
      if (meanings) this.#define(third.slice(1, -1), meanings);
      if (meanings?.includes('driver')) this.#inCode.isExact = false;
    } else if (this.output) this.#passOn(directive, this.#pragmaOf(tokens), visit);
  }

  /** Keeps a directive that is for the compiler. Only an output without forks needs more than its pragmas. */
  #passOn({ name, from }: Directive, operands: readonly Token[], visit: Visit): void {
    const place = { file: visit.name, line: visit.file.source.lineAt(from) + visit.shift };
    if (this.output && (this.oracle ?? name === 'pragma'))
      this.#code.push(madeToken('pragma', `#${name} ${spell(operands)}`, place));
  }

  #renumber({ to }: Directive, tokens: readonly Token[], visit: Visit): void {
    const [number, name] = this.#inDirectives.expand(tokens);
    if (number?.kind === 'number')
      visit.shift = parseInt(number.text) - visit.file.source.lineAt(to) - 1;
    if (name?.kind === 'string') visit.name = name.text.slice(1, -1).replace(/\\(.)/g, '$1');
  }

  #versions(directive: Directive, visit: Visit): Token[][] | undefined {
    const versions = versionsOf(this.#inDirectives.expand(this.#operands(directive, visit)));
    for (const version of versions ?? []) this.#inDirectives.spend(version.length);
    return versions;
  }

  async #include(directive: Directive, visit: Visit): Promise<void> {
    const literal = bracketedName(visit.file.source, directive.operands);
    const versions = literal ? [] : this.#versions(directive, visit);
    if (!versions) throw new Unreadable();
    const names = new Set(literal ? [literal] : versions.flatMap((v) => headerName(v) ?? []));
    this.missesHeaders ||= versions.flat().some(({ text }) => this.outside.has(text));
    const enter = async (name: string): Promise<void> => {
      const found = await this.files.find(name, visit, directive.name === 'include_next');
      if (!found) {
        // It is one of the driver's own, or the driver's macros make another name of it.
        this.missesHeaders ||= !literal && /\b__\w+__\b/.test(name);
        this.macros.open = true;
        return;
      }
      const inner = await this.#enter(found, directive.name === 'import');
      const next = lineAfter(directive, visit);
      if (names.size > 1) this.isResolved = false;
      else
        visit.resolutions.push(inner ? { directive, visit: inner, next } : { directive, text: '' });
    };
    await this.#either(Array.from(names, (name) => () => enter(name)));
  }

  /** Undefined if the header has nothing more to give. */
  async #enter(found: Found, isImport: boolean): Promise<Visit | undefined> {
    const { file } = found;
    const isRepeat = this.#visited.has(file);
    const seen = this.macros.own(onceName(file));
    if ((seen && !seen.includes('undefined')) || (isImport && isRepeat)) return undefined;
    this.#visited.add(file);
    let visit: Visit | undefined;
    const read = async (): Promise<void> => void (visit = await this.#visit(found));
    const skip = (): Promise<void> => {
      this.macros.assume(onceName(file), true);
      return Promise.resolve();
    };
    await this.#either(seen ? [read, skip] : [read]);
    return isRepeat && !visit?.isActive ? undefined : visit;
  }

  async #choose({ branches, ends }: Conditional, visit: Visit): Promise<void> {
    const [first] = branches;
    const asked = askedName(first.test.name, this.#operands(first.test, visit));
    if (asked && branches.length === 1 && this.#isGuard(first, asked, visit))
      return this.#run(first.body, visit);
    const possible: (Branch | undefined)[] = [];
    for (const branch of [...branches, undefined]) {
      const holds = !branch || (await this.#holds(branch.test, visit));
      if (holds !== false) possible.push(branch);
      if (holds) break;
    }
    const take = async (branch: Branch | undefined): Promise<void> => {
      if (asked && possible.length > 1 && possible[0] === first)
        this.macros.assume(asked[0], asked[1] === (branch === first));
      if (branch) await this.#run(branch.body, visit);
    };
    const { resolutions } = visit;
    const earlier = resolutions.length;
    const numberings = ends.map((end) => ({
      directive: { ...end, from: end.to },
      text: `\n${lineAfter(end, visit)}`,
    }));
    await this.#either(possible.map((branch) => () => take(branch)));
    // A driver that skips a branch counts the lines of the headers in it, and skips their `#line` too.
    if (possible.length > 1 && resolutions.slice(earlier).some((item) => 'visit' in item))
      resolutions.push(...numberings);
  }

  /** A guard such as `_NOISE_H` has a name that a driver might define, but none does. */
  #isGuard({ body: [part] }: Branch, [name, wanted]: [string, boolean], visit: Visit): boolean {
    if (wanted || part?.kind !== 'directive' || part.name !== 'define') return false;
    if (this.macros.own(name) || !(visit.file.folder || name.startsWith('CLHOST_'))) return false;
    const tree = trees.get(visit.file.source) ?? [];
    const wrapsFile = tree.filter(({ kind }) => kind !== 'directive').length === 1;
    const defined = spell(this.#operands(part, visit));
    return (
      (defined === name || defined === `${name} 1`) && (wrapsFile || name.startsWith('CLHOST_'))
    );
  }

  /** Runs the one branch, or all of them as a fork. */
  async #either(branches: readonly (() => Promise<void>)[]): Promise<void> {
    if (branches.length < 2) return branches[0]?.();
    if (++this.#depth > maxDepth) throw new Unreadable();
    const mark = (kind: Marker): void => {
      this.#flush();
      this.output?.push(madeToken(kind, '', this.output.at(-1) ?? { file: '', line: 0 }));
    };
    mark('fork');
    const start = (this.output?.length ?? 1) - 1;
    await this.macros.tryEach(
      branches.map((branch, index) => async () => {
        await branch();
        mark(index === branches.length - 1 ? 'join' : 'or');
      }),
    );
    const isEmpty = this.output?.length === start + 1 + branches.length;
    if (isEmpty) this.output?.splice(start);
    this.#depth--;
  }

  /** Undefined if only the driver knows. */
  async #holds(test: Directive, visit: Visit): Promise<boolean | undefined> {
    if (test.name === 'else') return true;
    if (test.name.endsWith('def')) {
      const [name, wanted] = askedName(test.name, this.#operands(test, visit)) as [string, boolean];
      const isDefined = this.#isDefined(name);
      return isDefined === undefined ? undefined : isDefined === wanted;
    }
    const expanded = this.#inDirectives.expand(this.#operands(test, visit));
    const asksForHeader = expanded.some(({ text }) => text.startsWith('__has_include'));
    const answered = await this.#answer(expanded, visit);
    if (asksForHeader && !answered.some(isMarker)) {
      const text = `#${test.name} ${answered.map((token) => token.text).join(' ')}`;
      visit.resolutions.push({ directive: test, text });
    } else if (asksForHeader) this.isResolved = false;
    if (this.oracle && !answered.some(isMarker)) {
      const value = evaluate(answered);
      return value === undefined
        ? this.oracle(answered.map(({ text }) => text).join(' '))
        : value !== 0n;
    }
    const outcomes = new Set(
      versionsOf(answered)?.map((version) => {
        this.#inDirectives.spend(version.length);
        const value = evaluate(version);
        return value === undefined ? undefined : value !== 0n;
      }),
    );
    return outcomes.size === 1 ? [...outcomes][0] : undefined;
  }

  #isDefined(name: string): boolean | undefined {
    const isOwn = this.macros.own(name)?.length === 1;
    return this.oracle && !isOwn ? this.oracle(`defined ${name}`) : this.macros.isDefined(name);
  }

  /** Puts a number for each `defined`, `__has_include` and name whose value is known. */
  async #answer(tokens: readonly Token[], visit: Visit): Promise<Token[]> {
    const answered: Token[] = [];
    for (let at = 0; at < tokens.length;) {
      const token = tokens[at] as Token;
      const isCall = token.kind === 'name' && tokens[at + 1]?.text === '(';
      let end = at + (token.text === 'defined' ? 2 : 1);
      if (isCall) while (end < tokens.length && tokens[end++]?.text !== ')');
      const operand = tokens.slice(at + (isCall ? 2 : 1), end);
      let value: boolean | undefined;
      if (token.text === 'defined') value = this.#isDefined(operand[0]?.text ?? '');
      else if (isCall && token.text.startsWith('__has_include')) {
        const name = operand.some(isMarker) ? undefined : headerName(operand);
        this.missesHeaders ||= !name;
        const found = name && (await this.files.find(name, visit, token.text.endsWith('_next')));
        // The driver may have a header that is in none of the program's folders.
        value = found ? true : name?.includes('opencl-c') ? undefined : name ? false : undefined;
      } else if (token.kind === 'name' && !isCall) {
        const isAsked = this.oracle && !this.macros.own(token.text);
        value = isAsked || this.macros.meanings(token.text).includes('driver') ? undefined : false;
      }
      if (value !== undefined) answered.push(madeToken('number', String(Number(value)), token));
      else for (const kept of tokens.slice(at, end)) answered.push(kept);
      at = end;
    }
    return answered;
  }
}

const onceNames = new WeakMap<File, string>();
let onceCount = 0;

/** `#pragma once` acts as a guard with this name. */
export function onceName(file: File): string {
  return entryOf(onceNames, file, () => `CLHOST_ONCE_${++onceCount}`);
}
