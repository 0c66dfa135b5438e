import fc from 'fast-check';
import { expect, test } from 'vitest';
import { searchOrder, variantsOf } from '../../src/tune/space.js';

const spaceOf = (lengths) => ({
  defines: Object.fromEntries(
    lengths.map((length, axis) => [`D${axis}`, [...Array(length).keys()]]),
  ),
});

/** The variants as they come, where the best has the least `cost`. */
function search(variants, cost) {
  const tried = [];
  const best = () => tried.toSorted((a, b) => cost(a) - cost(b))[0];
  for (const variant of searchOrder(variants, best)) tried.push(variant);
  return tried;
}

test('a search tries each variant once, and the first one first', () => {
  const property = fc.property(
    fc.array(fc.integer({ min: 1, max: 4 }), { maxLength: 3 }),
    fc.func(fc.nat()),
    (lengths, cost) => {
      const variants = variantsOf(spaceOf(lengths), 'tune');
      const tried = search(variants, ({ place }) => cost(place));
      expect(tried[0]).toBe(variants[0]);
      expect(tried).toHaveLength(lengths.reduce((a, b) => a * b, 1));
      expect(new Set(tried)).toEqual(new Set(variants));
    },
  );
  fc.assert(property, { seed: 14 });
});

test('a search finds the bottom of a smooth space within a quarter of it', () => {
  const variants = variantsOf(spaceOf([4, 4, 4, 4]), 'tune');
  for (const target of variants.filter((_, index) => index % 17 === 3)) {
    const cost = ({ place }) =>
      place.reduce((sum, at, axis) => sum + (at - target.place[axis]) ** 2, 0);
    expect(search(variants, cost).indexOf(target)).toBeLessThan(64);
  }
});
