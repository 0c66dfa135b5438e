/** Machines whose drivers are builds of driver.c, and the real PoCL. */
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { evaluate, root, runScript } from '../child.js';
import { folderWith } from '../folders.js';
import { cli } from '../libraries.js';
import { cc, needs, pocl } from '../prerequisites.js';

const source = fileURLToPath(new URL('driver.c', import.meta.url));

export const needsBadIcds = () => needs('Linux', 'PoCL', 'a C compiler', 'the OpenCL headers');

/** The variables that would let the real machine show through. */
export const unset = Object.fromEntries(
  ['OCL_ICD_FILENAMES', 'CLHOST_DEVICE', 'CLHOST_DRIVERS', 'POCL_DEVICES'].map((name) => [
    name,
    undefined,
  ]),
);

/** A scenario travels as text. Its first parameter is the module clhost. */
const scriptOf = (scenario, argument) => `import * as clhost from 'clhost';
  console.log(JSON.stringify((await (${scenario})(clhost, ${JSON.stringify(argument)})) ?? null));`;

/** Has PoCL registered, and a driver for each entry of `faults`: its name, and what is wrong with it. */
export function machineWith(faults = {}) {
  const folder = folderWith({ 'vendors/pocl.icd': pocl, loads: '' });
  const env = {
    ...unset,
    CLHOST_PROBE_DRIVERS: '0',
    OCL_ICD_VENDORS: join(folder, 'vendors'),
    XDG_CACHE_HOME: join(folder, 'cache'),
    // PoCL's cache would follow that variable, and compile every kernel anew.
    POCL_CACHE_DIR: join(root, '.cache/pocl-kernels'),
    BAD_ICD_LOADS: join(folder, 'loads'),
  };
  const options = (more) => ({ env: { ...env, ...more } });
  const machine = {
    folder,
    env,
    /** Makes a library that nothing registers, and gives its path. */
    compile(name, fault = 'none', { file = `lib${name}.so`, flags = [] } = {}) {
      const library = join(folder, file);
      const defines = [`-DNAME="${name}"`, `-DFAULT="${fault}"`];
      cc([
        '-shared',
        '-fPIC',
        '-std=c2x',
        '-Wall',
        ...defines,
        source,
        '-o',
        library,
        '-ldl',
        ...flags,
      ]);
      return library;
    },
    register: (name, library) => writeFileSync(join(folder, 'vendors', `${name}.icd`), library),
    /** `[name, pid]` for each time that one of these drivers was loaded, in any process. */
    loads: () =>
      [...readFileSync(env.BAD_ICD_LOADS, 'utf8').matchAll(/(.+) (\d+)/g)].map(([, name, pid]) => [
        name,
        Number(pid),
      ]),
    run: (scenario, more?, argument?) => evaluate(scriptOf(scenario, argument), options(more)),
    runToExit: (scenario, more?) => runScript(scriptOf(scenario, undefined), options(more)),
    doctor: (args = [], more?) => cli(['doctor', ...args], options(more)),
    async diagnose(more?) {
      const { code, stdout } = await machine.doctor(['--json'], more);
      return { code, ...JSON.parse(stdout) };
    },
  };
  for (const [name, fault] of Object.entries(faults))
    machine.register(name, machine.compile(name, fault));
  return machine;
}

export const deviceIds = async ({ getDevices }) => (await getDevices()).map(({ id }) => id);

/** Runs a kernel on PoCL, and says what was found and skipped. */
export async function survey({ createContext, getDevice, getDevices, getSkippedDrivers }) {
  const context = await createContext({ devices: [await getDevice('pocl:0')] });
  const { kernels } = await context.build('kernel void f(global int *o) { o[0] = 42; }');
  const out = context.allocate(Int32Array, 1);
  kernels.f({ global: 1 }, out);
  const skipped = (await getSkippedDrivers()).map(({ library, source, reason }) => [
    (library ?? source).replace(/.*\/(lib)?|\.so$/g, ''),
    reason,
  ]);
  return {
    result: (await out.read())[0],
    ids: (await getDevices()).map(({ id }) => id),
    skipped: Object.fromEntries(skipped),
  };
}

export function isRunning(pid) {
  try {
    return !/\) Z /.test(readFileSync(`/proc/${pid}/stat`, 'utf8'));
  } catch {
    return false;
  }
}
