import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { replaceFile } from '../../../src/base/files.js';
import { folderWith } from '../../support/folders.js';

test('of several that write a file at once, all succeed and one wins whole', async () => {
  const folder = folderWith();
  const texts = ['a'.repeat(2 ** 21), 'b'.repeat(1000), 'c'];
  await Promise.all(texts.map((text) => replaceFile(join(folder, 'new/file'), text)));
  expect(texts.includes(readFileSync(join(folder, 'new/file'), 'utf8'))).toBe(true);
  expect(readdirSync(join(folder, 'new'))).toEqual(['file']);
});

test('a write that fails leaves no draft', async () => {
  const folder = folderWith({ 'taken/inside': 'kept' });
  await expect(replaceFile(join(folder, 'taken'), 'text')).rejects.toThrow(/rename/);
  expect(readdirSync(folder)).toEqual(['taken']);
});
