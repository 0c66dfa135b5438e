/** Runs scenarios against driver.c, each in a process that has no other driver. */
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { beforeAll } from 'vitest';
import { dispatchSlots } from '../../../ffi/dispatch.js';
import { cc, needs, pocl, temporaryFolders } from '../prerequisites.js';
import { evaluate, runScript } from '../child.js';

const source = fileURLToPath(new URL('driver.c', import.meta.url));
const control = new URL('control.js', import.meta.url).href;

interface Options {
  /**
   * Words for each device: `cpu`, `gpu`, `accelerator` or `custom`, then any of `unavailable`,
   * `no-compiler`, `second-platform` and `max-allocation=BYTES`.
   */
  devices?: string[];
  /** `1.2` ends where OpenCL 1.2 did. `icd2` has only the tags; `icd1+2` has functions as well. */
  table?: '1.2' | 'icd2' | 'icd1+2';
  /** A function whose slot is null. */
  lacks?: string;
  /** For how many milliseconds the driver tells other threads that it has no device. */
  startTime?: number;
  /** The name of a device of Intel's FPGA runtime, for which the driver then stands in. */
  intelDevice?: string;
  env?: object;
  /** The scenario's second parameter. */
  argument?: unknown;
}

/**
 * Compiles the driver for the current suite. A scenario travels as text, so it can use only globals
 * and its parameters, of which the first is the module control.js.
 */
export function useTestIcd() {
  const possible = needs('Linux', 'PoCL', 'a C compiler', 'the OpenCL headers');
  const newFolder = temporaryFolders();
  let folder, library;

  beforeAll(() => {
    if (!possible) return;
    folder = newFolder();
    library = join(folder, 'libtest-icd.so');
    const names = `-DSLOT_NAMES=${dispatchSlots.map((name) => `"${name}"`).join()}`;
    cc(['-shared', '-fPIC', '-pthread', '-Wall', '-Wextra', names, source, '-o', library, '-ldl']);
    writeFileSync(join(folder, 'test.icd'), `${library}\n`);
  });

  const start = (runner, scenario, options: Options = {}) => {
    const { devices = ['cpu'], table, lacks, startTime, argument } = options;
    const script = `import * as given from '${control}';
      console.log(JSON.stringify((await (${scenario})(given, ${JSON.stringify(argument)})) ?? null));`;
    const env = {
      OCL_ICD_VENDORS: `${folder}/`, // CUDA's loader finds nothing without the slash.
      OCL_ICD_FILENAMES: undefined,
      CLHOST_DEVICE: undefined,
      // Its commands would meet the faults that a scenario means for its own.
      AOCL_EAGERLY_LOAD_FIRST_BINARY: '0',
      POCL_DEVICES: devices.map(() => 'pthread').join(' ') || undefined,
      TEST_ICD_LIBRARY: library,
      TEST_ICD_POCL: pocl,
      TEST_ICD_DEVICES: devices.join(),
      TEST_ICD_TABLE: table,
      TEST_ICD_LACKS: lacks,
      TEST_ICD_START_MS: startTime,
      TEST_ICD_INTEL_DEVICE: options.intelDevice,
      ...options.env,
    };
    return runner(script, { env, timeout: 30_000 });
  };

  return {
    /** Gives what the scenario returned. */
    run: (scenario, options?: Options) => start(evaluate, scenario, options),
    /** Gives how the process ended, and what it printed. */
    runToExit: (scenario, options?: Options) => start(runScript, scenario, options),
  };
}
