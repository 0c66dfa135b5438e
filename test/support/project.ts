import { chmodSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { root } from './child.js';
import { folderWith, writeFiles } from './folders.js';

const packages = ['koffi', 'ref-napi', 'ref-struct-di', '.bin/esbuild', '.bin/tsx'];

/** A user's project, in which this checkout stands for the installed clhost. */
export function projectWith(files = {}, folder = folderWith()) {
  writeFiles(folder, {
    'package.json': '{}',
    'node_modules/.bin/clhost': `#!/bin/sh\nexec node '${root}dist/src/cli/main.js' "$@"`,
    ...files,
  });
  const installed = (name) => join(folder, 'node_modules', name);
  chmodSync(installed('.bin/clhost'), 0o755);
  symlinkSync(root, installed('clhost'));
  for (const name of packages) symlinkSync(join(root, 'node_modules', name), installed(name));
  return folder;
}
