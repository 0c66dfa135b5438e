/** Node for Windows, under Wine, whose `opencl.dll` hands each call to this machine's PoCL. */
import { spawnSync } from 'node:child_process';
import { existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { dispatchSlots } from '../../ffi/internal.js';
import { installWithApt } from '../setup/apt.js';
import { inCheckout } from '../setup/checkout.js';
import { hasConda, inConda, installWithConda } from '../setup/conda.js';
import { isInstalled, run } from '../setup/programs.js';
import {
  addNativePackages,
  examplesOn,
  libraryTestsOn,
  type Platform,
  type Setting,
} from './platform.js';

const mingw = 'x86_64-w64-mingw32-gcc';
const prefix = inCheckout('.cache/wine');
const system32 = join(prefix, 'drive_c/windows/system32');
const hostLibrary = join(prefix, 'host.so');
const sourceOf = (name: string): string => inCheckout(`scripts/platforms/wine/${name}.c`);

const wineVariables = {
  WINEPREFIX: prefix,
  WINEDEBUG: '-all',
  // Without this, Wine offers to download Mono and Gecko, and writes to the desktop's menus.
  WINEDLLOVERRIDES: 'mscoree=;mshtml=;winemenubuilder.exe=d',
  LC_ALL: 'C.UTF-8',
};

const lacks: NonNullable<Setting['lacks']> = [
  [
    String.raw`context\.compile|complex\.h|registerDeviceLibrary`,
    "objects, which Wine's opencl.dll cannot compile",
  ],
  ['shared: true', "shared virtual memory, which Wine's opencl.dll lacks"],
  ['drivers: |check: true|createPipe', "a driver besides Wine's opencl.dll"],
  ['node:http', 'sockets, which Node cannot connect to under Wine 8'],
  ['ref-napi', 'links to packages, which Wine does not see as links'],
];

function wine(...args: string[]): boolean {
  const env = { ...process.env, ...wineVariables };
  return spawnSync('wine', args, { env, stdio: 'ignore' }).status === 0;
}

function prepareWindows(): boolean {
  mkdirSync(prefix, { recursive: true });
  writeFileSync(join(prefix, 'slots.h'), dispatchSlots.map((name) => `"${name}",\n`).join(''));
  const library = (name: string, file: string, ...flags: string[]): boolean =>
    run(mingw, '-shared', ...flags, sourceOf(name), '-o', join(system32, file));
  const vendors = String.raw`HKLM\SOFTWARE\Khronos\OpenCL\Vendors`;
  return (
    (existsSync(system32) || (wine('wineboot', '--init') && wine('winecfg', '-v', 'win10'))) &&
    run('cc', '-shared', '-fPIC', sourceOf('host'), '-o', hostLibrary, '-ldl') &&
    library('random', 'bcryptprimitives.dll') &&
    library('driver', 'registered.dll', `-I${prefix}`, '-idirafter', '/usr/include') &&
    wine('reg', 'add', vendors, '/v', 'registered.dll', '/t', 'REG_DWORD', '/d', '0', '/f')
  );
}

export const windows: Platform = () => {
  const hasTools =
    (['wine', mingw].every(isInstalled) ||
      installWithApt('--no-install-recommends', 'wine', 'wine64', 'gcc-mingw-w64-x86-64-win32')) &&
    (hasConda('windows-node') || installWithConda('windows-node')) &&
    addNativePackages('win32', 'x64');
  if (!hasTools || !prepareWindows()) return undefined;

  const byLoader: Setting = {
    name: 'Windows',
    runtime: ['wine', inConda('windows-node', 'node.exe')],
    // With CI empty, tests that need Linux skip.
    variables: { ...wineVariables, LD_PRELOAD: hostLibrary, CI: '' },
    lacks,
  };
  const byRegistry: Setting = {
    ...byLoader,
    name: 'Windows by the registry',
    variables: { ...byLoader.variables, CLHOST_DRIVERS: 'registered' },
    lacks: [
      ...lacks,
      ['adoptContext', "contexts that name their driver's platform, and not Wine's"],
    ],
  };
  return [byLoader, byRegistry].flatMap((setting) => [
    examplesOn(setting),
    libraryTestsOn(setting),
  ]);
};
