/**
 * The `clhost` command, with a file for each subcommand. Results go to standard output and messages to
 * standard error, and a failure sets the exit status.
 */
import { createRequire } from 'node:module';
import { Command } from 'commander';
import { buildCommand } from './build.js';
import { devicesCommand } from './devices.js';
import { doctorCommand } from './doctor.js';
import { inspectCommand } from './inspect.js';
import { installDriverCommand } from './install-driver.js';
import { libraryCommand } from './library.js';
import { pocldCommand } from './pocld.js';
import { typesCommand } from './types.js';

const { version } = createRequire(import.meta.url)('clhost/package.json') as { version: string };

export function clhostCommand(): Command {
  return new Command('clhost')
    .description('An OpenCL host runtime for Node.')
    .version(version)
    .addCommand(devicesCommand())
    .addCommand(doctorCommand())
    .addCommand(installDriverCommand())
    .addCommand(buildCommand())
    .addCommand(libraryCommand())
    .addCommand(inspectCommand())
    .addCommand(typesCommand())
    .addCommand(pocldCommand());
}
