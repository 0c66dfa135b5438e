import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { entryPoints } from '../../scripts/reference/entry-points.js';
import { generateReference } from '../../scripts/reference/generate.js';
import { folderWith } from '../support/folders.js';

test('the API reference has every export with its doc comment, and no internals', async () => {
  const folder = folderWith();
  await generateReference(folder);
  const pageOf = (module) =>
    readFileSync(join(folder, `${module}.md`), 'utf8').replaceAll('\\', '');
  for (const module of Object.keys(entryPoints)) {
    const headings = pageOf(module).match(/(?<=^### )\w+/gm);
    expect(headings, module).toEqual(expect.arrayContaining(Object.keys(await import(module))));
    expect(
      pageOf(module).match(
        /.*(\b(Owned|Resource|Scheduler|ContextState)\b|[[`]internal|typeof internal).*/g,
      ),
      module,
    ).toBeNull();
  }
  expect(pageOf('clhost')).toContain('Asks for `length` elements of local memory');
  expect(pageOf('clhost')).toContain('Disposing twice is harmless');
});
