/** Turns the dynamic linker's complaint into the cause and its fix. */
import { open, readFile, realpath } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import type { Candidate } from './candidates.js';
import { DriverError } from './fault.js';
import { fileNameOf, productOf } from './known.js';
import { createLocator } from './locate.js';

/** ELF's numbers for what Node calls `process.arch`. */
const machines: Readonly<Record<number, string>> = {
  3: 'ia32',
  8: 'mips',
  21: 'ppc64',
  22: 's390x',
  40: 'arm',
  62: 'x64',
  183: 'arm64',
  243: 'riscv64',
  258: 'loong64',
};

async function architectureOf(path: string): Promise<string | undefined> {
  const file = await open(path);
  const { buffer } = await file.read(Buffer.alloc(20), 0, 20, 0).finally(() => file.close());
  if (buffer.toString('latin1', 0, 4) !== '\x7fELF') return undefined;
  const machine = buffer[5] === 2 ? buffer.readUInt16BE(18) : buffer.readUInt16LE(18);
  return machines[machine] ?? `machine ${machine}`;
}

/** A copy of `name` that has `version`, in the folder of `user` or the one above, as conda has it. */
async function newerCopy(name: string, version: string, user: string): Promise<string | undefined> {
  const folder = dirname(await realpath(user).catch(() => user));
  for (const path of [join(folder, name), join(folder, '..', name)]) {
    const bytes = await readFile(path).catch(() => undefined);
    if (bytes?.includes(`\0${version}\0`)) return path;
  }
  return undefined;
}

export async function explainLoadFailure(
  { name, library, source }: Candidate,
  failure: string,
): Promise<DriverError> {
  const complaint = failure.replace(/^Failed to load shared library: /, '');
  const because = (cause: string, fix?: string): DriverError =>
    new DriverError(`${cause} (${complaint})`, fix);
  const missingLibrary = (): DriverError =>
    because('It is missing', `Install ${productOf(name)}, or remove it from ${source}.`);

  const files = await createLocator()(library);
  const built = await Promise.all(files.map((file) => architectureOf(file).catch(() => undefined)));
  // glibc passes over such a file, and then says that there is none.
  if (built[0] && !built.includes(process.arch)) {
    return new DriverError(
      `It is built for another architecture: ${built[0]}, where this Node is ${process.arch}.`,
      `Install the ${process.arch} build of ${productOf(name)}.`,
    );
  }

  const [, older, version, user] =
    /^(.+): version `(.+)' not found \(required by (.+)\)/.exec(complaint) ?? [];
  if (older && version && user) {
    const needed = fileNameOf(older);
    // A process has one library of a name, and Node has loaded the system's before any driver.
    const copy = needed === 'libc.so.6' ? undefined : await newerCopy(needed, version, user);
    return because(
      `It needs a newer ${needed}`,
      copy
        ? `Start Node with the driver's own copy: LD_PRELOAD=${copy}`
        : `Update ${needed}, or install a build of ${productOf(name)} for this system.`,
    );
  }

  // Only glibc's complaint tells a missing library from one that lacks a dependency.
  if (process.platform !== 'linux' && files.length === 0) return missingLibrary();

  // koffi leaves out the name where it is that of the library itself.
  const [absent, missing] =
    /^(?:(.+): )?cannot open shared object file: No such file/.exec(complaint) ?? [];
  if (absent && !missing) return missingLibrary();
  if (missing) {
    return because(
      `It lacks a dependency, ${missing}`,
      `Install the package that has ${missing} (on Debian, apt-file search names it), or add its folder to LD_LIBRARY_PATH.`,
    );
  }
  return because('It cannot be loaded');
}
