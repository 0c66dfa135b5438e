import { expect, test } from 'vitest';
import { withConditionalBarriers } from '../../../src/language/analysis/barriers.js';
import { parse } from '../../../src/language/front/parser.js';
import { Source } from '../../../src/language/reader/tokens.js';

test.each([
  ['barrier(1); if (n) return;', false],
  ['if (2 > 1) barrier(1);', false],
  ['while (n--) { if (n == 3) break; wait(); }', false],
  ['if (n) wait();', true],
  ['if (n) return; barrier(1);', true],
  ['while (n--) { barrier(1); if (n == 3) return; }', true],
  ['while (n--) for (int i = 0; i < n; i++) barrier(1);', true],
  ['while (n--) rounds(n);', true],
])('`%s` has a conditional barrier: %s', (body, expected) => {
  const source = `void wait() { barrier(1); }
    void rounds(int n) { while (n--) wait(); }
    kernel void k(int n) { ${body} }`;
  expect(withConditionalBarriers(parse([...new Source(source).tokens()])).has('k')).toBe(expected);
});
