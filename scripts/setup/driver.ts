/** Seeing to it that there is an OpenCL driver. */
import { installWithApt } from './apt.js';
import { inCheckout } from './checkout.js';
import { installWithConda, registerCondaPocl } from './conda.js';
import { isInstalled, outputOf } from './programs.js';

interface Listing {
  readonly devices: readonly { readonly platform: { readonly name: string } }[];
  readonly skipped: readonly { readonly source: string; readonly reason: string }[];
}

const debianPackage = 'pocl-opencl-icd';
const aptCommand = `sudo apt-get update && sudo apt-get install ${debianPackage}`;
const manualCommands = [
  ['apt-get', aptCommand],
  ['dnf', 'sudo dnf install pocl'],
  ['pacman', 'sudo pacman -S pocl'],
  ['zypper', 'sudo zypper install pocl'],
  ['brew', 'brew install pocl'],
] as const;

/** Asks in a new process each time, since a process looks for drivers only once. */
function list(): Listing {
  const json = outputOf(process.execPath, inCheckout('dist/src/cli/main.js'), 'devices', '--json');
  if (json !== undefined) return JSON.parse(json) as Listing;
  console.error(
    'Could not list the OpenCL devices. To see why, run: node dist/src/cli/main.js devices',
  );
  process.exit(1);
}

const hasDevice = (): boolean => list().devices.length > 0;
const hasPocl = (): boolean =>
  list().devices.some(({ platform }) => platform.name === 'Portable Computing Language');

/** Tries each source of PoCL until `satisfied`. An installer's word alone is not taken for it. */
function provide(satisfied: () => boolean, announcement: string): boolean {
  if (satisfied() || (registerCondaPocl() && satisfied())) return true;
  console.error(announcement);
  if (installWithApt(debianPackage) && satisfied()) return true;
  return installWithConda('pocl') && registerCondaPocl() && satisfied();
}

function advice(): string {
  if (process.platform === 'win32') return "Install your graphics card's driver, which has OpenCL.";
  const command = manualCommands.find(([program]) => isInstalled(program))?.[1] ?? aptCommand;
  return `To install it yourself, run:\n\n  ${command}\n`;
}

/** Ends the process if there is no device and none can be had. */
export function requireDevice(): void {
  const { OCL_ICD_VENDORS } = process.env;
  const announcement = 'Found no OpenCL device. Installing PoCL, a driver that runs on the CPU.';
  if (provide(hasDevice, announcement)) return;
  for (const { source, reason } of list().skipped) console.error(`Skipped ${source}: ${reason}`);
  if (OCL_ICD_VENDORS) {
    console.error(`OCL_ICD_VENDORS hides the drivers outside ${OCL_ICD_VENDORS}. Try without it.`);
  }
  console.error(`Could not get PoCL from apt, micromamba or conda. ${advice()}`);
  process.exit(1);
}

/** Adds PoCL beside the other drivers, where that is possible. */
export function preferPocl(): void {
  if (provide(hasPocl, 'Some tests need PoCL, a driver that runs on the CPU. Installing it.'))
    return;
  console.error(`Going on without PoCL: the tests that need it will skip. ${advice()}`);
}
