/** From the start of a process to its first result, with every cache warm. */
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { fileURLToPath } from 'node:url';
import type { Device } from 'clhost';
import { withAllDrivers } from '../baselines/drivers.js';
import { findPython } from '../baselines/python.js';
import { withCaches } from '../caches.js';
import { launch } from '../cases.js';
import { kernelsPath, type Contender } from '../contender.js';
import { measure, type Series } from '../measure.js';
import { ifPresent, median, rounded, tabulate } from '../report.js';

const here = (file: string): string => fileURLToPath(new URL(file, import.meta.url));

export async function benchStartup(device: Device, rounds: number, scratch: string): Promise<void> {
  const env = {
    ...withAllDrivers(withCaches(process.env)),
    CLHOST_DEVICE: device.id,
    CLHOST_LIBRARY_ROOT: join(scratch, 'startup'),
  };
  const contender = (name: string, command: string, script: string): Contender => ({
    name,
    async round() {
      const start = performance.now();
      const args = [here(script), kernelsPath, device.name];
      const child = spawn(command, args, { env, stdio: ['ignore', 'pipe', 'ignore'] });
      const closed = once(child, 'close');
      const [line] = (await Promise.race([
        once(createInterface(child.stdout), 'line'),
        closed,
      ])) as unknown[];
      const seconds = (performance.now() - start) / 1000;
      await closed;
      return { seconds, state: String(line).split(' ').map(Number) };
    },
    close: () => Promise.resolve(),
  });
  const python = findPython();
  const contenders = [
    contender('clhost', process.execPath, 'first-result.js'),
    ...ifPresent(
      typeof python === 'string' ? contender('PyOpenCL', python, 'first_result.py') : python,
    ),
  ];
  const title = 'process start to first result';
  const series = await measure({ ...launch, title, count: 1 }, contenders, Math.ceil(rounds / 3));
  const own = median(series[0] as Series);
  console.log(`\n${title}`);
  console.table(
    tabulate(series, { unit: 'ms', scale: 1000 }, (row) => ({
      'clhost / this': rounded(own / median(row)),
    })),
  );
}
