import { expect, it } from 'vitest';
import { parseHeader } from '../../../scripts/piglit/header.js';
import { parseReference } from '../../../scripts/piglit/reference.js';
import { Tally } from '../../../scripts/piglit/tally.js';

const { cases } = parseHeader('[config]\n[test]\nname: a\n[test]\nname: b', 'a.program_test');

function tallyOf(verdicts, overall, outcomes, abort = undefined) {
  const lines = verdicts.map((verdict) => `PIGLIT: {"subtest": {"a "b" : c" : "${verdict}"}}`);
  if (overall) lines.push(`PIGLIT: {"result": "${overall}" }`);
  const tally = new Tally();
  tally.add(cases, parseReference(lines.join('\nother output\n')), { outcomes, abort });
  return tally;
}

const passes = ['pass', 'pass'];

it('succeeds when clhost fails only where the reference does', () => {
  const tally = tallyOf(['pass', 'fail'], 'fail', [{}, { failure: 'wrong' }]);
  expect(tally.counts).toMatchObject({ cases: 2, bothPass: 1, referenceFails: 1 });
  expect(tally.succeeded).toBe(true);
});

it.each([
  ['a wrong result', [{ failure: 'wrong' }, {}], undefined, 1],
  ['each case that a crash cut off', [], 'SIGSEGV', 2],
  ['a crash after the last case', [{}, {}], 'SIGSEGV', 1],
])('counts %s as a shortfall', (_, outcomes, abort, shortfalls) => {
  const tally = tallyOf(passes, 'pass', outcomes, abort);
  expect(tally.counts.shortfalls).toBe(shortfalls);
  expect(tally.succeeded).toBe(false);
});

it('does not succeed when the reference passed nothing', () => {
  const tally = tallyOf([], undefined, [{}, {}]);
  expect(tally.counts).toMatchObject({ referenceFails: 2, onlyClhostPasses: 2 });
  expect(tally.succeeded).toBe(false);
});
