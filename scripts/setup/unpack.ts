/** Debian packages, unpacked inside the checkout: a driver that is installed shows up in every program. */
import { existsSync, mkdirSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { inCheckout } from './checkout.js';
import { isInstalled, outputOf, run } from './programs.js';

interface System {
  readonly architecture: string;
  readonly release: string;
}

interface Selection {
  readonly packages: readonly string[];
  /** For a whole system. Otherwise the libraries that the machine has are left out. */
  readonly system?: System;
}

const selections = {
  rusticl: { packages: ['mesa-opencl-icd'] },
  // Installed, it would listen on every interface.
  sshd: { packages: ['openssh-server'] },
  'intel-gpu': { packages: ['intel-opencl-icd'] },
  // Debian 12's Node is too old.
  arm64: {
    packages: ['nodejs', 'pocl-opencl-icd'],
    system: { architecture: 'arm64', release: 'trixie' },
  },
} satisfies Record<string, Selection>;

export type Unpacked = keyof typeof selections;

export const inUnpacked = (name: Unpacked, path = ''): string =>
  inCheckout(join('.cache', 'debian', name, path));

export const isUnpacked = (name: Unpacked): boolean => existsSync(inUnpacked(name, 'receipt.txt'));

/** apt's options for a machine that has nothing installed. It uses this machine's mirror of Debian. */
function optionsFor({ architecture, release }: System, sources: string): string[] {
  const mirrors = outputOf('apt-get', 'indextargets', '--format', '$(REPO_URI)', 'Label: Debian');
  writeFileSync(sources, `deb ${mirrors?.split('\n')[0] ?? ''} ${release} main\n`);
  return [
    `APT::Architecture=${architecture}`,
    `APT::Architectures::=${architecture}`,
    `Dir::Etc::SourceList=${sources}`,
    'Dir::Etc::SourceParts=/dev/null',
    'Dir::State::status=/dev/null',
  ];
}

/** Unpacks the packages and what they depend on. It needs no root. Says whether it succeeded. */
export function unpack(name: Unpacked): boolean {
  if (!isInstalled('apt-get')) return false;
  const { packages, system }: Selection = selections[name];
  const state = inUnpacked(name, 'apt');
  const archives = join(state, 'archives');
  rmSync(inUnpacked(name), { recursive: true, force: true });
  for (const folder of [archives, join(state, 'lists')])
    mkdirSync(join(folder, 'partial'), { recursive: true });
  const options = [
    `Dir::State::Lists=${join(state, 'lists')}`,
    `Dir::Cache=${state}`,
    'Debug::NoLocking=true',
    'APT::Install-Recommends=false',
    ...(system ? optionsFor(system, join(state, 'sources.list')) : []),
  ].flatMap((option) => ['-o', option]);
  const aptGet = (...args: string[]): boolean => run('apt-get', '-qq', ...options, ...args);

  // This fails when any one source is broken, and the others may well be enough.
  aptGet('update');
  const unpacked =
    aptGet('install', '--download-only', '--reinstall', ...packages) &&
    readdirSync(archives)
      .filter((file) => file.endsWith('.deb'))
      .every(
        (file) =>
          outputOf('dpkg-deb', '--extract', join(archives, file), inUnpacked(name)) !== undefined,
      );
  rmSync(state, { recursive: true });
  if (unpacked) writeFileSync(inUnpacked(name, 'receipt.txt'), packages.join('\n'));
  return unpacked;
}
