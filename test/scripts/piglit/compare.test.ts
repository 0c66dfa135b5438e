import fc from 'fast-check';
import { expect, it } from 'vitest';
import { isNear, isWaived } from '../../../scripts/piglit/compare.js';
import { dataType } from '../../../scripts/piglit/data-type.js';

const exact = { absolute: 0 };

it.each([
  ['long', 2n ** 62n + 1n, 2n ** 62n, { absolute: 0n }, false],
  ['int', -3n, -1n, { absolute: 2n }, true],
  ['int', -4n, -1n, { absolute: 2n }, false],
  ['float', -0, 0, exact, true],
  ['float', 1.5, 1, { absolute: 0.5 }, true],
  ['float', 1.75, 1, { absolute: 0.5 }, false],
  ['float', NaN, NaN, exact, true],
  ['float', NaN, 1, { ulps: 4 }, false],
  ['float', 1, NaN, { ulps: 4 }, false],
  ['float', Infinity, Infinity, exact, true],
  ['float', -Infinity, Infinity, { ulps: 4 }, false],
  ['float', 1, Infinity, { ulps: 4 }, false],
  ['float', NaN, 1, { ulps: 2 ** 24 }, true],
  ['half', 1 + 2 ** -10, 1, { ulps: 1 }, true],
  ['half', 1 + 2 ** -9, 1, { ulps: 1 }, false],
  ['double', Number.MIN_VALUE, 0, { ulps: 1 }, true],
  ['double', 1 + 2 * Number.EPSILON, 1, { ulps: 1 }, false],
])('judges the %s %s against %s within %o: %s', (type, actual, expected, tolerance, near) => {
  expect(isNear(actual, expected, tolerance, dataType(type).format)).toBe(near);
});

it('waives only a number in place of an expected NaN or infinity', () => {
  expect([isWaived(1, NaN), isWaived(1, Infinity)]).toEqual([true, true]);
  expect([
    isWaived(NaN, Infinity),
    isWaived(NaN, 1),
    isWaived(2, 1),
    isWaived(2n, 1n),
  ]).not.toContain(true);
});

it('takes a float that is n steps away exactly when n ulps are allowed', () => {
  const floatOf = (bits) => new Float32Array(Uint32Array.of(bits).buffer)[0];
  const { format } = dataType('float');
  const property = fc.property(
    fc.record({
      sign: fc.constantFrom(1, -1),
      exponent: fc.nat(254),
      fraction: fc.nat(2 ** 23 - 21),
      steps: fc.nat(20),
      ulps: fc.nat(20),
    }),
    ({ sign, exponent, fraction, steps, ulps }) => {
      const bits = exponent * 2 ** 23 + fraction;
      const [low, high] = [sign * floatOf(bits), sign * floatOf(bits + steps)];
      expect(isNear(high, low, { ulps }, format)).toBe(steps <= ulps);
      expect(isNear(low, high, { ulps }, format)).toBe(steps <= ulps);
    },
  );
  fc.assert(property, { seed: 20260101, numRuns: 1000 });
});
