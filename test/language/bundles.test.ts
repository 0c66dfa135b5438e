import { join } from 'node:path';
import { createBundle } from 'clhost';
import { expect, test } from 'vitest';
import { unpackBundle } from '../../src/format/bundle.js';
import { folderWith } from '../support/folders.js';

test('a bundle has the headers and the kernels that the preprocessor can reach', async () => {
  const folder = folderWith({
    'main.cl': `#define QUOTE(x) #x
      #define TEXT(x) QUOTE(x)
      #include TEXT(WHERE/value.h)
      #if FAST
      #include "fast.h"
      #endif
      #if 0
      #include "old.h"
      kernel void old() {}
      #endif
      KERNEL(int)
      constant char built[] = __TIME__;`,
    'parts/value.h': '#define KERNEL(T) kernel void run_##T(T x) {}',
    'fast.h': '// A constant may yet choose this.',
    'old.h': '',
  });
  const bytes = await createBundle([
    { file: join(folder, 'main.cl'), defines: { WHERE: 'parts' } },
  ]);
  const [{ kernels, headers }] = await unpackBundle(bytes, 'The bundle');
  expect(kernels).toEqual(['run_int']);
  expect(Object.keys(headers).sort()).toEqual(['fast.h', 'parts/value.h']);
});
