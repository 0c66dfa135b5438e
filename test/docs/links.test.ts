import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { root } from '../support/child.js';
import { pages, proseOf } from './pages.js';

const anchorsIn = (path) =>
  [...proseOf(path).matchAll(/^#+ (.*)/gm)].map(([, title]) =>
    title
      .toLowerCase()
      .replace(/[^\w -]/g, '')
      .replaceAll(' ', '-'),
  );

const isInPackage = (path) => /^(docs[\\/]|(README|CHANGELOG)\.md$|LICENSE$)/.test(path);

test('every link in the manual leads to a file of the package, and to a heading in it', () => {
  const broken = pages.flatMap((page) =>
    [...proseOf(page).matchAll(/\]\((?!https?:)([^)#]*)#?([^)]*)\)/g)]
      .filter(([, file, anchor]) => {
        const target = file ? join(dirname(page), file) : page;
        const isThere = isInPackage(target) && existsSync(join(root, target));
        return !isThere || (anchor && !anchorsIn(target).includes(anchor));
      })
      .map(([link]) => `${page}: ${link}`),
  );
  expect(broken).toEqual([]);
});

test('only the pages about clhost itself name files of the repository', () => {
  const named = pages
    .filter((page) => !/architecture|formats|performance/.test(page))
    .flatMap((page) =>
      [...proseOf(page).matchAll(/(?<=[` ])(bench|examples|scripts|src|test)\/[\w/.-]+/g)].map(
        ([path]) => `${page}: ${path}`,
      ),
    );
  expect(named).toEqual([]);
});

test('every page that the source names exists', () => {
  const named = ['ffi', 'icd', 'src']
    .flatMap((folder) =>
      readdirSync(join(root, folder), { recursive: true }).map((name) => join(root, folder, name)),
    )
    .filter((path) => path.endsWith('.ts'))
    .flatMap((path) => readFileSync(path, 'utf8').match(/docs\/[\w-]+\.md/g) ?? []);
  expect(named).not.toEqual([]);
  expect(named.filter((page) => !pages.includes(page))).toEqual([]);
});
