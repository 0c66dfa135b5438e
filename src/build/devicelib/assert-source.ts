import { basename } from 'node:path';
import type { Inclusion } from '../../language/headers.js';
import type { CompileRequest, Define } from '../../language/toolchain.js';
import { additions, assertLibrary } from './assert.js';
import { outlineOf, type Site } from '../../language/outline.js';

type Edit = readonly [from: number, to: number, addition: keyof typeof additions];

function editsAt(site: Site, isObject: boolean): Edit[] {
  const { isHead, isKernel, nameAt, last, lastAt, closeAt } = site;
  if (last.startsWith('CLHOST_ASSERT_')) return [];
  const item = isHead ? 'PARAMETER' : 'ARGUMENT';
  const edit: Edit =
    last === 'void'
      ? [lastAt, lastAt + last.length, `CLHOST_ONLY_${item}`]
      : [closeAt, closeAt, `CLHOST_${last === '(' ? 'ONLY' : 'AND'}_${item}`];
  return isObject && isHead && !isKernel ? [[nameAt, nameAt, 'CLHOST_OWN_SYMBOL'], edit] : [edit];
}

/** Adds the record's parameter to each function that can reach an assert, and passes it in each call. */
function withRecord(source: string, isObject: boolean): string {
  const { sites, macros, aliases, users } = outlineOf(source);
  const asserting = new Set(['assert', 'CLHOST_ASSERT_ARGUMENT']);
  for (const name of asserting) users.get(name)?.forEach((user) => asserting.add(user));
  // A macro takes no record, unless it is another name for a function.
  const functions = new Set(
    [...asserting].filter((name) => name !== 'assert' && !macros.has(name)),
  );
  for (const name of functions)
    for (const user of users.get(name) ?? []) if (aliases.get(user) === name) functions.add(user);
  const edits = sites
    .filter(({ name }) => functions.has(name))
    .flatMap((site) => editsAt(site, isObject))
    .sort(([first], [second]) => first - second);
  const parts = edits.map(
    ([from, , addition], index) => `${source.slice(edits[index - 1]?.[1] ?? 0, from)} ${addition} `,
  );
  return parts.join('') + source.slice(edits.at(-1)?.[1] ?? 0);
}

/** Makes a source that includes `clhost/assert.h` ready to compile. Its lines keep their numbers. */
export function withAsserts(
  request: CompileRequest,
  inclusions: readonly Inclusion[],
  file: string,
): CompileRequest {
  // A header that is in a file is the user's own, or an entry's copy, whose source is ready.
  const isOurs = ({ name, found, stray }: Inclusion): boolean =>
    name.slice(1, -1) === assertLibrary.name && found.length === 0 && !stray;
  if (!inclusions.some(isOurs)) return request;
  // With NDEBUG, or where a condition leaves the header out, the additions come to nothing.
  const blanks = Object.keys(additions);
  const defines: Define[] = [
    ['CLHOST_SOURCE_NAME', JSON.stringify(basename(file))],
    ...blanks.map((name): Define => [name, '']),
  ];
  return {
    ...request,
    source: withRecord(request.source, request.output === 'object'),
    defines: [...request.defines, ...defines],
    words: [...request.words, ...blanks.map((name) => `-D${name}=`)],
  };
}
