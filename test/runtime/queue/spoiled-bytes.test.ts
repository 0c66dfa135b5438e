import fc from 'fast-check';
import { expect, test } from 'vitest';
import { SpoiledBytes } from '../../../src/runtime/queue/spoiled-bytes.js';

/** A span, or with `gap` above 0, rows of `width` bytes. */
const areas = fc
  .record({
    start: fc.nat(20),
    width: fc.nat(12),
    gap: fc.nat(3),
    count: fc.integer({ min: 1, max: 4 }),
  })
  .map(({ start, width, gap, count }) => {
    const rows = Array.from({ length: gap ? count : 1 }, (_, row) => ({
      start: start + row * (width + gap),
      end: start + row * (width + gap) + width,
    }));
    const bytes = rows.flatMap((row) => Array.from({ length: width }, (_, at) => row.start + at));
    return { bytes, start, end: rows.at(-1).end, rows: gap ? () => rows : undefined };
  });

test('spoiled ranges behave as a failure for each byte does', () => {
  const changes = fc.array(fc.tuple(areas, fc.constantFrom(undefined, 'a', 'b'), areas));
  const property = fc.property(changes, (list) => {
    const [spoiled, model] = [new SpoiledBytes(), Array(80).fill(undefined)];
    for (const [area, failure, asked] of list) {
      spoiled.set(area, failure);
      for (const byte of area.bytes) model[byte] = failure;
      expect(model.map((_, start) => spoiled.failureIn({ start, end: start + 1 }))).toEqual(model);
      expect(spoiled.failureIn(asked)).toBe(asked.bytes.map((byte) => model[byte]).find(Boolean));
      expect(spoiled.isEmpty).toBe(!model.some(Boolean));
    }
  });
  fc.assert(property, { seed: 1, numRuns: 500 });
});

test('a column of a million rows is spoiled and cleared', () => {
  function* rows() {
    for (let start = 0; start < 2e6; start += 2) yield { start, end: start + 1 };
  }
  const [spoiled, column] = [new SpoiledBytes(), { start: 0, end: 2e6 - 1, rows }];
  spoiled.set(column, 'lost');
  const at = (start) => spoiled.failureIn({ start, end: start + 1 });
  expect([at(1e6), at(1e6 + 1)]).toEqual(['lost', undefined]);
  spoiled.set(column, undefined);
  expect(spoiled.isEmpty).toBe(true);
});
