/** Finds a Python that has PyOpenCL, and starts that baseline. */
import { spawnSync } from 'node:child_process';
import { delimiter } from 'node:path';
import { fileURLToPath } from 'node:url';
import type { Device } from 'clhost';
import type { Contender, Missing } from '../contender.js';
import { startChild } from './child.js';

const here = (file: string): string => fileURLToPath(new URL(file, import.meta.url));

export function findPython(): string | Missing {
  const candidates = process.env.PYTHON ? [process.env.PYTHON] : ['python3', '/usr/bin/python3'];
  return (
    candidates.find((name) => spawnSync(name, ['-c', 'import pyopencl']).status === 0) ?? {
      name: 'PyOpenCL',
      reason: `\`import pyopencl\` fails in ${candidates.join(' and ')}. PYTHON names another Python.`,
      install: 'python3 -m pip install pyopencl (on Debian: apt install python3-pyopencl)',
    }
  );
}

/** `script` may import serving.py, which is beside this file. */
export async function startPython(
  device: Device,
  path: string,
  script = here('with_pyopencl.py'),
): Promise<Contender | Missing> {
  const python = findPython();
  if (typeof python !== 'string') return python;
  const PYTHONPATH = [here('.'), process.env.PYTHONPATH].filter(Boolean).join(delimiter);
  return startChild(python, ['-B', script], device, path, { PYTHONPATH });
}
