/** `npm run piglit`: piglit's OpenCL programs through clhost, beside piglit's own tester. */
import { readFileSync } from 'node:fs';
import { relative } from 'node:path';
import { fileURLToPath } from 'node:url';
import { getDevice } from 'clhost';
import { program } from 'commander';
import { parseHeader } from './header.js';
import { runIsolated } from './isolate.js';
import { programsIn, providePiglit } from './package.js';
import { referenceFor } from './reference.js';
import { Tally } from './tally.js';

program
  .name('npm run piglit --')
  .description(
    "Fails if a case passes in piglit's tester but not in clhost. CLHOST_DEVICE applies.",
  )
  .argument('[pattern]', 'run only the files whose path matches this regular expression')
  .option('--generated', 'also run generated_tests/cl')
  .option('--package <file>', 'use this piglit .deb rather than downloading it')
  .option('--timeout <seconds>', 'the time that one file may take', Number, 600)
  .parse();
const options = program.opts<{ generated?: true; package?: string; timeout: number }>();
const pattern = new RegExp(program.args[0] ?? '');
const timeout = options.timeout * 1000;

const device = await getDevice();
const cache = fileURLToPath(new URL('../../.cache/piglit', import.meta.url));
const root = providePiglit(cache, options.package);
const files = programsIn(root, !!options.generated, pattern);
if (files.length === 0) program.error(`No file matches ${String(pattern)}.`);

console.log(`${device.name} (${device.platform.name}, driver ${device.info.driverVersion})`);
const tally = new Tally();
for (const [index, file] of files.entries()) {
  console.log(`[${index + 1}/${files.length}] ${relative(root, file)}`);
  const { cases } = parseHeader(readFileSync(file, 'utf8'), file);
  const reference = referenceFor(root, file, device, timeout);
  const runnable = reference.overall !== 'skip' && cases.length > 0;
  const run = runnable ? runIsolated(file, device.id, timeout) : { outcomes: [], abort: undefined };
  for (const note of tally.add(cases, reference, run)) console.log(note.replace(/^/gm, '    '));
}
console.table(tally.table);
if (tally.counts.referencePasses === 0) console.log('The reference passed no case to compare.');
process.exitCode = tally.succeeded ? 0 : 1;
