#!/usr/bin/env node
import { createRequire } from 'node:module';
import { Command } from 'commander';
import { buildCommand } from './build.js';
import { devicesCommand } from './devices.js';
import { doctorCommand } from './doctor.js';
import { inspectCommand } from './inspect.js';
import { libraryCommand } from './library.js';
import { typesCommand } from './types.js';

const { version } = createRequire(import.meta.url)('clhost/package.json') as { version: string };

// A reader such as `head` may leave early. The command's work still has to end, and set the status.
for (const stream of [process.stdout, process.stderr]) {
  stream.on('error', (error: NodeJS.ErrnoException) => {
    if (error.code !== 'EPIPE') throw error;
  });
}

try {
  await new Command('clhost')
    .description('An OpenCL host runtime for Node.')
    .version(version)
    .addCommand(devicesCommand())
    .addCommand(doctorCommand())
    .addCommand(buildCommand())
    .addCommand(libraryCommand())
    .addCommand(inspectCommand())
    .addCommand(typesCommand())
    .parseAsync();
} catch (error) {
  console.error(`clhost: ${error instanceof Error ? error.message : String(error)}`);
  process.exitCode = 1;
}
