/** The third stage: the functions of a preprocessed program, and who calls whom. */
import { entryOf } from '../../base/maps.js';
import { isMarker, Unreadable, type Token } from './tokens.js';

/** A function's definition or prototype. Overloads, and the versions of a fork, have one each. */
export interface FunctionOutline {
  readonly name: string;
  readonly isKernel: boolean;
  readonly isStatic: boolean;
  readonly returnsVoid: boolean;
  /** From its `(` to its `)`. */
  readonly parameters: readonly Token[];
  /** From its `{` to its `}`, and none for a prototype. It has markers where the driver decides. */
  readonly body?: readonly Token[];
}

export interface Outline {
  readonly functions: readonly FunctionOutline[];
  /** The declarations that are not of functions: types, constants, channels. */
  readonly globals: readonly Token[];
  /** The functions that have a body, by name. */
  readonly definitions: ReadonlyMap<string, readonly FunctionOutline[]>;
  /** For each function that is defined, the names that it calls, built-in functions included. */
  readonly calls: ReadonlyMap<string, ReadonlySet<string>>;
}

/** What has been read of a declaration, outside all brackets. Numbers are positions among the tokens. */
interface Head {
  readonly isKernel?: boolean;
  readonly isStatic?: boolean;
  readonly returnsVoid?: boolean;
  /** Whether it has a `typedef` or an `=`. */
  readonly isData?: boolean;
  /** The token before, if it is a name. */
  readonly last?: string;
  readonly name?: string;
  readonly open?: number;
  readonly close?: number;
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

export function nesting({ kind, text }: Token): number {
  if (kind !== 'symbol') return 0;
  return '([{'.includes(text) ? 1 : ')]}'.includes(text) ? -1 : 0;
}

function advance(head: Head, { kind, text }: Token, at: number): Head {
  const { last, name, close } = head;
  if (text === '(' && last && !notFunctions.test(last))
    return { ...head, last: undefined, name: last, open: at, close: undefined };
  return {
    ...head,
    last: kind === 'name' ? text : undefined,
    close: text === ')' && name ? (close ?? at) : close,
    isKernel: head.isKernel === true || /^((__)?kernel|(__)?kernel_exec)$/.test(text),
    isStatic: head.isStatic === true || text === 'static',
    returnsVoid: text === 'void' || (head.returnsVoid === true && text !== '*'),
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
export function callsIn(tokens: readonly Token[]): string[] {
  return tokens
    .filter(({ kind }, at) => {
      const next = tokens[at + 1];
      return kind === 'name' && next && (next.text === '(' || isMarker(next));
    })
    .map(({ text }) => text);
}

export function outlineOf(tokens: readonly Token[]): Outline {
  const functions: FunctionOutline[] = [];
  const globals: Token[] = [];
  const forks: { readonly before: State; readonly ends: State[] }[] = [];
  let [state, declarationStart] = [start, 0];

  /** Records the functions whose head ends here, at a `{` or a `;`. */
  function declare(hasBody: boolean): Token[][] {
    return state.heads.flatMap(({ name, open, close, isData, ...traits }) => {
      if (!name || close === undefined || isData) return [];
      const { isKernel = false, isStatic = false, returnsVoid = false } = traits;
      const parameters = tokens.slice(open, close + 1);
      const body: Token[] = [];
      functions.push({
        name,
        isKernel,
        isStatic,
        returnsVoid,
        parameters,
        ...(hasBody && { body }),
      });
      return [body];
    });
  }

  function step(token: Token, at: number): State {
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
      return { depth, heads: state.heads.map((head) => advance(head, token, at)), bodies };
    if (state.bodies.length === 0 && declare(false).length === 0)
      for (const part of tokens.slice(declarationStart, at + 1)) globals.push(part);
    declarationStart = at + 1;
    return start;
  }

  for (const [at, token] of tokens.entries()) {
    for (const body of state.bodies) body.push(token);
    state = step(token, at);
  }
  if (state.depth > 0) throw new Unreadable();

  const definitions = new Map<string, FunctionOutline[]>();
  const calls = new Map<string, Set<string>>();
  for (const outline of functions) {
    if (!outline.body) continue;
    entryOf(definitions, outline.name, () => []).push(outline);
    const callees = entryOf(calls, outline.name, () => new Set());
    for (const name of callsIn(outline.body)) callees.add(name);
  }
  return { functions, globals, definitions, calls };
}

export function kernelNames({ functions }: Outline): string[] {
  return [
    ...new Set(functions.filter(({ isKernel, body }) => isKernel && body).map(({ name }) => name)),
  ];
}

/** The nodes that can be reached from `seeds`, those included. */
export function closure<Node>(
  seeds: Iterable<Node>,
  edges: ReadonlyMap<Node, Iterable<Node>>,
): Set<Node> {
  const reached = new Set(seeds);
  for (const node of reached) for (const next of edges.get(node) ?? []) reached.add(next);
  return reached;
}

/** For each name that is called, the functions that call it. */
export function callersOf({ calls }: Outline): Map<string, string[]> {
  const callers = new Map<string, string[]>();
  for (const [caller, callees] of calls)
    for (const callee of callees) entryOf(callers, callee, () => []).push(caller);
  return callers;
}

/** The functions, each after all that it calls. One that can reach a recursive call is left out. */
export function bottomUp(outline: Outline): string[] {
  const { calls } = outline;
  const callers = callersOf(outline);
  const waiting = new Map(
    Array.from(calls, ([name, callees]) => [name, [...callees].filter((c) => calls.has(c)).length]),
  );
  const order = [...waiting.keys()].filter((name) => waiting.get(name) === 0);
  for (const name of order) {
    for (const caller of callers.get(name) ?? []) {
      waiting.set(caller, (waiting.get(caller) as number) - 1);
      if (waiting.get(caller) === 0) order.push(caller);
    }
  }
  return order;
}

export function isRecursive(outline: Outline): boolean {
  return bottomUp(outline).length < outline.calls.size;
}
