import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { entryPoints } from '../../scripts/reference/entry-points.js';
import { exportsOf, flagsOf } from './surface.js';

// Each line is `thing: its names`. Names may be added to the product, but never taken from this file.
const released = readFileSync(new URL('released-0.2.0.txt', import.meta.url), 'utf8')
  .trim()
  .split(/\r?\n/)
  .map((line) => line.split(':'))
  .map(([thing, names]) => [thing, names.split(' ').filter(Boolean)]);

test('every export, member, command and flag that was released is still there', async () => {
  const exported = new Map(exportsOf(entryPoints));
  const namesOf = async (thing) => {
    if (thing.startsWith('$ ')) return flagsOf(thing.slice(2));
    if (thing.endsWith(' (values)')) return Object.keys(await import(thing.split(' ')[0]));
    return exported.get(thing);
  };
  const missing = [];
  for (const [thing, names] of released) {
    const present = await namesOf(thing);
    if (!present) missing.push(thing);
    else
      missing.push(
        ...names.filter((name) => !present.includes(name)).map((name) => `${thing}: ${name}`),
      );
  }
  expect(missing).toEqual([]);
});
