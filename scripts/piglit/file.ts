/** One of piglit's files, built and run. */
import { readFileSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import type { Context, Device } from 'clhost';
import { execute, type Outcome } from './execute.js';
import { parseHeader, type Header } from './header.js';

/** As piglit's tester does, this asks for the device's version of the language, up to 2.0. */
function flagsFor({ flags, maxLanguage }: Header, device: Device): string {
  const supported = Number(/\d+\.\d+/.exec(device.info.openclCVersion)?.[0] ?? 1);
  const version = Math.min(supported, maxLanguage / 10, 2);
  if (version === 1 || flags.includes('-cl-std')) return flags;
  return `${flags} -cl-std=CL${version.toFixed(1)}`;
}

export interface Ran extends Outcome {
  readonly name: string;
  /** None if there is no such kernel. */
  readonly guarded?: true | string;
}

/** Gives the outcome of each case in turn. */
export async function* runFile(context: Context, file: string): AsyncGenerator<Ran> {
  const header = parseHeader(readFileSync(file, 'utf8'), file);
  if (header.cases.length === 0) return;
  const source = header.sourceFile ? resolve(dirname(file), header.sourceFile) : file;
  const building = context.buildFile(source, { flags: flagsFor(header, context.devices[0]) });
  for (const test of header.cases) {
    const outcome = await context
      .scope(async () => {
        const kernel = (await building).kernels[test.kernel];
        if (!kernel) return { failure: `no kernel '${test.kernel}'` };
        return { ...(await execute(context, kernel, test)), guarded: kernel.guarded };
      })
      .catch((error: unknown): Outcome => ({ failure: String(error) }));
    yield { ...outcome, name: test.name };
  }
}
