/** A host pipe's rate on Intel's FPGA emulator, beside C's. Run it with `npx tsx bench/pipes/main.ts`. */
import { execFileSync } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { createContext } from 'clhost';
import { inCheckout } from '../../scripts/setup/checkout.js';
import { onDriver } from '../../scripts/setup/named-drivers.js';
import { quantile, rounded } from '../report.js';

const [count, capacity, rounds] = [4_000_000, 65_536, 7];
const source = `#pragma OPENCL EXTENSION cl_intel_fpga_host_pipe : enable
kernel void twice(__attribute__((intel_host_accessible, blocking)) read_only pipe int input,
                  __attribute__((intel_host_accessible, blocking)) write_only pipe int output, int count) {
  for (int i = 0, value; i < count; i++) {
    read_pipe(input, &value);
    value *= 2;
    write_pipe(output, &value);
  }
}`;

process.env.OCL_ICD_VENDORS = onDriver('Intel FPGA emulator').OCL_ICD_VENDORS;
const baseline = inCheckout('.cache/pipes-baseline');
const file = fileURLToPath(new URL('baseline.c', import.meta.url));
execFileSync('cc', [
  '-O2',
  '-DCL_TARGET_OPENCL_VERSION=300',
  file,
  '-o',
  baseline,
  '-lOpenCL',
  '-pthread',
]);
const inC = (way: string) => (): number =>
  Number(
    execFileSync(baseline, [way, String(count), String(capacity), source], { encoding: 'utf8' }),
  );

const context = await createContext();
const { kernels } = await context.build(source);
const input = context.createPipe('int', { host: 'write', capacity });
const output = context.createPipe('int', { host: 'read', capacity });
const samples = Int32Array.from({ length: count }, (_, index) => index);

async function inClhost(): Promise<number> {
  const start = performance.now();
  const launch = kernels.twice({ global: 1 }, input, output, count);
  const [, results] = await Promise.all([input.write(samples), output.read(count), launch]);
  const seconds = (performance.now() - start) / 1000;
  if (results.some((value, index) => value !== 2 * index)) throw new Error('A result is wrong.');
  return seconds;
}

await inClhost();
const contenders = Object.entries({
  'C, mapping': inC('mapped'),
  'C, by packets': inC('packets'),
  clhost: inClhost,
});
const rates = contenders.map((): number[] => []);
for (let round = 0; round < rounds; round++)
  for (const [index, [, run]] of contenders.entries())
    rates[index]?.push(count / (await run()) / 1e6);
await context.close();

const medians = rates.map((list) => quantile(list, 0.5));
const best = Math.max(...medians.slice(0, 2));
console.table(
  contenders.map(([name], index) => ({
    name,
    'million packets a second': rounded(medians[index] ?? 0),
    "of C's best": rounded((medians[index] ?? 0) / best),
  })),
);
