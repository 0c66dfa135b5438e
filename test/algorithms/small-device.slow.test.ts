import { expect, test } from 'vitest';
import { evaluate } from '../support/child.js';
import { needs } from '../support/prerequisites.js';
import { standIn, standInNeeds } from '../support/stand-in/index.js';

needs(...standInNeeds);

test('a device without doubles sums floats as well, and refuses doubles by name', async () => {
  const script = `
    import { createContext } from 'clhost';
    import { sum } from 'clhost/algorithms';
    const context = await createContext();
    const x = await context.upload(new Float32Array(1_000_003).fill(0.1));
    const refusal = await sum(x, { type: Float64Array }).catch(({ message }) => message);
    console.log(JSON.stringify({ total: await sum('x * 0.5', { x }), refusal }));`;
  const { total, refusal } = await evaluate(script, { env: standIn('small') });
  expect(total).toBeCloseTo(1_000_003 * Math.fround(0.05), 5);
  expect(refusal).toMatch(/^sum: .* has no doubles\. Use Float32Array\.$/);
});
