/** Debian packages, unpacked inside the checkout: a driver that is installed shows up in every program. */
import { existsSync, mkdirSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { inCheckout } from './checkout.js';
import { isInstalled, run } from './programs.js';

interface Selection {
  readonly packages: readonly string[];
  /** For another than the machine's. Otherwise the libraries that the machine has are left out. */
  readonly architecture?: string;
}

const selections = {
  rusticl: { packages: ['mesa-opencl-icd'] },
  'intel-gpu': { packages: ['intel-opencl-icd'] },
  arm64: { packages: ['pocl-opencl-icd'], architecture: 'arm64' },
} satisfies Record<string, Selection>;

export type Unpacked = keyof typeof selections;

export const inUnpacked = (name: Unpacked, path = ''): string =>
  inCheckout(join('.cache', 'debian', name, path));

export const isUnpacked = (name: Unpacked): boolean => existsSync(inUnpacked(name, 'receipt.txt'));

/** Unpacks the packages and what they depend on. It needs no root. Says whether it succeeded. */
export function unpack(name: Unpacked): boolean {
  if (!isInstalled('apt-get')) return false;
  const { packages, architecture }: Selection = selections[name];
  const state = inUnpacked(name, 'apt');
  const archives = join(state, 'archives');
  rmSync(inUnpacked(name), { recursive: true, force: true });
  for (const folder of [archives, join(state, 'lists')])
    mkdirSync(join(folder, 'partial'), { recursive: true });
  const foreign = [`APT::Architecture=${architecture ?? ''}`, 'Dir::State::status=/dev/null'];
  const options = [
    `Dir::State::Lists=${join(state, 'lists')}`,
    `Dir::Cache=${state}`,
    'Debug::NoLocking=true',
    'APT::Install-Recommends=false',
    ...(architecture ? [...foreign, `APT::Architectures::=${architecture}`] : []),
  ].flatMap((option) => ['-o', option]);
  const aptGet = (...args: string[]): boolean => run('apt-get', '-qq', ...options, ...args);

  // This fails when any one source is broken, and the others may well be enough.
  aptGet('update');
  const unpacked =
    aptGet('install', '--download-only', '--reinstall', ...packages) &&
    readdirSync(archives)
      .filter((file) => file.endsWith('.deb'))
      .every((file) => run('dpkg-deb', '--extract', join(archives, file), inUnpacked(name)));
  rmSync(state, { recursive: true });
  if (unpacked) writeFileSync(inUnpacked(name, 'receipt.txt'), packages.join('\n'));
  return unpacked;
}
