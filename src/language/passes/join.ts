/** Makes one program of several that were compiled apart, so that guards can follow pointers from one into another. */
import { printInPlace, replaced } from '../print.js';
import type { Token } from '../reader/tokens.js';
import type { Node, Tree } from '../tree.js';
import { fusingAt } from './fusing.js';
import { noWarnings } from './twins.js';

/** The names that no other program sees. */
function staticNamesIn({ tokens, body }: Tree): Set<string> {
  return new Set(
    body.flatMap((node) => {
      if (node.kind === 'function') return node.isStatic ? node.name : [];
      const isStatic = tokens.slice(node.from, node.to).some(({ text }) => text === 'static');
      if (node.kind !== 'declaration' || !isStatic) return [];
      return node.declarators.flatMap((one) =>
        one.kind === 'declarator' ? one.variable.name : [],
      );
    }),
  );
}

/** The types and the constants of enums that each declaration defines. */
function typeNamesIn({ tokens, body, types, enums }: Tree): Map<Node, string[]> {
  const left = new Set([...types.keys(), ...enums.keys()]);
  const isDefined = (at: number): boolean => {
    const [before, name, after] = [-1, 0, 1].map((by) => tokens[at + by]?.text ?? '');
    if (!/^(struct|union|enum)$/.test(before as string)) return left.delete(name as string);
    return after === '{';
  };
  return new Map(
    body.map((node) => [
      node,
      tokens
        .slice(node.from, node.kind === 'declaration' ? node.to : node.from)
        .flatMap(({ text }, at) => (isDefined(node.from + at) ? text : [])),
    ]),
  );
}

const recordHead = /\b(struct|union)( __attribute__ \( \( [\w ,()]*?\) \))?( \w+)?$/;

/** Where the members of structs and unions, and the lanes of vectors, are named. */
function membersIn(tokens: readonly Token[]): Set<number> {
  const [members, open] = [new Set<number>(), [] as boolean[]];
  const texts = tokens.map(({ text }) => text);
  for (const [at, text] of texts.entries()) {
    const [before = '', after = ''] = [texts[at - 1], texts[at + 1]];
    if (/^(\.|->)$/.test(before) || (open.at(-1) && /^([;,[]|__attribute__)$/.test(after)))
      members.add(at);
    if (text === '}' || text === ']') open.pop();
    else if (text === '[') open.push(false);
    else if (text === '{')
      open.push(recordHead.test(texts.slice(Math.max(0, at - 16), at).join(' ')));
  }
  return members;
}

/**
 * What several have word for word, as from a header, stands once. A type that another has defined otherwise
 * gets a new name. Any other clash is the compiler's to refuse.
 */
export function joined(trees: readonly Tree[]): string {
  const [seen, taken] = [new Set<string>(), new Set<string>()];
  const units = trees.map((tree, index) => {
    const [own, members] = [staticNamesIn(tree), membersIn(tree.tokens)];
    const renamed = (token: Token, at: number): Token =>
      own.has(token.text) && !members.has(at)
        ? { ...token, text: `${token.text}__${index}` }
        : token;
    const textOf = ({ from, to }: Node): string =>
      tree.tokens
        .slice(from, to)
        .map((token, at) => renamed(token, from + at).text)
        .join(' ');
    const defined = typeNamesIn(tree);
    for (const [node, names] of defined)
      if (!seen.has(textOf(node))) for (const name of names) if (taken.has(name)) own.add(name);
    const repeated = tree.body.filter((node) => seen.has(textOf(node)));
    for (const node of tree.body) seen.add(textOf(node));
    for (const name of [...defined.values()].flat()) taken.add(name);
    const dropped = repeated.map((node) => [node, []] as const);
    return printInPlace([replaced(tree.tokens.map(renamed), tree, dropped), fusingAt(tree, 0)]);
  });
  return [noWarnings, ...units].join('\n');
}
