/**
 * What a piece of OpenCL C might include. Conditions are not evaluated, so this finds every header
 * that the compiler reads and perhaps more.
 */

export interface Directives {
  /** What follows each `#include` or stands in each `__has_include`: `"a.h"`, `<b.h>`, or a macro. */
  readonly operands: readonly string[];
  /** Macros with their bodies. That of a macro with parameters starts with them. */
  readonly macros: readonly (readonly [name: string, body: string])[];
  /** Whether it uses `include_next`, which reads headers that others shadow. */
  readonly searchesOn: boolean;
}

const directive = /^\s*(?:#|%:|\?\?=)\s*(include_next|include|import|define)\b(.*)/s;
const hasInclude = /\b__has_include(?:_next)?\s*\(\s*("[^"\n]*"|<[^<>\n]*>|[^)\n]*)/g;

/** Joins continued lines, and puts a space for each comment. One pass, whatever the text. */
export function withoutComments(source: string): string {
  const text = source.replace(/\r\n?/g, '\n').replace(/(?:\\|\?\?\/)[ \t]*\n/g, '');
  const opening = /["']|\/[/*]/g;
  const parts: string[] = [];
  let kept = 0;
  for (let match; (match = opening.exec(text));) {
    const { 0: token, index } = match;
    let end = index + token.length;
    if (token.length === 1) {
      while (end < text.length && text[end] !== token && text[end] !== '\n')
        end += text[end] === '\\' ? 2 : 1;
      end++;
    } else {
      const close = text.indexOf(token === '//' ? '\n' : '*/', end);
      end = close < 0 ? text.length : close + (token === '//' ? 0 : 2);
      parts.push(text.slice(kept, index));
      kept = end;
    }
    opening.lastIndex = end;
  }
  return [...parts, text.slice(kept)].join(' ');
}

export function readDirectives(source: string): Directives {
  const code = withoutComments(source);
  const operands = Array.from(code.matchAll(hasInclude), ([, operand = '']) => operand.trim());
  const macros: [string, string][] = [];
  for (const line of code.split('\n')) {
    const [, keyword, rest = ''] = directive.exec(line) ?? [];
    if (!keyword) continue;
    const [, name, body = ''] = /^\s*(\w+)(.*)/s.exec(rest) ?? [];
    if (keyword !== 'define') operands.push(rest.trim());
    else if (name) macros.push([name, body.trim()]);
  }
  return { operands, macros, searchesOn: code.includes('include_next') };
}

export interface Expansion {
  /** With their quotes or angle brackets. */
  readonly names: readonly string[];
  /** False if a macro builds the name from parts, so that `names` is only a guess. */
  readonly certain: boolean;
}

/** Every header that an operand may name, given all the bodies that each macro has anywhere. */
export function expandOperand(
  operand: string,
  macros: ReadonlyMap<string, ReadonlySet<string>>,
): Expansion {
  const names: string[] = [];
  let certain = true;
  const texts = new Set([operand]);
  for (const text of texts) {
    const literal = /^("[^"]+"|<[^>]+>)/.exec(text)?.[0];
    // In a macro's body, the words between angle brackets are expanded further.
    const expands =
      text !== operand &&
      literal?.startsWith('<') &&
      literal.match(/\w+/g)?.some((word) => macros.has(word));
    if (literal) names.push(literal);
    if (literal && !expands) continue;
    if (!/^\w*$/.test(text)) {
      certain = false;
      const paths = text.split(/[^\w./-]+/).filter((word) => /\w\.\w/.test(word));
      names.push(...paths.map((path) => `"${path}"`));
    }
    for (const word of text.match(/\w+/g) ?? [])
      macros.get(word)?.forEach((body) => texts.add(body));
  }
  return { names, certain };
}
