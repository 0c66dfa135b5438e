/** The child in which the doctor uses devices. */
import { configure, loadChild, type DriverSettings } from '../../icd/internal.js';
import { createContext } from '../context/create.js';
import { reach, type Address } from '../device/address.js';
import { getDevice } from '../device/selection.js';

const source = 'kernel void triple(global int *x) { x[get_global_id(0)] *= 3; }';

async function tryDevice(address: Address): Promise<'works' | 'no-compiler'> {
  const device = await reach(address);
  const context = await createContext({ devices: [device], libraryRoot: false });
  const input = Int32Array.from({ length: 64 }, (_, index) => index);
  const buffer = await context.upload(input);
  // A board's external compiler can take hours.
  const compiles = device.info.compilerAvailable && !context.settings.compileCommand;
  if (compiles)
    await (await context.build(source)).kernel('triple')({ global: input.length }, buffer);
  if ((await buffer.read()).some((value, index) => value !== index * (compiles ? 3 : 1)))
    throw new Error('The results are wrong.');
  return compiles ? 'works' : 'no-compiler';
}

/** Starts all drivers together, as an application does. */
async function chooseDevice(options: Partial<DriverSettings>): Promise<string> {
  configure(options);
  return (await getDevice()).id;
}

const tasks = { tryDevice, chooseDevice };
export type DoctorTasks = typeof tasks;

(await loadChild()).serve(tasks);
