#!/usr/bin/env node
import { createRequire } from 'node:module';
import { Command } from 'commander';
import { devicesCommand } from './devices.js';

const { version } = createRequire(import.meta.url)('clhost/package.json') as { version: string };

try {
  await new Command('clhost')
    .description('An OpenCL host runtime for Node.')
    .version(version)
    .addCommand(devicesCommand())
    .parseAsync();
} catch (error) {
  console.error(`clhost: ${error instanceof Error ? error.message : String(error)}`);
  process.exitCode = 1;
}
