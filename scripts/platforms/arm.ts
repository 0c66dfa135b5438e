/** Linux on 64-bit Arm, with its own Node and PoCL, under qemu. A compilation takes about a minute. */
import { existsSync, mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { quote } from 'shlex';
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
  const options = `--sysroot=${quote(inUnpacked('arm64'))} -L=/usr/lib/aarch64-linux-gnu -L=/usr/lib/gcc/aarch64-linux-gnu/14`;
  mkdirSync(COMPILER_PATH, { recursive: true });
  writeFileSync(`${COMPILER_PATH}/ld`, `#!/bin/sh\nexec ${linker} ${options} "$@"\n`, {
    mode: 0o755,
  });
  const runtime = [qemu, '-L', inUnpacked('arm64'), inUnpacked('arm64', 'usr/bin/node')] as const;
  // PoCL finds its other files beside its library, by a path that qemu does not redirect.
  const OCL_ICD_VENDORS = inUnpacked('arm64', 'usr/lib/aarch64-linux-gnu/libpocl.so.2');
  const variables = { COMPILER_PATH, CLHOST_NO_CHILD: '1', OCL_ICD_VENDORS };
  return [examplesOn({ name: 'Arm', runtime, variables }, 'README')];
};
