import { readFileSync } from 'node:fs';
import { posix } from 'node:path';
import { inCheckout } from '../setup/checkout.js';

const { exports } = JSON.parse(readFileSync(inCheckout('package.json'), 'utf8')) as {
  exports: Record<string, string | { default: string }>;
};

/** The source file of each module that users can import, by its name: `clhost/icd`. */
export const entryPoints: Readonly<Record<string, string>> = Object.fromEntries(
  Object.entries(exports).flatMap(([path, target]) =>
    typeof target === 'string'
      ? []
      : [[posix.join('clhost', path), inCheckout(target.default.replace(/dist\/(.*)js$/, '$1ts'))]],
  ),
);
