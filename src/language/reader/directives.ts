/** A file as a tree of conditionals, directives and the stretches of code between them. */
import { Mistake, Unreadable, type Source } from './tokens.js';

interface Span {
  readonly from: number;
  readonly to: number;
}

export interface Code extends Span {
  readonly kind: 'code';
}

/** It spans its line, from the `#`. */
export interface Directive extends Span {
  readonly kind: 'directive';
  readonly name: string;
  /** Where the text after its name starts. */
  readonly operands: number;
}

export interface Branch {
  readonly test: Directive;
  readonly body: Part[];
}

export interface Conditional {
  readonly kind: 'conditional';
  readonly branches: [Branch, ...Branch[]];
  /** The directive that ends each branch: the next branch's, and last the `#endif`. */
  readonly ends: Directive[];
}

export type Part = Code | Directive | Conditional;

export const maxDepth = 200;
export const includeNames: ReadonlySet<string> = new Set(['include', 'include_next', 'import']);

const hash = /#|%:/y;
const name = /\w*/y;
const restOfLine = /[^\n]*/y;
const bracketed = /<[^>\n]*>/y;

function matchAt(sticky: RegExp, { text }: Source, at: number): string {
  sticky.lastIndex = at;
  return sticky.exec(text)?.[0] ?? '';
}

/** The `<name>` of an include, in which nothing is a comment, a quote or a macro. Empty if there is none. */
export function bracketedName(source: Source, operands: number): string {
  return matchAt(bracketed, source, operands);
}

function directiveAt(source: Source, from: number): Directive | undefined {
  const mark = matchAt(hash, source, from);
  if (!mark) return undefined;
  const nameAt = source.skipBlanks(from + mark.length);
  const keyword = matchAt(name, source, nameAt);
  const operands = source.skipBlanks(nameAt + keyword.length);
  // A message is plain text, so `/*` in it opens no comment.
  const isMessage = keyword === 'warning' || keyword === 'error';
  const plain = isMessage
    ? matchAt(restOfLine, source, operands)
    : includeNames.has(keyword)
      ? bracketedName(source, operands)
      : '';
  const to = source.endOfLine(operands + plain.length);
  return { kind: 'directive', name: keyword, from, operands, to };
}

export function partsOf(source: Source, file: string): Part[] {
  const mistake = ({ name: keyword, from }: Directive, lack: string): Mistake =>
    new Mistake({ file, line: source.lineAt(from) }, `#${keyword} without ${lack}`);
  const top: Part[] = [];
  const open: Conditional[] = [];
  const current = (): Part[] => open.at(-1)?.branches.at(-1)?.body ?? top;
  let codeFrom: number | undefined;
  const endCode = (to: number): void => {
    if (codeFrom !== undefined) current().push({ kind: 'code', from: codeFrom, to });
    codeFrom = undefined;
  };
  for (let line = 0; line < source.text.length;) {
    const start = source.skipBlanks(line);
    const directive = directiveAt(source, start);
    const end = directive?.to ?? source.endOfLine(start);
    if (directive) endCode(line);
    else if (end > start) codeFrom ??= line;
    line = end + 1;
    if (!directive) continue;
    if (/^if(n?def)?$/.test(directive.name)) {
      const branch = { test: directive, body: [] };
      const conditional: Conditional = { kind: 'conditional', branches: [branch], ends: [] };
      current().push(conditional);
      if (open.push(conditional) > maxDepth) throw new Unreadable();
    } else if (/^(else|elif(n?def)?|endif)$/.test(directive.name)) {
      if (open.length === 0) throw mistake(directive, '#if');
      open.at(-1)?.ends.push(directive);
      if (directive.name === 'endif') open.pop();
      else open.at(-1)?.branches.push({ test: directive, body: [] });
    } else current().push(directive);
  }
  endCode(source.text.length);
  if (open[0]) throw mistake(open[0].branches[0].test, '#endif');
  return top;
}
