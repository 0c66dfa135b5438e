import { execSync } from 'node:child_process';
import { transformSync } from 'esbuild';
import { expect, test } from 'vitest';
import { writeFiles } from '../support/folders.js';
import { projectWith } from '../support/project.js';
import { compile } from '../types/compiler.js';
import { blocksOf, pages } from './pages.js';
import { platform, runExample } from './runtime.js';

const withCode = pages
  .map((page) => [page, blocksOf(page)])
  .filter(([, blocks]) => blocks.length > 0);

async function expectPromisedOutput(code, cwd, script = code) {
  const promised = [...code.matchAll(/console\.log.*; \/\/ (.*\n)/g)].map(([, line]) => line);
  const result = await runExample(script, cwd);
  expect(result, code + result.stderr).toMatchObject({ code: 0, stdout: promised.join('') });
}

const runners = {
  sh: (code, cwd) => execSync(`set -e\n${code.replaceAll('npx ', 'npx --no -- ')}`, { cwd }),
  js: expectPromisedOutput,
  ts(code, cwd) {
    if (!platform) expect(compile(code, cwd).errors).toEqual([]);
    const script = transformSync(code, { loader: 'ts', target: 'node20' }).code;
    return expectPromisedOutput(code, cwd, script);
  },
  /** What something prints. */
  text: () => undefined,
};

// A page's blocks share a project. One with a file name is saved, and the others are run.
test.each(withCode)(
  'the code in %s runs, and prints what its comments say',
  async (_name, blocks) => {
    const cwd = projectWith();
    for (const [, language, file, code] of blocks) {
      if (file) writeFiles(cwd, { [file]: code });
      else {
        expect(Object.keys(runners), 'A block in another language needs a file name').toContain(
          language,
        );
        await runners[language](code, cwd);
      }
    }
  },
  300_000,
);
