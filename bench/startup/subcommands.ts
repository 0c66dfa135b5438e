/**
 * Each subcommand but `install-driver` and `pocld`, whose times are other programs'. One that needs a driver
 * stands beside a PyOpenCL script that asks the driver for as much, and the others beside Node's own start.
 */
import type { Device } from 'clhost';
import { benchProcesses, cli, here, projects, type Row } from './processes.js';

const python = (...args: string[]): string[] => [here('subcommands.py'), ...args];

function rowsOf(name: string, count: number): Row[] {
  const file = `${name}.cl`;
  const row = (title: string, node: string[], more: Omit<Row, 'title' | 'node'>): Row => ({
    title: `clhost ${title}, ${count} ${count === 1 ? 'kernel' : 'kernels'}`,
    node,
    ...more,
  });
  const built = { python: python('build', file), prints: name };
  const library = ['--library', `${name}-library`];
  const filled = { setUp: [cli('build', file, ...library)], prints: '1 entry' };
  const checked = cli('build', file, '--module', `${name}-checked.mjs`);
  return [
    row('build', cli('build', file), built),
    row('build --bundle', cli('build', file, '--bundle', `${name}.bundle`), built),
    row('build --module', cli('build', file, '--module', `${name}.mjs`), built),
    row('types', cli('types', file), built),
    row('build --module --check', [...checked, '--check'], { setUp: [checked], prints: name }),
    row('inspect', cli('inspect', `${name}-inspected`), {
      setUp: [cli('build', file, '--bundle', `${name}-inspected`)],
      prints: 'mix_in',
    }),
    row('library verify', cli('library', 'verify', ...library), filled),
  ];
}

export function benchSubcommands(device: Device, rounds: number, scratch: string): Promise<void> {
  const rows = [
    { title: 'Node with an empty script', node: ['-p', '1'], prints: '1' },
    { title: 'clhost --help', node: cli('--help'), prints: 'Usage' },
    ...['devices', 'doctor'].map((name) => ({
      title: `clhost ${name}`,
      node: cli(name),
      python: python(name, 'small.cl'),
      prints: device.name,
    })),
    ...Object.entries(projects).flatMap(([name, count]) => rowsOf(name, count)),
  ];
  const run = { device, rounds: Math.ceil(rounds / 7), scratch };
  return benchProcesses('subcommands', rows, 'end', run);
}
