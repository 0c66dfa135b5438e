import { Command } from 'commander';

async function installDriver({ into }: { readonly into?: string }): Promise<void> {
  const { installSpare, poclFromApt, requireDevice, usersSpareFolder } =
    await import('../features/install/index.js');
  if (into === undefined) {
    const { devices } = requireDevice([() => installSpare(usersSpareFolder()), poclFromApt]);
    console.log(`This machine has OpenCL: ${devices.map(({ name }) => name).join('; ')}`);
    return;
  }
  if (!into.trim()) throw new Error('--into needs the name of a folder.');
  if (!installSpare(into))
    throw new Error(
      'Could not get PoCL from conda-forge. That needs Linux, and micromamba or conda.',
    );
  console.log(`Wrote ${into}. Ship it with your app, and name it in configureDrivers({ paths }).`);
}

export function installDriverCommand(): Command {
  return new Command('install-driver')
    .description('install PoCL, a driver that runs on the CPU, unless there is a device')
    .option(
      '--into <folder>',
      'make a folder with PoCL for an app to ship, whatever this machine has',
    )
    .addHelpText(
      'after',
      '\nWith micromamba or conda, it takes the newest from conda-forge and needs no root. Otherwise it uses apt.',
    )
    .action(installDriver);
}
