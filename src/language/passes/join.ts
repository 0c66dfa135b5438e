/** Makes one program of several that were compiled apart, so that guards can follow pointers from one into another. */
import { printInPlace, replaced } from '../print.js';
import type { Token } from '../reader/tokens.js';
import type { Span, Tree } from '../tree.js';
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

/** What several have word for word, as from a header, stands once. Any other clash is the compiler's to refuse. */
export function joined(trees: readonly Tree[]): string {
  const seen = new Set<string>();
  const units = trees.map((tree, index) => {
    const own = staticNamesIn(tree);
    const tokens = tree.tokens.map((token): Token =>
      own.has(token.text) ? { ...token, text: `${token.text}__${index}` } : token,
    );
    const textOf = ({ from, to }: Span): string =>
      tokens
        .slice(from, to)
        .map(({ text }) => text)
        .join(' ');
    const repeated = tree.body.filter((node) => seen.has(textOf(node)));
    for (const node of tree.body) seen.add(textOf(node));
    const dropped = repeated.map((node) => [node, []] as const);
    return printInPlace([replaced(tokens, tree, dropped), fusingAt(tree, 0)]);
  });
  return [noWarnings, ...units].join('\n');
}
