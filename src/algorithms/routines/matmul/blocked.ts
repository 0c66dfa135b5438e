/** Fits blocked.cl to a product. */
import { over, roundUp } from '../plan.js';
import type { Traits } from '../traits.js';
import blockedText from './blocked.cl';
import type { Method } from './launches.js';
import { isDeep, type Problem } from './problem.js';

export function blocked({ sizes, a, b, total }: Problem, traits: Traits): Method {
  const { outer, inner, m, n, k } = sizes;
  const vector = traits.vectorBytes / total.size;
  // Six rows of two vectors fill 12 of a processor's 16 registers.
  const [rows, panel] = [m === 1 ? 1 : 6, 2 * vector];
  const [mostRows, mostColumns, depth] = m === 1 ? [1, 4096, 8] : [192, 1024 / total.size, 128];
  let [down, across] = [over(m, mostRows), over(n, mostColumns)];
  const tiles = (): number => outer * inner * down * across;
  const isUneven = (): boolean => tiles() < 4 * traits.units && tiles() % traits.units !== 0;
  while (isUneven() && Math.max(m / down, n / across) > 64) {
    if (m / down > n / across) down++;
    else across++;
  }
  const [height, width] = [roundUp(over(m, down), rows), roundUp(over(n, across), panel)];
  const loads = (name: 'A' | 'B'): string =>
    `(totals_t)(${Array.from({ length: vector }, (_, i) => `LOAD_${name}((at) + ${i} * (step))`).join(', ')})`;
  return {
    text: blockedText,
    group: 1,
    parts: Math.max(1, Math.min(Math.floor(traits.units / tiles()), Math.floor(k / 1024))),
    depth,
    constants: {
      HEIGHT: mostRows,
      WIDTH: mostColumns,
      DEPTH: depth,
      ROWS: rows,
      VECTORS: 2,
      VECTOR: vector,
      A_DEEP: isDeep(a, 'm', sizes),
      B_DEEP: isDeep(b, 'n', sizes),
      'LOADS_A(at, step)': loads('A'),
      'LOADS_B(at, step)': loads('B'),
    },
    numbers: { height, width },
    groupsOf: (parts) => outer * inner * over(m, height) * over(n, width) * parts,
  };
}
