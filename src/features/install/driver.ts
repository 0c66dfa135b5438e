/** Seeing to it that there is an OpenCL device. */
import { packageFile } from '../../../icd/internal.js';
import { installWithApt } from './apt.js';
import { isInstalled, outputOf } from './programs.js';

interface Listing {
  readonly devices: readonly {
    readonly name: string;
    readonly platform: { readonly name: string };
  }[];
  readonly skipped: readonly { readonly source: string; readonly reason: string }[];
}

/** One way to get PoCL. It says whether it succeeded. */
export type Source = () => boolean;

const debianPackage = 'pocl-opencl-icd';
const aptCommand = `sudo apt-get update && sudo apt-get install ${debianPackage}`;
const manualCommands = [
  ['apt-get', aptCommand],
  ['dnf', 'sudo dnf install pocl'],
  ['pacman', 'sudo pacman -S pocl'],
  ['zypper', 'sudo zypper install pocl'],
  ['brew', 'brew install pocl'],
] as const;

export const poclFromApt: Source = () => installWithApt(debianPackage);

export const commandFile = (): string => packageFile('src/cli/main.js');

/** Asks in a new process each time, since a process looks for drivers only once. */
export function listDevices(): Listing {
  const json = outputOf(process.execPath, commandFile(), 'devices', '--json');
  if (json !== undefined) return JSON.parse(json) as Listing;
  throw new Error(
    `Could not list the OpenCL devices. To see why, run: node ${commandFile()} doctor`,
  );
}

export function adviceToInstall(): string {
  if (process.platform === 'win32') return "Install your graphics card's driver, which has OpenCL.";
  const command = manualCommands.find(([program]) => isInstalled(program))?.[1] ?? aptCommand;
  return `To install it yourself, run:\n\n  ${command}\n`;
}

/** Tries each source in turn, unless or until there is a device. Throws if none can be had. */
export function requireDevice(sources: readonly Source[]): Listing {
  const { OCL_ICD_VENDORS, CLHOST_DRIVERS } = process.env;
  let listing = listDevices();
  if (listing.devices.length > 0) return listing;
  console.error('Found no OpenCL device. Installing PoCL, a driver that runs on the CPU.');
  for (const install of sources)
    if (install() && (listing = listDevices()).devices.length > 0) return listing;
  const lines = [
    ...listing.skipped.map(({ source, reason }) => `Skipped ${source}: ${reason}`),
    OCL_ICD_VENDORS &&
      `OCL_ICD_VENDORS hides the drivers outside ${OCL_ICD_VENDORS}. Try without it.`,
    CLHOST_DRIVERS && 'CLHOST_DRIVERS hides the drivers that it does not name. Try without it.',
    `Could not get PoCL from apt, micromamba or conda. ${adviceToInstall()}`,
  ];
  throw new Error(lines.filter(Boolean).join('\n'));
}
