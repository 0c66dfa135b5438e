/**
 * Makes a source that includes `clhost/assert.h` ready to compile. Each function that can reach an
 * assert gets the record as a parameter. Where a work-item may end early, each also gets its state,
 * and looks at that after every call that may have ended it. All additions are macros, which are put
 * where the text spells the code, in a header or a macro's body too. Lines keep their numbers.
 */
import { entryOf } from '../../base/maps.js';
import { mainFileName } from '../../language/preamble.js';
import {
  assertFunction,
  callersOf,
  closure,
  edited,
  factsOfKernels,
  readProgram,
  type Edit,
  type FunctionOutline,
  type Outline,
  type Reading,
  type Source,
  type Token,
} from '../../language/reader/index.js';
import { recordParameter, type Feature } from '../../language/signature.js';
import type { CompileRequest } from '../../language/toolchain.js';
import { additions } from './assert.js';
import { callsIn, startOf, type Site } from './call-sites.js';

type Addition = keyof typeof additions;

/** Other work-items or kernels may wait for one that uses these, so it must go on. */
const awaited: readonly Feature[] = ['barrier', 'group', 'atomic', 'pipe', 'channel', 'enqueue'];

/** A map from tokens, by their place in the text. One in a macro's body stands for all uses of the macro. */
class Places<Value> {
  readonly bySource = new Map<Source | undefined, Map<number, Value>>();

  at({ source, at }: Token, make: () => Value): Value {
    return entryOf(
      entryOf(this.bySource, source, () => new Map()),
      at,
      make,
    );
  }

  values(): Value[] {
    return [...this.bySource.values()].flatMap((values) => [...values.values()]);
  }
}

/** A program's functions and calls, and which of them can reach an assert. */
interface Survey {
  readonly outline: Outline;
  readonly heads: ReadonlyMap<FunctionOutline, Site>;
  readonly calls: readonly (Site & { readonly caller: string })[];
  /** The functions that get the record. */
  readonly asserting: ReadonlySet<string>;
}

function surveyOf(outline: Outline): Survey {
  const functions = outline.functions.filter(({ name }) => !name.startsWith('clhost_'));
  const heads = new Map(
    functions.map((item) => {
      const [open, last, close] = [0, -2, -1].map((at) => item.parameters.at(at)) as [
        Token,
        Token,
        Token,
      ];
      return [item, { name: item.name, open, last, close }];
    }),
  );
  const calls = functions.flatMap(({ name: caller, body }) =>
    body ? callsIn(body).map((site) => ({ ...site, caller })) : [],
  );
  // Functions that one macro calls or declares get the same list.
  const edges = new Map<unknown, unknown[]>(callersOf(outline));
  const lists = new Places<string[]>();
  for (const { name, close } of [...heads.values(), ...calls]) {
    if (!outline.definitions.has(name) || name.startsWith('clhost_')) continue;
    const sharers = lists.at(close, () => []);
    sharers.push(name);
    edges.set(sharers, sharers);
    entryOf(edges, name, () => []).push(sharers);
  }
  const seeds = functions.filter(({ body }) => body?.some(({ text }) => text === recordParameter));
  const reached = closure<unknown>(
    seeds.map(({ name }) => name),
    edges,
  );
  return {
    outline,
    heads,
    calls,
    asserting: new Set([...reached].filter((node) => typeof node === 'string')),
  };
}

class Edits {
  readonly #places = new Places<{ token: Token; before: Set<Addition>; after: Set<Addition> }>();

  before(token: Token, addition: Addition): void {
    this.#at(token).before.add(addition);
  }

  after(token: Token, addition: Addition): void {
    this.#at(token).after.add(addition);
  }

  bySource(): Map<Source, Edit[]> {
    const all = new Map<Source, Edit[]>();
    const spell = (names: Set<Addition>): string =>
      Array.from(names, (name) => ` ${name} `).join('');
    for (const { token, before, after } of this.#places
      .values()
      .sort((a, b) => a.token.at - b.token.at)) {
      const { source, at, text } = token;
      if (!source) continue;
      const length = /^(<%|%>)/.test(source.text.slice(at, at + 2)) ? 2 : text.length;
      const edits = entryOf(all, source, () => []);
      // A `void` gives way: a list gets an item, or a cast another type.
      if (before.size > 0) edits.push([at, text === 'void' ? at + length : at, spell(before)]);
      if (after.size > 0) edits.push([at + length, at + length, spell(after)]);
    }
    return all;
  }

  #at(token: Token): { before: Set<Addition>; after: Set<Addition> } {
    return this.#places.at(token, () => ({ token, before: new Set(), after: new Set() }));
  }
}

function addRecord({ heads, calls, asserting }: Survey, isObject: boolean, edits: Edits): void {
  const add = ({ name, open, last, close }: Site, item: 'PARAMETER' | 'ARGUMENT'): boolean => {
    if (!asserting.has(name) || last.text === recordParameter) return false;
    if (last.text === 'void') edits.before(last, `CLHOST_ONLY_${item}`);
    else edits.before(close, `CLHOST_${last === open ? 'ONLY' : 'AND'}_${item}`);
    return true;
  };
  for (const [{ isKernel }, head] of heads) {
    const start = add(head, 'PARAMETER') && isObject && !isKernel && startOf(head);
    if (start) edits.before(start, 'CLHOST_OWN_SYMBOL');
  }
  for (const call of calls) add(call, 'ARGUMENT');
}

/** The asserts that are statements, unless a macro spells the same `;` or cast for other code too. */
function assertStatements({ outline, calls }: Survey): Survey['calls'] {
  const statements = calls.filter(({ name, end }) => name === assertFunction && end);
  const own = new Set(statements.flatMap(({ end, cast }) => [end, cast]));
  const others = new Places<boolean>();
  for (const { body = [] } of outline.functions)
    for (const token of body)
      if (/^(;|void)$/.test(token.text) && !own.has(token)) others.at(token, () => true);
  const isShared = (token?: Token): boolean => !!token && others.at(token, () => false);
  return statements.filter(({ end, cast }) => !isShared(end) && !isShared(cast));
}

/** Whether a `goto` can reach the body's end: none leaves a `^{}` block, and a fork may give it two ends. */
function canLeave(body: readonly Token[]): boolean {
  const count = (wanted: string): number => body.filter(({ text }) => text === wanted).length;
  const hasBlock = body.some(
    ({ text }, at) => text === '^' && /^[=,(]$/.test(body[at - 1]?.text ?? ''),
  );
  return !hasBlock && count('}') <= count('{');
}

/** Returns whether a function with a result may now end without one. */
function addEnding(survey: Survey, { types }: Reading, isObject: boolean, edits: Edits): boolean {
  const { outline, heads, asserting } = survey;
  const statements = assertStatements(survey);
  const ending = closure(
    statements.map(({ caller }) => caller),
    callersOf(outline),
  );
  const facts = factsOfKernels(outline, types);
  const mayEnd = (name: string): boolean =>
    facts.get(name)?.uses.every((feature) => !awaited.includes(feature)) ?? false;
  const bodies = [...heads.keys()].filter(({ name, body }) => body && asserting.has(name));
  // What is called from outside the source starts a state of its own.
  const roots = new Set(
    bodies.filter((item) => item.isKernel || (isObject && !item.isStatic)).map(({ name }) => name),
  );
  const takesState = ({ name }: Site): boolean => asserting.has(name) && !roots.has(name);
  const calls = survey.calls.filter(takesState);
  const checked = calls.filter(({ name }) => ending.has(name));
  if (
    ![...ending].some(mayEnd) ||
    !checked.every(startOf) ||
    !bodies.every(({ body = [] }) => canLeave(body))
  )
    return false;

  for (const head of heads.values())
    if (takesState(head)) edits.before(head.close, 'CLHOST_AND_STATE_PARAMETER');
  for (const { close } of calls) edits.before(close, 'CLHOST_AND_STATE');
  for (const { end, cast } of statements) {
    if (cast) edits.before(cast, 'CLHOST_TESTED');
    edits.before(end as Token, 'CLHOST_OR_END');
  }
  const starts = new Places<{ brace: Token; ends: boolean }>();
  for (const { name, body = [] } of bodies) {
    const [brace] = body as [Token];
    if (roots.has(name)) starts.at(brace, () => ({ brace, ends: true })).ends &&= mayEnd(name);
    edits.before(body.at(-1) as Token, 'CLHOST_END');
  }
  for (const { brace, ends } of starts.values())
    edits.after(brace, ends ? 'CLHOST_MAY_END' : 'CLHOST_GOES_ON');
  const uses = new Places<{ site: Site; hasValue: boolean }>();
  for (const site of checked) {
    const isVoid = outline.definitions.get(site.name)?.every(({ returnsVoid }) => returnsVoid);
    uses.at(site.close, () => ({ site, hasValue: false })).hasValue ||= !site.end && !isVoid;
  }
  for (const { site, hasValue } of uses.values()) {
    edits.before(startOf(site) as Token, hasValue ? 'CLHOST_VALUE' : 'CLHOST_CALL');
    edits.after(site.close, hasValue ? 'CLHOST_VALUED' : 'CLHOST_CALLED');
  }
  return bodies.some(({ returnsVoid }) => !returnsVoid);
}

/** `unseen` is text with more options for the compiler. */
export async function withAssertSource(
  request: CompileRequest,
  unseen: string,
): Promise<CompileRequest> {
  // With NDEBUG, or where a condition leaves the header out, the additions come to nothing.
  const reading = await readProgram(
    { ...request, objects: undefined },
    { unseen, absent: ['NDEBUG'] },
  );
  if (!reading.outline) return request;
  const survey = surveyOf(reading.outline);
  if (survey.asserting.size === 0) return request;
  const [isObject, edits] = [request.output === 'object', new Edits()];
  addRecord(survey, isObject, edits);
  const lacksResults =
    reading.inlined() !== undefined && addEnding(survey, reading, isObject, edits);
  const all = edits.bySource();
  const lines = [
    ...Object.keys(additions).map(
      (name) => `#define ${name}${name === 'CLHOST_TESTED' ? ' void' : ''}`,
    ),
    // C allows that, as long as nothing uses the result.
    ...(lacksResults ? ['#pragma clang diagnostic ignored "-Wreturn-type"'] : []),
    `#line 1 "${mainFileName}"`,
    reading.inlined(all) ?? edited(reading.source, all.get(reading.source) ?? []),
  ];
  return { ...request, source: lines.join('\n') };
}
