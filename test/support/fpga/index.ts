/**
 * Runs scenarios on board.c, each in a process of its own. The board is driven by Intel's runtime if
 * INTEL_FPGA_RUNTIME has the path of a libalteracl.so, and by runtime.c, which stands in for that.
 */
import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { beforeAll, describe } from 'vitest';
import { evaluate } from '../child.js';
import { folderWith, writeFiles } from '../folders.js';
import { cc, needs, temporaryFolders } from '../prerequisites.js';
import { aocx, sectionsOf } from './images.js';

const here = (name) => fileURLToPath(new URL(name, import.meta.url));
const control = new URL('control.js', import.meta.url).href;
const realRuntime = process.env.INTEL_FPGA_RUNTIME;

const simulator = { board: 'SimulatorDevice' };
const images = {
  add: aocx(['add']),
  add_late: aocx(['add_late']),
  triple: aocx(['triple']),
  another_add: aocx(['add'], { variant: 1 }),
  both: aocx(['add', 'triple'], { hasNames: true }),
  locate: aocx(['locate', 'locate_in_hbm']),
  linger: aocx(['linger', 'add']),
  print: aocx(['print']),
  square: aocx(['square']),
  square_named: aocx(['square_named']),
  scale: aocx(['scale']),
  foreign: aocx(['add'], { board: 's10gx' }),
  simulated_scale: aocx(['scale'], simulator),
  simulated_add: aocx(['add'], simulator),
};

interface Options {
  boards?: 1 | 2;
  /** The kernels of the image that the boards hold at the start. */
  holding?: string[];
  env?: object;
  /** The scenario's second parameter. */
  argument?: unknown;
}

function useRuntime(isReal) {
  const possible = needs('Linux', 'a C compiler', 'the OpenCL headers');
  const newFolder = temporaryFolders();
  let folder, board;

  needs({ 'INTEL_FPGA_RUNTIME to name a libalteracl.so': !isReal || !!realRuntime });
  beforeAll(() => {
    if (!possible || (isReal && !realRuntime)) return;
    folder = newFolder();
    // The real runtime looks for a simulator by this name.
    board = join(folder, 'libaoc_cosim_mmd.so');
    const sources = ['board.c', ...(isReal ? [] : ['runtime.c'])].map(here);
    cc(['-shared', '-fPIC', '-pthread', '-std=gnu2x', '-Wall', ...sources, '-o', board]);
    symlinkSync(isReal ? realRuntime : board, join(folder, 'libalteracl.so'));
    writeFiles(folder, { 'mock.fcd': board, 'intel.icd': join(folder, 'libalteracl.so') });
    for (const [name, bytes] of Object.entries(images))
      writeFiles(folder, { [`${name}.aocx`]: bytes });
  });

  /** What makes the board the only device of a process. */
  const variables = ({ boards = 1, holding = ['linger'], env = {} }: Options = {}) => ({
    OCL_ICD_VENDORS: `${folder}/`,
    OCL_ICD_FILENAMES: undefined,
    CLHOST_DEVICE: undefined,
    CLHOST_DRIVERS: undefined,
    CLHOST_LIBRARY_ROOT: undefined,
    ACL_BOARD_VENDOR_PATH: folder,
    LD_LIBRARY_PATH: folder,
    MOCK_FOLDER: folder,
    MOCK_BOARDS: boards,
    MOCK_BITSTREAM: sectionsOf(
      holding,
      'CL_CONTEXT_MPSIM_DEVICE_INTELFPGA' in env ? simulator : {},
    )['.acl.fpga.bin'],
    TMPDIR: folderWith(), // For the locks on boards.
    ...env,
  });

  return {
    isReal,
    variables,
    pathOf: (image) => join(folder, `${image}.aocx`),
    /** A scenario travels as text, and its first parameter is the module control.js. */
    run(scenario, options: Options = {}) {
      const script = `import * as given from '${control}';
        console.log(JSON.stringify((await (${scenario})(given, ${JSON.stringify(options.argument)})) ?? null));`;
      return evaluate(script, { env: variables(options), timeout: 60_000 });
    },
  };
}

/** Declares the same tests for each runtime. */
export function onEachRuntime(declare: (runtime: ReturnType<typeof useRuntime>) => void) {
  describe("on Intel's runtime", () => declare(useRuntime(true)));
  describe('on the stand-in', () => declare(useRuntime(false)));
}
