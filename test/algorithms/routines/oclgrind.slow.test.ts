import { expect, test } from 'vitest';
import { runNode } from '../../support/child.js';
import { needs, onDriver } from '../../support/prerequisites.js';

needs('Oclgrind');
const timeout = 600_000;

test('Oclgrind finds no race, overrun or refused call', { timeout }, async () => {
  const env = { ...onDriver('Oclgrind'), OCLGRIND_CHECK_API: '1', OCLGRIND_DATA_RACES: '1' };
  const script = ['--import', 'tsx', 'test/algorithms/routines/under-oclgrind.ts'];
  const { code, stdout, stderr } = await runNode(script, { env, timeout });
  expect({ code, stderr }).toEqual({ code: 0, stderr: '' });
  expect(stdout).toMatch(/^Oclgrind.*: 9 cases hold/);
});
