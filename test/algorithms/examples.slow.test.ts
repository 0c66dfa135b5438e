import { createContext } from 'clhost';
import { random } from 'clhost/algorithms';
import { expect, test } from 'vitest';
import { runNode } from '../support/child.js';

async function outputOf(example) {
  const { code, stdout, stderr } = await runNode([
    '--import',
    'tsx',
    `examples/${example}/main.ts`,
  ]);
  expect({ code, stderr }).toEqual({ code: 0, stderr: '' });
  return stdout;
}

// The series solution of Poisson's equation on the unit square has 0.07367 in the middle.
test('the solver finds the temperature in the middle of the plate', async () => {
  expect(await outputOf('conjugate-gradient')).toContain('the hottest point is at 0.0737.');
});

test('the group-by names the customers that a Map finds', async () => {
  const context = await createContext();
  const draw = (options) => random(context, Uint32Array, 1_000_000, options).read();
  const customers = await draw({ seed: 1, max: 50_000 });
  const cents = await draw({ seed: 2, min: 100, max: 20_000 });
  await context.close();
  const spent = new Map();
  customers.forEach((customer, i) => spent.set(customer, (spent.get(customer) ?? 0) + cents[i]));
  const top = [...spent].sort((a, b) => b[1] - a[1]).slice(0, 5);
  const lines = top.map(
    ([customer, total]) => `Customer ${customer} spent ${(total / 100).toFixed(2)}.\n`,
  );
  expect(await outputOf('group-by')).toBe(lines.join(''));
});
