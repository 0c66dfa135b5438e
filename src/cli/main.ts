#!/usr/bin/env node
import { clhostCommand } from './index.js';

// A reader such as `head` may leave early. The command's work still has to end, and set the status.
for (const stream of [process.stdout, process.stderr]) {
  stream.on('error', (error: NodeJS.ErrnoException) => {
    if (error.code !== 'EPIPE') throw error;
  });
}

try {
  await clhostCommand().parseAsync();
} catch (error) {
  console.error(`clhost: ${error instanceof Error ? error.message : String(error)}`);
  process.exitCode = 1;
}
