/** Images and samplers that a kernel takes under the name of a typedef. */
import { entryOf } from '../../base/maps.js';
import type { Type } from './declarations.js';
import type { Edit, Edits } from './inline.js';
import type { Reading } from './reading.js';
import type { Source, Token } from './tokens.js';

/** Such as `image2d_t`. Undefined for other types, and where the driver's macros choose among several. */
export function handleTypeOf({ words, pointers }: Type): string | undefined {
  if (pointers > 0 || words.has('?')) return undefined;
  return [...words].find((word) => /^(image\dd\w*|sampler)_t$/.test(word));
}

/** Puts the types themselves in the kernels' lists, except where a macro brings the name in. */
export function spellingHandles({ outline, types }: Reading): Edits {
  const edits = new Map<Source, Map<number, Edit>>();
  for (const { isKernel, parameters } of outline?.functions ?? []) {
    const [open, close] = [parameters[0], parameters.at(-1)] as [Token, Token];
    for (const [index, { text, source, at }] of isKernel ? parameters.entries() : []) {
      const type = types.named.get(text);
      const handle = type && handleTypeOf(type);
      const isInList = source && source === open.source && open.at < at && at < close.at;
      if (!handle || !isInList || parameters[index + 1]?.kind !== 'name') continue;
      const access = [...type.words]
        .filter((word) => /^(read|write)_/.test(word))
        .map((word) => `__${word}`);
      entryOf(edits, source, () => new Map()).set(at, [
        at,
        at + text.length,
        [...access, handle].join(' '),
      ]);
    }
  }
  return new Map(Array.from(edits, ([source, byOffset]) => [source, [...byOffset.values()]]));
}
