import { execSync } from 'node:child_process';
import { chmodSync, readdirSync, readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { root, runScript } from '../support/child.js';
import { folderWith, writeFiles } from '../support/folders.js';

const pages = ['README.md', ...readdirSync(join(root, 'docs')).map((name) => `docs/${name}`)]
  .map((name) => [
    name,
    [...readFileSync(join(root, name), 'utf8').matchAll(/^```(\w*) ?(.*)\n([^]*?)^```/gm)],
  ])
  .filter(([, blocks]) => blocks.length > 0);

// A page's blocks share a project. One with a file name is saved, and the others are run.
test.each(pages)('the code in %s runs, and prints what its comments say', async (_name, blocks) => {
  const cwd = folderWith({
    'package.json': '{}',
    'node_modules/.bin/clhost': `#!/bin/sh\nexec node '${root}dist/src/cli/main.js' "$@"`,
  });
  chmodSync(join(cwd, 'node_modules/.bin/clhost'), 0o755);
  symlinkSync(root, join(cwd, 'node_modules/clhost'));
  for (const [, language, file, code] of blocks) {
    if (file) writeFiles(cwd, { [file]: code });
    else if (language === 'sh')
      execSync(`set -e\n${code.replaceAll('npx ', 'npx --no -- ')}`, { cwd });
    else {
      const promised = [...code.matchAll(/console\.log.*; \/\/ (.*\n)/g)]
        .map(([, line]) => line)
        .join('');
      const env = { FORCE_COLOR: undefined };
      expect(await runScript(code, { cwd, env }), code).toMatchObject({
        code: 0,
        stdout: promised,
      });
    }
  }
});
