/** From a tree back to text. A pass says what stands in place of some nodes, and the rest keep their tokens. */
import { madeToken, Source, type Token } from './reader/tokens.js';
import { childrenOf, type Node, type Span, type Tree } from './tree.js';

/** Tokens of the program, which keep their places, and text that a pass adds. */
export type Code = Token | string | number | readonly Code[];

/** A template whose values are code. */
export function code(texts: TemplateStringsArray, ...values: readonly Code[]): Code {
  return texts.flatMap((text, index) => [text, values[index] ?? '']);
}

export const listed = (items: readonly Code[]): Code =>
  items.map((item, index) => (index ? [',', item] : item));

/** The tokens of a span, with other code in place of some parts, which are in order and do not overlap. */
export function replaced(
  tokens: readonly Token[],
  { from, to }: Span,
  parts: readonly (readonly [Span, Code])[] = [],
): Code {
  let kept = from;
  const pieces = parts.map(([part, text]) => {
    const before = tokens.slice(kept, part.from);
    kept = part.to;
    return [before, text];
  });
  return [pieces, tokens.slice(kept, to)];
}

/** A node's own tokens, with what `print` gives for each of its children. */
export function around(
  tokens: readonly Token[],
  node: Node | Tree,
  print: (child: Node) => Code,
): Code {
  return replaced(
    tokens,
    node,
    childrenOf(node).map((child) => [child, print(child)]),
  );
}

function visit(root: Code, take: (piece: Token | string) => void): void {
  const pending = [root];
  for (let piece; (piece = pending.pop()) !== undefined;) {
    if (typeof piece !== 'object') take(String(piece));
    else if ('kind' in piece) take(piece);
    else for (let at = piece.length; at-- > 0;) pending.push(piece[at] as Code);
  }
}

/** The tokens that the code comes to. Added text takes the place of the token before it. */
export function tokensOf(root: Code): Token[] {
  const tokens: Token[] = [];
  visit(root, (piece) => {
    const place = tokens.at(-1) ?? { file: '', line: 1 };
    if (typeof piece !== 'string') tokens.push(piece);
    else
      for (const { kind, text } of new Source(piece).tokens())
        tokens.push(madeToken(kind, text, place));
  });
  return tokens;
}

/** On one line, except for pragmas. */
export function print(root: Code): string {
  const parts: string[] = [];
  visit(root, (piece) => {
    if (typeof piece === 'string') parts.push(piece);
    else parts.push(piece.kind === 'pragma' ? `\n${piece.text}\n` : ` ${piece.text} `);
  });
  return parts
    .join('')
    .replace(
      /"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'|( ) +/g,
      (all, space?: string) => space ?? all,
    );
}

/** Each token is in its own file and on its own line, and in its own column where there is room. */
export function printInPlace(root: Code): string {
  const parts: string[] = [];
  let [file, line, column] = ['', 0, 0];
  let previous: Token | undefined;
  const put = (text: string): void => void ((column += text.length), parts.push(text));
  visit(root, (piece) => {
    if (typeof piece === 'string') {
      if (!piece) return;
      if (previous?.kind === 'pragma') {
        parts.push('\n');
        [line, column] = [line + 1, 0];
      }
      put(` ${piece}`);
      previous = undefined;
      return;
    }
    const isAlone = piece.kind === 'pragma' || previous?.kind === 'pragma';
    const ahead = piece.line - line;
    if (isAlone || piece.file !== file || ahead !== 0) {
      const isNear = piece.file === file && ahead > 0 && ahead < 20;
      parts.push(
        isNear ? '\n'.repeat(ahead) : `\n#line ${piece.line} ${JSON.stringify(piece.file)}\n`,
      );
      [file, line, column] = [piece.file, piece.line, 0];
    }
    const { source, at } = piece;
    const wanted = source?.lineAt(at) === line ? source.columnAt(at) : 0;
    const touches =
      previous && source && previous.source === source && previous.at + previous.text.length === at;
    put(' '.repeat(Math.max(wanted - column, touches || column === 0 ? 0 : 1)) + piece.text);
    previous = piece;
  });
  return `${parts.join('')}\n`;
}
