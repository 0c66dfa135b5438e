/** Which functions and macros a piece of OpenCL C has, and what each mentions. It expands no macro. */
import { entryOf } from '../base/maps.js';

/** A name with a list in parentheses: a call, or the head of a function. */
export interface Site {
  readonly name: string;
  /** Where its name starts, its last token, and its closing parenthesis. */
  readonly nameAt: number;
  readonly lastAt: number;
  readonly closeAt: number;
  /** The last token in the list, or `(` if that is empty. */
  readonly last: string;
  readonly isKernel: boolean;
  isHead: boolean;
}

export interface Outline {
  readonly sites: readonly Site[];
  readonly macros: ReadonlySet<string>;
  /** The macros whose whole body is one name, with that name. */
  readonly aliases: ReadonlyMap<string, string>;
  /** For each name, the functions and macros whose bodies have it. */
  readonly users: ReadonlyMap<string, ReadonlySet<string>>;
}

interface Token {
  readonly text: string;
  readonly at: number;
}

/** An open parenthesis. */
interface List {
  readonly name: string;
  readonly nameAt: number;
  readonly outer: List | undefined;
}

/** It is replaced and never changed, so that `#else` can go back to where `#if` was. */
interface Place {
  readonly braces: number;
  readonly list?: List;
  /** What a brace would be the body of. */
  readonly head?: Site;
  /** Whether the declaration so far has the word `kernel`. */
  readonly isKernel?: boolean;
  /** The function or macro that this is in. */
  readonly owner?: string;
}

const skipped = String.raw`/\*[^]*?(?:\*/|$)|//[^\n]*(?:(?<=\\\r?)\n[^\n]*)*|\\\r?\n`;
const literal = (quote: string): string =>
  String.raw`${quote}[^${quote}\\\n]*(?:\\\r?[^][^${quote}\\\n]*)*${quote}?`;
/** A name that a macro pastes together counts as one. */
const word = String.raw`\w+(?:[ \t]*##[ \t]*\w+)*`;
const tokens = new RegExp(`(${skipped})|${literal('"')}|${literal("'")}|${word}|\\S|\\n`, 'g');

const statements = new Set(['if', 'for', 'while', 'switch']);

/** The tokens of each line that has any, with continued lines joined. */
function* linesOf(source: string): Generator<Token[]> {
  let line: Token[] = [];
  const ended = `${source.replace(/\r(?!\n)/g, '\n')}\n\n`;
  for (const { 0: text, 1: isSkipped, index: at } of ended.matchAll(tokens)) {
    if (isSkipped) continue;
    if (text !== '\n') line.push({ text, at });
    else if (line.length > 0) {
      yield line;
      line = [];
    }
  }
}

/** What stands under `#if 0` need not be code, so it is left out. */
function* liveLinesOf(source: string): Generator<Token[]> {
  let deadDepth = 0;
  for (const line of linesOf(source)) {
    const [first, second, third] = line;
    const directive = first?.text === '#' ? (second?.text ?? '') : '';
    if (deadDepth > 0 && directive.startsWith('if')) deadDepth++;
    else if (deadDepth > 1 && directive === 'endif') deadDepth--;
    else if (deadDepth === 0 || (deadDepth === 1 && /^(el|endif)/.test(directive))) {
      deadDepth = Number(directive === 'if' && third?.text === '0' && line.length === 3);
      yield line;
    }
  }
}

export function outlineOf(source: string): Outline {
  const sites: Site[] = [];
  const macros = new Set<string>();
  const aliases = new Map<string, string>();
  const users = new Map<string, Set<string>>();
  const kernelWords = new Set(['kernel', '__kernel']);

  function mention(name: string, { owner }: Place): void {
    if (owner) entryOf(users, name, () => new Set()).add(owner);
  }

  /** `macro` is the one whose body this is, if any. */
  function step(place: Place, { text, at }: Token, previous: Token, macro?: string): Place {
    const { braces, list, head, isKernel = false } = place;
    const isOutside = braces === 0 && !list;
    if (text === '(') {
      // In `NAME(f)(int x)`, a macro gives the name.
      const namer = previous.text === ')' ? sites.at(-1) : undefined;
      const name = namer ? `${namer.name.slice(0, 100)}()` : previous.text;
      mention(name, place);
      return { ...place, list: { name, nameAt: namer?.nameAt ?? previous.at, outer: list } };
    }
    if (text === ')' && list) {
      const { name, nameAt, outer } = list;
      const mayBeHead = braces === 0 && !outer && name !== '__attribute__' && !statements.has(name);
      const isHead = mayBeHead && !macro;
      const site = {
        name,
        nameAt,
        lastAt: previous.at,
        closeAt: at,
        last: previous.text,
        isKernel,
        isHead,
      };
      sites.push(site);
      return { ...place, list: outer, head: mayBeHead ? site : head };
    }
    if (text === '{') {
      const starts = isOutside && head && (!macro || head.closeAt === previous.at);
      if (starts) head.isHead = true;
      return { ...place, braces: braces + 1, owner: starts ? head.name : place.owner };
    }
    if (text === '}' && braces > 1) return { ...place, braces: braces - 1 };
    if (text === '}' || (text === ';' && isOutside)) return { braces: 0, list, owner: macro };
    if (/^\w/.test(text)) mention(text, place);
    return kernelWords.has(text) ? { ...place, isKernel: true } : place;
  }

  const conditions: Place[] = [];
  let place: Place = { braces: 0 };
  let previous: Token = { text: '', at: 0 };
  for (const line of liveLinesOf(source)) {
    const [first, directive = '', name = ''] = line.slice(0, 3).map(({ text }) => text);
    if (first !== '#') {
      for (const token of line) [place, previous] = [step(place, token, previous), token];
    } else if (directive === 'define') {
      macros.add(name);
      if (line.length === 4) aliases.set(name, (line[3] as Token).text);
      let inside: Place = { braces: 0, owner: name };
      for (let index = 3; index < line.length; index++)
        inside = step(inside, line[index] as Token, line[index - 1] as Token, name);
      if (inside.isKernel) kernelWords.add(name);
    } else if (directive.startsWith('if')) conditions.push(place);
    else if (directive.startsWith('el')) place = conditions.at(-1) ?? place;
    else if (directive === 'endif') conditions.pop();
  }
  return { sites, macros, aliases, users };
}
