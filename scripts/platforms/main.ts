/** `npm run test:platforms`: the manual's examples and the library's tests, on other systems and runtimes. */
import { program } from 'commander';
import { runAll } from '../matrix/counts.js';
import { preferPocl } from '../setup/driver.js';
import { basicTools, installTools } from '../setup/test-tools.js';
import { arm } from './arm.js';
import { electron } from './electron.js';
import { intelGpu } from './intel-gpu.js';
import { bun, deno } from './runtimes.js';
import { windows } from './windows.js';

const platforms = { windows, electron, bun, deno, arm, intelGpu };
type Name = keyof typeof platforms;

program
  .name('npm run test:platforms --')
  .description('With no option, it tests Windows, Electron, Bun and Deno. It needs Debian on x64.')
  .option('--windows', 'Node for Windows under Wine, by the loader and by the registry')
  .option('--electron', "Electron's main and utility processes")
  .option('--bun', 'Bun')
  .option('--deno', 'Deno')
  .option('--arm', 'Linux on 64-bit Arm under qemu')
  .option('--intel-gpu', "the compiler of Intel's GPU runtime")
  .parse();
const chosen = Object.keys(program.opts()) as Name[];
const names: Name[] = chosen.length > 0 ? chosen : ['windows', 'electron', 'bun', 'deno'];

preferPocl();
installTools(basicTools);
const prepared = names.map((name) => ({ name, runs: platforms[name]() }));
await runAll(
  prepared.flatMap(({ runs = [] }) => runs),
  prepared.filter(({ runs }) => !runs).map(({ name }) => name),
);
