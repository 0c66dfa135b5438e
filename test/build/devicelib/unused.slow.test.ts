import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { newContext, valueOf } from '../../features/bundle/support.js';
import { folderWith } from '../../support/folders.js';

const own = 'int assert(int x) { return x + 1; }\n';
const kernel = 'kernel void f(global int *o) { *o = assert(6); }';

test.each([
  ['has an assert of its own', own],
  ['names the header in a comment', `// #include <clhost/assert.h>\n${own}`],
  ['names the header in a string', `constant char s[] = "#include <clhost/assert.h>";\n${own}`],
  ['has its own clhost/assert.h', '#include "clhost/assert.h"\n'],
  ['has its own clhost/math.h', '#include <clhost/math.h>\n'],
])('a source that %s is built and keyed as it is written', async (_, start) => {
  const includePaths = [folderWith({ 'clhost/assert.h': own, 'clhost/math.h': own })];
  const libraryRoot = folderWith({});
  const context = await newContext({ libraryRoot });
  const { kernels } = await context.build(start + kernel, { includePaths });
  expect(await valueOf(context, kernels.f)).toBe(7);

  const stored = (name) =>
    readdirSync(libraryRoot, { recursive: true, encoding: 'utf8' })
      .filter((path) => path.endsWith(name))
      .map((path) => readFileSync(join(libraryRoot, path), 'utf8'));
  expect(stored('kernels.cl')).toEqual([start + kernel]);
  expect(stored('manifest.json').join()).toMatch(/"options": ?""/);
});
