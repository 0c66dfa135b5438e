/**
 * Before 2025, Intel's CPU runtime and FPGA emulator do not know AMD's Zen 5 (family 26). Unless they are
 * told which instructions to use, `sin` gives wrong values, and compiling `distance` ends the process.
 */
import { readFileSync } from 'node:fs';
import { setVariable } from '../ffi/internal.js';

const variable = 'CL_CONFIG_CPU_TARGET_ARCH';

/**
 * `processor` is Linux's /proc/cpuinfo, or Windows's `PROCESSOR_IDENTIFIER`, which lists no features.
 * With `icelake-client`, the closer match, what the driver had compiled wrongly would pass for right.
 */
export function targetFor(processor: string): string | undefined {
  const family = Number(/family\W+(\d+)/i.exec(processor)?.[1]);
  if (!(processor.includes('AuthenticAMD') && family >= 26)) return undefined;
  return processor.includes('avx512vl') ? 'skx' : 'core-avx2';
}

/** Whether it is Intel's CPU runtime or FPGA emulator of before 2025. */
export function isOldIntelRuntime(platformName: string, driverVersion: string): boolean {
  return platformName.startsWith('Intel(R)') && /^20(1\d|2[0-4])\./.test(driverVersion);
}

/** Call it before the driver's first context. A target that the user has set stays. */
export function setIntelTarget(platformName: string, driverVersion: string): void {
  if (!isOldIntelRuntime(platformName, driverVersion) || process.env[variable]) return;
  const target = targetFor(
    process.env.PROCESSOR_IDENTIFIER ?? readFileSync('/proc/cpuinfo', 'utf8'),
  );
  if (target) setVariable(variable, target);
}
