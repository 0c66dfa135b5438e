/** The process that runs one file: `child.ts FILE DEVICE`. It writes a line of JSON for each case. */
import { readFileSync, writeSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { createContext, getDevice, type Device } from 'clhost';
import { execute, type Outcome } from './execute.js';
import { parseHeader, type Header } from './header.js';

/** Kernels print to the standard output, so the outcomes take a channel of their own. */
const channel = 3;

/** As piglit's tester does, this asks for the device's version of the language, up to 2.0. */
function flagsFor({ flags, maxLanguage }: Header, device: Device): string {
  const supported = Number(/\d+\.\d+/.exec(device.info.openclCVersion)?.[0] ?? 1);
  const version = Math.min(supported, maxLanguage / 10, 2);
  if (version === 1 || flags.includes('-cl-std')) return flags;
  return `${flags} -cl-std=CL${version.toFixed(1)}`;
}

const [file = '', deviceId] = process.argv.slice(2);
const header = parseHeader(readFileSync(file, 'utf8'), file);
const device = await getDevice(deviceId);
const context = await createContext({ devices: [device] });
const source = header.sourceFile ? resolve(dirname(file), header.sourceFile) : file;
const building = context.buildFile(source, { flags: flagsFor(header, device) });

for (const test of header.cases) {
  const outcome = await context
    .scope(async () => {
      const kernel = (await building).kernels[test.kernel];
      return kernel ? execute(context, kernel, test) : { failure: `no kernel '${test.kernel}'` };
    })
    .catch((error: unknown): Outcome => ({ failure: String(error) }));
  writeSync(channel, `${JSON.stringify(outcome)}\n`);
}
await context.close();
