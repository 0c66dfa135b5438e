import { createRequire } from 'node:module';
import { expect, test } from 'vitest';
import manifest from '../../package.json' with { type: 'json' };
import { evaluate } from '../support/child.js';

const forJest = Object.entries(manifest.exports).filter(([, entry]) => entry['node-addons']);

test.each(forJest)(
  '%s is one module to Node, and has the same names for Jest',
  async (path, entry) => {
    const name = JSON.stringify(`clhost${path.slice(1)}`);
    const [same, names] = await evaluate(`import { createRequire } from 'node:module';
    const [imported, required] = [await import(${name}), createRequire(process.cwd() + '/')(${name})];
    const names = Object.keys(imported);
    console.log(JSON.stringify([names.every((key) => imported[key] === required[key]), names]));`);
    expect(same).toBe(true);
    const copy = createRequire(import.meta.url)(`../../${entry['node-addons'].require}`);
    expect(Object.keys(copy).sort()).toEqual(names.sort());
  },
);
