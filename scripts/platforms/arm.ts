/** Linux on 64-bit Arm, with its own Node and PoCL, under qemu. A compilation takes tens of seconds. */
import { existsSync, mkdirSync, rmSync, symlinkSync } from 'node:fs';
import { installWithApt } from '../setup/apt.js';
import { isInstalled } from '../setup/programs.js';
import { inUnpacked, isUnpacked, unpack } from '../setup/unpack.js';
import { addNativePackages, examplesOn, type Platform } from './platform.js';

const [qemu, linker] = ['qemu-aarch64-static', '/usr/bin/aarch64-linux-gnu-ld'];

export const arm: Platform = () => {
  const hasTools =
    ([qemu, linker].every(isInstalled) ||
      installWithApt(
        '--no-install-recommends',
        'qemu-user-static',
        'binutils-aarch64-linux-gnu',
      )) &&
    (isUnpacked('arm64') || unpack('arm64')) &&
    addNativePackages('linux', 'arm64');
  if (!hasTools) return undefined;

  // The loader is looked for in /lib, which Debian's installer links to /usr/lib.
  if (!existsSync(inUnpacked('arm64', 'lib'))) symlinkSync('usr/lib', inUnpacked('arm64', 'lib'));
  // PoCL runs `ld`, and qemu cannot start another Arm program, so it gets a cross-linker by that name.
  const COMPILER_PATH = inUnpacked('arm64', 'cross');
  rmSync(COMPILER_PATH, { recursive: true, force: true });
  mkdirSync(COMPILER_PATH);
  symlinkSync(linker, `${COMPILER_PATH}/ld`);
  const LIBRARY_PATH = ['usr/lib/aarch64-linux-gnu', 'usr/lib/gcc/aarch64-linux-gnu/14']
    .map((folder) => inUnpacked('arm64', folder))
    .join(':');
  const runtime = [qemu, '-L', inUnpacked('arm64'), inUnpacked('arm64', 'usr/bin/node')] as const;
  // PoCL finds its other files beside its library, by a path that qemu does not redirect.
  const OCL_ICD_VENDORS = inUnpacked('arm64', 'usr/lib/aarch64-linux-gnu/libpocl.so.2');
  const variables = { COMPILER_PATH, LIBRARY_PATH, CLHOST_NO_CHILD: '1', OCL_ICD_VENDORS };
  return [examplesOn({ name: 'Arm', runtime, variables }, 'README|getting-started')];
};
