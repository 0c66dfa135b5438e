/** The calls in a function's body, and where the text spells them. */
import { entryOf } from '../../base/maps.js';
import { Code, isMarker, type Source, type Token } from '../../language/reader/index.js';

/** A name with a list in parentheses: a call, or the head of a function. */
export interface Site {
  readonly name: string;
  readonly open: Token;
  /** The last token in the list, or `open` if that is empty. */
  readonly last: Token;
  readonly close: Token;
  /** The `;`, if the call is a whole statement, with at most parentheses and a cast to `void` around it. */
  readonly end?: Token;
  /** The `void` of that cast. */
  readonly cast?: Token;
}

interface List {
  readonly name: string;
  readonly open: Token;
  /** The position of the name. */
  readonly at: number;
  readonly outer: List | undefined;
}

/** It is replaced and never changed, so that each version of a fork starts from the same. */
interface State {
  readonly list?: List;
  /** The position of the token before. */
  readonly last: number;
  /** Whether the next token starts a statement. */
  readonly starts: boolean;
  /** How many `?` still wait for their `:`. */
  readonly questions: number;
}

/** `first` and `last` are the positions of a call's ends, and `starts` those at which statements start. */
function statementAround(
  body: readonly Token[],
  starts: ReadonlySet<number>,
  first: number,
  last: number,
): Pick<Site, 'end' | 'cast'> {
  const text = (at: number): string | undefined => body[at]?.text;
  let [from, to] = [first, last];
  let cast: Token | undefined;
  while (!starts.has(from)) {
    if (text(from - 1) === '(' && text(to + 1) === ')') [from, to] = [from - 1, to + 1];
    else if (!cast && [3, 2, 1].map((back) => text(from - back)).join('') === '(void)') {
      cast = body[from - 2];
      from -= 3;
    } else return {};
  }
  return text(to + 1) === ';' ? { end: body[to + 1], cast } : {};
}

export function callsIn(body: readonly Token[]): Site[] {
  const statementStarts = new Set<number>();
  const sites: Site[] = [];
  const forks: State[] = [];
  let state: State = { last: 0, starts: true, questions: 0 };
  for (const [at, token] of body.entries()) {
    if (token.kind === 'fork') forks.push(state);
    else if (token.kind === 'or') state = forks.at(-1) ?? state;
    else if (token.kind === 'join') forks.pop();
    if (isMarker(token)) continue;
    const { text } = token;
    const last = body[state.last] as Token;
    if (state.starts) statementStarts.add(at);
    let { list, questions } = state;
    let starts = /^([;{}]|else|do)$/.test(text) || (text === ':' && questions === 0);
    if (text === '?') questions++;
    else if (text === ':' && questions > 0) questions--;
    else if (text === '(') {
      const name = last.kind === 'name' ? last.text : '';
      list = { name, open: token, at: state.last, outer: list };
    } else if (text === ')' && list) {
      const { name, open } = list;
      const site = { name, open, last, close: token };
      if (name) sites.push({ ...site, ...statementAround(body, statementStarts, list.at, at) });
      starts = /^(if|while|for|switch)$/.test(name);
      list = list.outer;
    }
    state = { list, last: at, starts: starts && !list, questions };
  }
  return sites;
}

const spellings = new WeakMap<Source, { code: Code; positions: Map<number, number> }>();

/** The first token of what names the function, in the text that spells the `(`: `f`, `a##b` or `NAME(x)`. */
export function startOf({ open: { source, at } }: Site): Token | undefined {
  if (!source) return undefined;
  const { code, positions } = entryOf(spellings, source, () => {
    const spelled = new Code([...source.tokens()]);
    return {
      code: spelled,
      positions: new Map(spelled.tokens.map((token, index) => [token.at, index])),
    };
  });
  let start = (positions.get(at) ?? 0) - 1;
  while (code.text(start) === ')' && code.partner(start) < start) start = code.partner(start) - 1;
  while (code.text(start - 1) === '##') start -= 2;
  return code.isName(start) && code.text(start - 1) !== 'define' ? code.tokens[start] : undefined;
}
