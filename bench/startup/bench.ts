/** From the start of a script to its result. */
import type { Device } from 'clhost';
import { mixedIn } from '../cases.js';
import { benchProcesses, cli, here, projects, type Row } from './processes.js';

const prints = `${mixedIn(1).join(' ')}\n`;

const rows: Row[] = [
  {
    title: 'process start to first result',
    node: [here('first-result.js'), 'small.cl'],
    python: [here('first_result.py'), 'small.cl'],
    prints,
  },
  ...Object.entries(projects).map(([name, count]) => ({
    title: `process start to first result, from a module of ${count}`,
    setUp: [cli('build', `${name}.cl`, '--module', `${name}.mjs`)],
    node: [here('from-module.js'), `${name}.mjs`],
    python: [here('first_result.py'), `${name}.cl`],
    prints,
  })),
  {
    title: 'process start to the results of ten algorithms',
    node: [here('ten-algorithms.js')],
    python: [here('ten_algorithms.py')],
    prints: '499500 332833500 999 0 499500 10 49 5\n',
  },
];

export function benchStartup(device: Device, rounds: number, scratch: string): Promise<void> {
  const run = { device, rounds: Math.ceil(rounds / 3), scratch };
  return benchProcesses('start-up', rows, 'output', run);
}
