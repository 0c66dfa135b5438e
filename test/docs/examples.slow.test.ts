import { execSync } from 'node:child_process';
import { transformSync } from 'esbuild';
import { beforeAll, describe, expect, test } from 'vitest';
import { writeFiles } from '../support/folders.js';
import { needs, temporaryFolders } from '../support/prerequisites.js';
import { projectWith } from '../support/project.js';
import { compile } from '../build/program/types/compiler.js';
import { blocksOf, pages } from './pages.js';
import { platform, runExample } from './runtime.js';

const withCode = pages
  .map((page) => [page, blocksOf(page)])
  .filter(([, blocks]) => blocks.some(([, language, file]) => !file && language !== 'text'));

/** Bun and Deno lay objects out in their own ways. */
const comparable = (text) =>
  platform ? text.replace(/,\s*(?=[\]}])|\s/g, '').replaceAll('"', "'") : text;

async function expectPromisedOutput(code, cwd, script = code) {
  const promised = [...code.matchAll(/console\.log.*; \/\/ (.*\n)/g)].map(([, line]) => line);
  const result = await runExample(script, cwd);
  expect([result.code, comparable(result.stdout)], code + result.stderr).toEqual([
    0,
    comparable(promised.join('')),
  ]);
}

const runners = {
  sh: (code, cwd) => execSync(`set -e\n${code.replaceAll('npx ', 'npx --no -- ')}`, { cwd }),
  js: expectPromisedOutput,
  ts(code, cwd) {
    if (!platform) expect(compile(code, cwd).errors).toEqual([]);
    const script = transformSync(code, { loader: 'ts', target: 'node20' }).code;
    return expectPromisedOutput(code, cwd, script);
  },
};

const newFolder = temporaryFolders();

// A page's blocks share a project. One with a file name is saved, and the others are run.
describe.each(withCode)('the code in %s', (_name, blocks) => {
  let cwd;
  let files = {};
  beforeAll(() => void (cwd = projectWith({}, newFolder())));

  for (const [index, [, language, file, code]] of blocks.entries()) {
    if (file) files[file] = code;
    if (file || language === 'text') continue;
    const saved = files;
    files = {};
    test(`block ${index + 1} runs, and prints what its comments say`, async () => {
      writeFiles(cwd, saved);
      const prepares = blocks.slice(index).some(([, kind, name]) => !name && /^[jt]s$/.test(kind));
      // Shell commands run on this Node, where they are tested already.
      await needs({ 'a script to prepare for': !platform || prepares });
      for (const [pattern, what] of platform?.lacks ?? [])
        await needs({ [what]: code.match(pattern) === null });
      expect(Object.keys(runners), 'A block in another language needs a file name').toContain(
        language,
      );
      await runners[language](code, cwd);
    }, 300_000);
  }
});
