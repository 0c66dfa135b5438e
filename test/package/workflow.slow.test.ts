import { spawnSync } from 'node:child_process';
import { expect, test } from 'vitest';
import { inConda } from '../../scripts/setup/conda.js';
import { root } from '../support/child.js';
import { needs } from '../support/prerequisites.js';

needs('actionlint');

test('the GitHub workflow passes actionlint, with shellcheck', () => {
  const args = [
    '-shellcheck',
    inConda('actionlint', 'bin/shellcheck'),
    '.github/workflows/test.yml',
  ];
  const result = spawnSync(inConda('actionlint', 'bin/actionlint'), args, {
    cwd: root,
    encoding: 'utf8',
  });
  expect(result).toMatchObject({ status: 0, stdout: '' });
});
