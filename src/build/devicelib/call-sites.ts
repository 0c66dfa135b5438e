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
  /** The `;`, if the call is a whole statement. */
  readonly end?: Token;
}

interface List {
  readonly name: string;
  readonly open: Token;
  readonly startsStatement: boolean;
  readonly outer: List | undefined;
}

/** It is replaced and never changed, so that each version of a fork starts from the same. */
interface State {
  readonly list?: List;
  readonly last: Token;
  /** Whether `last` starts a statement, and whether the next token does. */
  readonly started: boolean;
  readonly starts: boolean;
  /** How many `?` still wait for their `:`. */
  readonly questions: number;
}

export function callsIn(body: readonly Token[]): Site[] {
  const sites: Site[] = [];
  const forks: State[] = [];
  let state: State = { last: body[0] as Token, started: false, starts: true, questions: 0 };
  for (const [at, token] of body.entries()) {
    if (token.kind === 'fork') forks.push(state);
    else if (token.kind === 'or') state = forks.at(-1) ?? state;
    else if (token.kind === 'join') forks.pop();
    if (isMarker(token)) continue;
    const { text } = token;
    const { last, started } = state;
    let { list, questions } = state;
    let starts = /^([;{}]|else|do)$/.test(text) || (text === ':' && questions === 0);
    if (text === '?') questions++;
    else if (text === ':' && questions > 0) questions--;
    else if (text === '(') {
      const name = last.kind === 'name' ? last.text : '';
      list = { name, open: token, startsStatement: started, outer: list };
    } else if (text === ')' && list) {
      const { name, open, startsStatement } = list;
      const end = startsStatement && body[at + 1]?.text === ';' ? body[at + 1] : undefined;
      if (name) sites.push({ name, open, last, close: token, end });
      starts = /^(if|while|for|switch)$/.test(name);
      list = list.outer;
    }
    state = { list, last: token, started: state.starts, starts: starts && !list, questions };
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
