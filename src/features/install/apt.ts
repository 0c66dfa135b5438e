/** Installing Debian packages. */
import { isInstalled, run } from './programs.js';

type AptGet = readonly [program: string, ...args: string[]];

/** The way to run apt-get as root, with its package lists updated; null if there is none. */
function prepare(): AptGet | null {
  if (!isInstalled('apt-get')) return null;
  const isRoot = process.getuid?.() === 0;
  // One harmless call, so that a user whom sudo refuses is not asked again for each package.
  if (!isRoot && !(isInstalled('sudo') && run('sudo', 'apt-get', '--version'))) return null;
  const aptGet: AptGet = isRoot ? ['apt-get'] : ['sudo', 'apt-get'];
  // This fails when any one source is broken, and the others may well be enough.
  run(...aptGet, 'update');
  return aptGet;
}

let aptGet: AptGet | null | undefined;

/** Says whether apt could be used, and succeeded. */
export function installWithApt(...packages: string[]): boolean {
  if (aptGet === undefined) aptGet = prepare();
  // A machine that has just started is often busy with its own upgrades.
  const waitForLock = ['-o', 'DPkg::Lock::Timeout=120'];
  return aptGet !== null && run(...aptGet, ...waitForLock, 'install', '--yes', ...packages);
}
