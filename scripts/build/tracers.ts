/**
 * Next.js and other tracers deploy only the files that they see a program load. They cannot see koffi
 * or the scripts of child processes, which clhost looks for as it runs, so one file names those.
 */
import { writeFileSync } from 'node:fs';
import { inCheckout } from '../setup/checkout.js';

/** Code for a file in `dist/parts`. It never runs. Tracers follow it, and bundlers do not. */
export const pointerToTracedFile = `import { fork as forkForTracers } from "node:child_process";
() => forkForTracers(new URL("../traced.js", import.meta.url));`;

/** koffi computes the path of its addon, which not every tracer can follow. */
const addons = ['linux', 'musl', 'darwin', 'win32'].flatMap((system) =>
  ['x64', 'arm64'].map(
    (cpu) => `@koromix/koffi-${system.replace('musl', 'linux')}-${cpu}/${system}_${cpu}/koffi.node`,
  ),
);

export function writeTracedFile(scripts: readonly string[]): void {
  const paths = scripts.map((file) => file.replaceAll('\\', '/').replace(/ts$/, 'js'));
  const imports = ['traced.cjs', ...paths].map((path) => `import "./${path}";\n`);
  writeFileSync(inCheckout('dist/traced.js'), imports.join(''));
  // koffi has other files for `require` than for `import`.
  const requires = ['koffi', ...addons].map((id) => `try { require("${id}"); } catch {}\n`);
  writeFileSync(inCheckout('dist/traced.cjs'), requires.join(''));
}
