/** The process that runs one file: `child.ts FILE DEVICE`. It writes a line of JSON for each case. */
import { writeSync } from 'node:fs';
import { createContext, getDevice } from 'clhost';
import { runFile } from './file.js';

/** Kernels print to the standard output, so the outcomes take a channel of their own. */
const channel = 3;

const [file = '', deviceId] = process.argv.slice(2);
const context = await createContext({ devices: [await getDevice(deviceId)] });
for await (const { failure, refusal, waived } of runFile(context, file))
  writeSync(channel, `${JSON.stringify({ failure, refusal, waived })}\n`);
await context.close();
