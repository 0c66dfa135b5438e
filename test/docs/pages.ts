import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { root } from '../support/child.js';

export const pages = [
  'README.md',
  'CHANGELOG.md',
  ...readdirSync(join(root, 'docs')).map((name) => `docs/${name}`),
].filter((name) => name.endsWith('.md'));

const block = /^```(\w*) ?(.*)\n([^]*?)^```/gm;
const textOf = (page) => readFileSync(join(root, page), 'utf8');

export const blocksOf = (page) => [...textOf(page).matchAll(block)];
export const proseOf = (page) => textOf(page).replace(block, '');
