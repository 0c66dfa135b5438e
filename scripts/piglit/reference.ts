/** What piglit's own cl-program-tester makes of a file. */
import { spawnSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join, relative } from 'node:path';
import type { Device } from 'clhost';

export interface Reference {
  /** `pass`, `fail`, `skip` or `warn`, for each case that it reached, in the file's order. */
  readonly cases: readonly string[];
  /** The same for the whole file, or `crash`. It stands for the cases that were not reached. */
  readonly overall: string;
}

export function parseReference(output: string): Reference {
  // The lines look like JSON, but the names in them are not escaped.
  const cases = [...output.matchAll(/^PIGLIT: \{"subtest": \{.* : "(\w+)"\}\}$/gm)];
  const overall = /^PIGLIT: \{"result": "(\w+)" ?\}$/m.exec(output)?.[1] ?? 'crash';
  return { cases: cases.map(([, result = '']) => result), overall };
}

function runTester(root: string, file: string, device: Device, timeout: number): string {
  const tester = join(root, 'bin/cl-program-tester');
  const libraries = [join(root, 'lib'), process.env.LD_LIBRARY_PATH].filter(Boolean).join(':');
  const { stdout, stderr, error, signal } = spawnSync(tester, [file], {
    env: {
      ...process.env,
      LD_LIBRARY_PATH: libraries,
      PIGLIT_CL_PLATFORM: device.platform.name,
      PIGLIT_CL_DEVICE: device.name,
    },
    encoding: 'utf8',
    maxBuffer: Infinity,
    timeout,
    killSignal: 'SIGKILL',
  });
  // None of these is a verdict on the file, so none may be cached as one.
  if (error) throw new Error(`cl-program-tester did not finish ${file}: ${error.message}`);
  if (signal && /^SIG(INT|TERM|KILL|HUP)$/.test(signal)) {
    throw new Error(`cl-program-tester was stopped by ${signal} in ${file}.`);
  }
  if (/error while loading shared|Could not find (platform|device)/.test(stderr)) {
    const advice = 'It needs libegl1, ocl-icd-libopencl1, and a driver that this loader finds.';
    throw new Error(`cl-program-tester cannot run. ${advice}\n${stderr}`);
  }
  return stdout;
}

/** The tester's output is kept beside the package, in a folder for each driver and device. */
export function referenceFor(
  root: string,
  file: string,
  device: Device,
  timeout: number,
): Reference {
  const { name, info, platform } = device;
  const driver = JSON.stringify([platform.name, platform.info.version, name, info.driverVersion]);
  const key = createHash('sha256').update(driver).digest('hex').slice(0, 16);
  const log = join(root, 'results', key, `${relative(root, file)}.log`);
  if (!existsSync(log)) {
    const output = runTester(root, file, device, timeout);
    mkdirSync(join(log, '..'), { recursive: true });
    writeFileSync(log, output);
  }
  return parseReference(readFileSync(log, 'utf8'));
}
