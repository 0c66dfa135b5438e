/** The functions of a preprocessed program, and who calls whom. Unlike the tree, it copes with forks and mistakes. */
import { entryOf } from '../../base/maps.js';
import { isMarker, Unreadable, type Token } from './tokens.js';

/** A function's definition or prototype. Overloads, and the versions of a fork, have one each. */
export interface FunctionOutline {
  readonly name: string;
  readonly isKernel: boolean;
  /** From its `{` to its `}`, and none for a prototype. It has markers where the driver decides. */
  readonly body?: readonly Token[];
}

export interface Outline {
  readonly functions: readonly FunctionOutline[];
  /** For each function that is defined, the names that it calls, built-in functions included. */
  readonly calls: ReadonlyMap<string, ReadonlySet<string>>;
}

/** What has been read of a declaration, outside all brackets. */
interface Head {
  readonly isKernel?: boolean;
  /** Whether it has a `typedef` or an `=`. */
  readonly isData?: boolean;
  /** The token before, if it is a name. */
  readonly last?: string;
  readonly name?: string;
  readonly isClosed?: boolean;
}

/** It is replaced and never changed, so that each version of a fork starts from the same. */
interface State {
  readonly depth: number;
  /** One for each version that differs. */
  readonly heads: readonly Head[];
  /** The bodies that the next token belongs to. */
  readonly bodies: readonly Token[][];
}

const start: State = { depth: 0, heads: [{}], bodies: [] };
const maxHeads = 64;
const notFunctions = /^(__attribute(__)?|(__)?(asm|typeof)(__)?|_Alignas|_Static_assert|_Pragma)$/;

function nesting({ kind, text }: Token): number {
  if (kind !== 'symbol') return 0;
  return '([{'.includes(text) ? 1 : ')]}'.includes(text) ? -1 : 0;
}

function advance(head: Head, { kind, text }: Token): Head {
  const { last, name } = head;
  if (text === '(' && last && !notFunctions.test(last))
    return { ...head, last: undefined, name: last, isClosed: false };
  return {
    ...head,
    last: kind === 'name' ? text : undefined,
    isClosed: head.isClosed === true || (text === ')' && !!name),
    isKernel: head.isKernel === true || /^((__)?kernel|(__)?kernel_exec)$/.test(text),
    isData: head.isData === true || text === 'typedef' || text === '=',
  };
}

function merge(states: readonly State[]): State {
  const { depth } = states[0] as State;
  const heads = new Map(states.flatMap((state) => state.heads.map((h) => [JSON.stringify(h), h])));
  const bodies = new Set(states.flatMap((state) => state.bodies));
  if (states.some((state) => state.depth !== depth) || heads.size + bodies.size > maxHeads)
    throw new Unreadable();
  return { depth, heads: [...heads.values()], bodies: [...bodies] };
}

/** The names in `tokens` that are called. A marker may stand between a name and its list. */
function callsIn(tokens: readonly Token[]): string[] {
  return tokens
    .filter(({ kind }, at) => {
      const next = tokens[at + 1];
      return kind === 'name' && next && (next.text === '(' || isMarker(next));
    })
    .map(({ text }) => text);
}

export function outlineOf(tokens: readonly Token[]): Outline {
  const functions: FunctionOutline[] = [];
  const forks: { readonly before: State; readonly ends: State[] }[] = [];
  let state = start;

  /** Records the functions whose head ends here, at a `{` or a `;`. */
  function declare(hasBody: boolean): Token[][] {
    return state.heads.flatMap(({ name, isClosed, isData, isKernel = false }) => {
      if (!name || !isClosed || isData) return [];
      const body: Token[] = [];
      functions.push({ name, isKernel, ...(hasBody && { body }) });
      return [body];
    });
  }

  function step(token: Token): State {
    if (token.kind === 'fork') forks.push({ before: state, ends: [] });
    else if (isMarker(token)) {
      const { before, ends } = forks.at(-1) as (typeof forks)[number];
      ends.push(state);
      return token.kind === 'or' ? before : merge(forks.pop()?.ends ?? []);
    }
    const depth = state.depth + nesting(token);
    if (depth < 0) throw new Unreadable();
    if (isMarker(token) || (depth > 0 && state.depth > 0))
      return depth === state.depth ? state : { ...state, depth };
    const bodies = token.text === '{' ? declare(true) : [];
    for (const body of bodies) body.push(token);
    if (bodies.length > 0) return { ...start, depth, bodies };
    if (token.text !== ';' && state.bodies.length === 0)
      return { depth, heads: state.heads.map((head) => advance(head, token)), bodies };
    if (state.bodies.length === 0) declare(false);
    return start;
  }

  for (const token of tokens) {
    for (const body of state.bodies) body.push(token);
    state = step(token);
  }
  if (state.depth > 0) throw new Unreadable();

  const calls = new Map<string, Set<string>>();
  for (const outline of functions) {
    if (!outline.body) continue;
    const callees = entryOf(calls, outline.name, () => new Set());
    for (const name of callsIn(outline.body)) callees.add(name);
  }
  return { functions, calls };
}

export function kernelNames({ functions }: Outline): string[] {
  return [
    ...new Set(functions.filter(({ isKernel, body }) => isKernel && body).map(({ name }) => name)),
  ];
}
