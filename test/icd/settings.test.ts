import { execFileSync } from 'node:child_process';
import { delimiter } from 'node:path';
import fc from 'fast-check';
import { afterEach, describe, expect, test, vi } from 'vitest';
import { createLocator } from '../../icd/locate.js';
import { environmentWithoutParameters, useParameters } from '../../icd/parameters.js';
import { readDriverSettings } from '../../icd/settings.js';
import { needs } from '../support/prerequisites.js';

const seed = 7;
afterEach(() => vi.unstubAllEnvs());

test('CLHOST_DRIVERS gives back its names and paths, however they are separated', () => {
  const word = fc.oneof(fc.stringMatching(/^[\w.-]+$/), fc.stringMatching(/^(\/[\wé ]*\w)+$/));
  const separator = fc.constantFrom(',', ' , ', ',,', delimiter, ',\r\n');
  const property = fc.property(fc.array(fc.tuple(word, separator), { minLength: 1 }), (pairs) => {
    vi.stubEnv('CLHOST_DRIVERS', pairs.flat().join(''));
    expect(readDriverSettings({}).drivers).toEqual(pairs.map(([word]) => word));
  });
  fc.assert(property, { seed });
  const spaced = ['nvidia', 'POCL', '/my app/liba.so.1', 'amd', './b c.icd', 'intel'];
  vi.stubEnv('CLHOST_DRIVERS', spaced.join('  '));
  expect(readDriverSettings({}).drivers).toEqual(spaced);
});

test('after any series of parameters, the environment has the last and can be had without them', () => {
  vi.stubEnv('PARAMETER_A', 'inherited');
  const original = { ...process.env };
  const name = fc.constantFrom('PARAMETER_A', 'PARAMETER_B', 'PARAMETER_C');
  const property = fc.property(fc.array(fc.dictionary(name, fc.string())), (series) => {
    for (const parameters of [...series, {}]) {
      useParameters(parameters);
      expect({ ...process.env }).toEqual({ ...original, ...parameters });
      expect(environmentWithoutParameters()).toEqual(original);
    }
  });
  fc.assert(property, { seed, numRuns: 30 });
});

describe("the linker's cache", () => {
  needs('Linux');

  test('gives the paths that ldconfig lists', async () => {
    const listed = [
      ...execFileSync('/sbin/ldconfig', ['-p'], { encoding: 'utf8' }).matchAll(/=> (.*\/(.+))/g),
    ];
    const locate = createLocator();
    expect(listed.length).toBeGreaterThan(0);
    for (const [, path, name] of listed.slice(0, 20)) expect(await locate(name)).toContain(path);
  });
});
