/** Spells out the images and samplers that a kernel takes under the name of a typedef, since some drivers go by the name. */
import { handleNameOf } from '../analysis/description.js';
import { replaced, type Code } from '../print.js';
import type { Span, Tree } from '../tree.js';

/** Undefined if there are none. */
export function withHandlesSpelled(tree: Tree): Code | undefined {
  const { tokens, types, functions } = tree;
  const lists = [...functions.values()]
    .flat()
    .flatMap(({ isKernel, list }) => (isKernel ? list : []));
  const parts: [Span, Code][] = [];
  for (const list of lists.sort((a, b) => a.from - b.from)) {
    for (let from = list.from; from < list.to; from++) {
      const type = types.get(tokens[from]?.text ?? '');
      const handle = type && handleNameOf(type);
      if (!handle || type.kind !== 'opaque' || tokens[from + 1]?.kind !== 'name') continue;
      parts.push([{ from, to: from + 1 }, type.access ? `__${type.access} ${handle}` : handle]);
    }
  }
  return parts.length > 0 ? replaced(tokens, tree, parts) : undefined;
}
