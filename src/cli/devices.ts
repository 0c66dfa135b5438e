import { Command, Option } from 'commander';
import prettyBytes from 'pretty-bytes';
import { getDevice, getPlatforms, getSkippedDrivers, type DeviceOptions } from '../index.js';

interface Options extends Pick<DeviceOptions, 'loader'> {
  readonly json?: boolean;
}

async function listDevices({ loader, json }: Options): Promise<void> {
  const platforms = await getPlatforms({ loader });
  const skipped = await getSkippedDrivers({ loader });
  const chosen = await getDevice(undefined, { loader }).catch((error: unknown) => error as Error);
  if (json) {
    const devices = platforms.flatMap(({ devices, name, loader, info }) =>
      devices.map((device) => ({
        ...device,
        default: device === chosen,
        platform: { name, loader, info },
      })),
    );
    console.log(JSON.stringify({ devices, skipped }, null, 2));
    return;
  }
  for (const platform of platforms) {
    console.log(`${platform.name} (${platform.loader} loader)`);
    for (const device of platform.devices) {
      const { id, name, type, info } = device;
      const memory = prettyBytes(info.globalMemSize, { binary: true });
      console.log(`  ${id}  ${name}${device === chosen ? '  (default)' : ''}`);
      const facts = [
        type,
        `${info.maxComputeUnits} compute units`,
        memory,
        `driver ${info.driverVersion}`,
        ...(info.pciAddress ? [`PCI ${info.pciAddress}`] : []),
      ];
      console.log(`  ${' '.repeat(id.length)}  ${facts.join(', ')}`);
    }
  }
  // That error lists the skipped drivers itself.
  if (chosen instanceof Error) throw chosen;
  for (const { source, library, reason } of skipped) {
    console.log(`Skipped ${library ? `${library}, from ` : ''}${source}: ${reason}`);
  }
}

export function devicesCommand(): Command {
  return new Command('devices')
    .description('list the OpenCL devices, and the drivers that were skipped')
    .addOption(
      new Option('--loader <route>', 'search one route only').choices(['system', 'direct']),
    )
    .option('--json', 'print everything that is known, as JSON')
    .addHelpText(
      'after',
      '\nIt loads drivers as an application does. If it crashes or hangs, run clhost doctor.',
    )
    .action(listDevices);
}
