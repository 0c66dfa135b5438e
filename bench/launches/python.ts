/** The same launches through PyOpenCL, which leaves their work-groups to the driver. */
import { execFileSync } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import type { Device } from 'clhost';
import { withAllDrivers } from '../baselines/drivers.js';

export type Sizes = readonly number[];
export type Launch = readonly [kernel: string, sizes: Sizes];

const pathOf = (name: string): string => fileURLToPath(new URL(name, import.meta.url));
export const source = pathOf('kernels.cl');

/** The seconds of each launch, on buffers of `length` floats. */
export function timePython(
  python: string,
  device: Device,
  launches: readonly Launch[],
  length: number,
): number[] {
  const args = [device.platform.name, device.name, source, String(length)];
  const printed = execFileSync(python, [pathOf('with_pyopencl.py'), ...args], {
    input: JSON.stringify(launches),
    env: withAllDrivers(process.env),
    encoding: 'utf8',
  });
  return JSON.parse(printed) as number[];
}
