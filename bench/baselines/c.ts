/** Compiles a C baseline and starts it. */
import { spawnSync } from 'node:child_process';
import { mkdirSync } from 'node:fs';
import { dirname } from 'node:path';
import { fileURLToPath } from 'node:url';
import type { Device } from 'clhost';
import type { Contender, Missing } from '../contender.js';
import { startChild } from './child.js';

const { library, install } =
  process.platform === 'darwin'
    ? { library: '-framework OpenCL', install: 'xcode-select --install' }
    : {
        // The unversioned name comes only with the loader's development package.
        library: '-l:libOpenCL.so.1',
        install: 'apt install gcc libc6-dev opencl-c-headers ocl-icd-libopencl1',
      };

export async function startC(
  name: 'plain' | 'load',
  device: Device,
  path: string,
): Promise<Contender | Missing> {
  const source = fileURLToPath(new URL(`${name}.c`, import.meta.url));
  const executable = fileURLToPath(new URL(`../../.cache/bench/${name}`, import.meta.url));
  mkdirSync(dirname(executable), { recursive: true });
  const script = `\${CC:-cc} -O2 $CFLAGS "$1" -o "$2" $LDFLAGS ${library}`;
  const { status, error, stderr } = spawnSync('sh', ['-c', script, 'sh', source, executable]);
  if (status === 0) return startChild(executable, [], device, path);
  return { name: 'C', reason: error?.message ?? stderr.toString().trim(), install };
}
