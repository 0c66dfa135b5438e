#!/usr/bin/env node
import { clhostCommand } from './index.js';

// A reader such as `head` may leave early. The command's work still has to end, and set the status.
for (const stream of [process.stdout, process.stderr]) {
  stream.on('error', (error: NodeJS.ErrnoException) => {
    if (error.code !== 'EPIPE') throw error;
  });
}

try {
  // Left to itself, commander misreads the arguments of Electron that runs as Node.
  await clhostCommand().parseAsync(process.argv.slice(2), { from: 'user' });
} catch (error) {
  console.error(`clhost: ${error instanceof Error ? error.message : String(error)}`);
  process.exitCode = 1;
}
