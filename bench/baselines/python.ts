/** Finds a Python that has PyOpenCL, and starts that baseline. */
import { spawnSync } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import type { Device } from 'clhost';
import type { Contender, Missing } from '../contender.js';
import { startChild } from './child.js';

const script = fileURLToPath(new URL('with_pyopencl.py', import.meta.url));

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

export async function startPython(device: Device, path: string): Promise<Contender | Missing> {
  const python = findPython();
  return typeof python === 'string' ? startChild(python, [script], device, path) : python;
}
