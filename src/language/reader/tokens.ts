/** The first stage: a file's text as tokens, each with its place. */

/**
 * Where the text depends on something that only the driver knows, all versions of it are kept: `fork`
 * opens the first, `or` starts each further one, and `join` closes the last.
 */
export type Marker = 'fork' | 'or' | 'join';

export interface Place {
  readonly file: string;
  readonly line: number;
}

/** The file and line are where a reader sees it: for a token of a macro's body, where the macro is used. */
export interface Token extends Place {
  /** A `pragma` is a whole directive. */
  readonly kind: 'name' | 'number' | 'string' | 'character' | 'symbol' | 'pragma' | Marker;
  /** Empty for a marker. */
  readonly text: string;
  /** Whether white space comes before it. */
  readonly spaced: boolean;
  /** The text that spells it, and its offset there. None for what `#` or `##` made. */
  readonly source?: Source;
  readonly at: number;
  /** A macro's name that stays as it is, because it came from that macro's own expansion. */
  readonly settled?: boolean;
  /** One of the driver's macros, which a compiler would have expanded by now. */
  readonly isDue?: boolean;
}

export const isMarker = ({ text }: Token): boolean => text === '';

export function madeToken(kind: Token['kind'], text: string, { file, line }: Place): Token {
  return { kind, text, spaced: true, file, line, at: 0 };
}

const trigraphs = { marks: "=/'()!<>-", meanings: '#\\^[]|{}~' };
const spliceOrTrigraph = /(?:\\|\?\?\/)[ \t]*\n|\?\?([=/'()!<>-])/g;
const digraphs = new Map(
  Object.entries({ '%:%:': '##', '%:': '#', '<%': '{', '%>': '}', '<:': '[', ':>': ']' }),
);
const word =
  /[\w$\u0080-\uffff]+|\.\.\.|%:%:|(?:<<|>>|[-+*/%&|^<>=!])=|<<|>>|->|\+\+|--|&&|\|\||##|%[:>]|<[%:]|:>|[^]/y;
const numberPart = /[\w.]*/y;
const spaces = /[ \t\v\f\0]*/y;
const quoteOrComment = /["'\n]|\/[/*]/g;

/** How many of the sorted `offsets` are at most `at`. */
function countUpTo(offsets: readonly number[], at: number): number {
  let [low, high] = [0, offsets.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if ((offsets[middle] as number) <= at) low = middle + 1;
    else high = middle;
  }
  return low;
}

function endOfMatch(sticky: RegExp, text: string, at: number): number {
  sticky.lastIndex = at;
  return sticky.test(text) ? sticky.lastIndex : at;
}

export function kindOf(text: string): Token['kind'] {
  const start = text.slice(0, 2);
  if (/^\.?\d/.test(start)) return 'number';
  if (/^[\w$\u0080-\uffff]/.test(start)) return 'name';
  return start[0] === '"' ? 'string' : start[0] === "'" ? 'character' : 'symbol';
}

/** One file. Offsets count in `text`, in which continued lines are joined and trigraphs replaced. */
export class Source {
  /** As it was written, but with `\n` for every kind of line end. */
  readonly written: string;
  readonly text: string;
  /** The offsets at which `text` falls further behind `written`, and by how much in all. */
  readonly #cuts: number[] = [];
  readonly #lags = [0];
  #lineStarts?: number[];

  constructor(written: string) {
    this.written = written.replace(/\r\n?/g, '\n');
    this.text = this.written.replace(spliceOrTrigraph, (whole, mark?: string, at: number = 0) => {
      const kept = mark ? trigraphs.meanings.charAt(trigraphs.marks.indexOf(mark)) : '';
      const lag = this.#lags.at(-1) as number;
      this.#cuts.push(at - lag + kept.length);
      this.#lags.push(lag + whole.length - kept.length);
      return kept;
    });
  }

  writtenOffset(at: number): number {
    return at + (this.#lags[countUpTo(this.#cuts, at)] as number);
  }

  lineAt(at: number): number {
    this.#lineStarts ??= Array.from(this.written.matchAll(/\n/g), ({ index }) => index + 1);
    return countUpTo(this.#lineStarts, this.writtenOffset(at)) + 1;
  }

  /** How many characters of its line come before an offset. */
  columnAt(at: number): number {
    const line = this.lineAt(at);
    return this.writtenOffset(at) - (this.#lineStarts?.[line - 2] ?? 0);
  }

  /** Past any spaces and comments, but not past the end of a line. */
  skipBlanks(start: number): number {
    for (let at = start; ;) {
      at = endOfMatch(spaces, this.text, at);
      const end = this.#endOfComment(at);
      if (end === at) return at;
      at = end;
    }
  }

  /** The first line end that is not inside a comment. */
  endOfLine(start: number): number {
    for (let at = start; ;) {
      quoteOrComment.lastIndex = at;
      const match = quoteOrComment.exec(this.text);
      if (!match || match[0] === '\n') return match?.index ?? this.text.length;
      at = match[0].length === 1 ? this.#endOfQuote(match.index) : this.#endOfComment(match.index);
    }
  }

  /** `shift` is what `#line` adds to the number of each line. */
  *tokens(from = 0, to = this.text.length, file = '', shift = 0): Generator<Token> {
    const { text } = this;
    for (let end = from; ;) {
      let at = this.skipBlanks(end);
      while (at < to && text[at] === '\n') at = this.skipBlanks(at + 1);
      if (at >= to) return;
      const spaced = at > end;
      const kind = kindOf(text.slice(at, at + 2));
      if (kind === 'number') end = this.#endOfNumber(at);
      else if (kind === 'string' || kind === 'character') end = this.#endOfQuote(at);
      else end = endOfMatch(word, text, at);
      const spelling = text.slice(at, end);
      const meaning = kind === 'symbol' ? (digraphs.get(spelling) ?? spelling) : spelling;
      yield { kind, text: meaning, spaced, file, line: this.lineAt(at) + shift, source: this, at };
    }
  }

  #endOfComment(at: number): number {
    const { text } = this;
    const closer = text.startsWith('/*', at) ? '*/' : text.startsWith('//', at) ? '\n' : '';
    if (!closer) return at;
    const end = text.indexOf(closer, at + 2);
    return end < 0 ? text.length : end + (closer === '\n' ? 0 : 2);
  }

  /** One that is not closed ends with its line. */
  #endOfQuote(start: number): number {
    const { text } = this;
    let at = start + 1;
    while (at < text.length && text[at] !== text[start] && text[at] !== '\n')
      at += text[at] === '\\' ? 2 : 1;
    return text[at] === text[start] ? at + 1 : Math.min(at, text.length);
  }

  #endOfNumber(start: number): number {
    let at = endOfMatch(numberPart, this.text, start);
    while (/^[ep][-+]/i.test(this.text.slice(at - 1, at + 1)))
      at = endOfMatch(numberPart, this.text, at + 1);
    return at;
  }
}

/** The text with a space for each comment. */
export function withoutComments(written: string): string {
  const source = new Source(written);
  const lines: string[] = [];
  for (let at = 0; at <= source.text.length;) {
    const end = source.endOfLine(at);
    const line = source.text.slice(at, end);
    lines.push(/\/[/*]/.test(line) ? spell(source.tokens(at, end)) : line);
    at = end + 1;
  }
  return lines.join('\n');
}

/** The names that some texts have outside their comments and strings. */
export function namesIn(texts: readonly string[]): Set<string> {
  const names = new Set<string>();
  for (const text of texts)
    for (const token of new Source(text).tokens()) if (token.kind === 'name') names.add(token.text);
  return names;
}

export function spell(tokens: Iterable<Token>): string {
  return Array.from(tokens, ({ text, spaced }) => (spaced ? ` ${text}` : text))
    .join('')
    .trimStart();
}

const maxVersions = 64;

/** Each way to choose among the forks in `tokens`, without markers. Undefined if there are too many. */
export function versionsOf(tokens: readonly Token[]): Token[][] | undefined {
  const forks: { before: Token[][]; done: Token[][] }[] = [];
  let versions: Token[][] = [[]];
  for (const token of tokens) {
    if (token.kind === 'fork') {
      forks.push({ before: versions, done: [] });
      versions = [[]];
    } else if (isMarker(token)) {
      const fork = token.kind === 'join' ? forks.pop() : forks.at(-1);
      if (!fork) return undefined;
      const { before, done } = fork;
      if (done.push(...versions) * before.length > maxVersions) return undefined;
      versions =
        token.kind === 'or'
          ? [[]]
          : before.flatMap((head) => done.map((tail) => head.concat(tail)));
    } else for (const version of versions) version.push(token);
  }
  return forks.length === 0 ? versions : undefined;
}

/** The program is past a limit of the reader, or has a mistake that a compiler will report. */
export class Unreadable extends Error {}

/** A mistake that keeps the reader from finding a program's headers. */
export class Mistake extends Unreadable {
  constructor(
    readonly place: Place,
    message: string,
  ) {
    super(message);
  }
}

/** Line endings make no other program, and a checkout may change them. */
export function normalText(text: string): string {
  return text.replaceAll('\r\n', '\n');
}
