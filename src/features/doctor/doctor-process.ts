/** The child in which the doctor uses devices. */
import { configure, loadChild, type DriverSettings, type Examined } from '../../../icd/internal.js';
import { createContext } from '../../context/create.js';
import { getDevice } from '../../context/devices.js';
import { reach, type Address } from '../../runtime/device/address.js';
import { wrapPlatform, type Device } from '../../runtime/device/index.js';
import { serverPlatforms } from '../../runtime/device/servers.js';

type Options = Partial<DriverSettings>;
type Status = 'works' | 'no-compiler';

const source = 'kernel void triple(global int *x) { x[get_global_id(0)] *= 3; }';

async function runKernel(device: Device): Promise<Status> {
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

const tryDevice = async (address: Address): Promise<Status> => runKernel(await reach(address));

/** Of the one server in `CLHOST_SERVERS`. No local driver starts in this process. */
async function listServer(options: Options): Promise<Examined['platforms']> {
  configure(options);
  return (await serverPlatforms(undefined)).map(({ info, devices }) => ({
    info,
    devices: devices.map((device) => device.info),
  }));
}

async function tryRemoteDevice([options, index]: [Options, number]): Promise<Status> {
  configure(options);
  const [platform] = await serverPlatforms(undefined);
  const device = platform && wrapPlatform(platform, 'child')[1][index];
  if (!device) throw new Error('The server no longer has it.');
  return runKernel(device);
}

/** Starts all drivers together, as an application does. */
async function chooseDevice(options: Options): Promise<string> {
  configure(options);
  return (await getDevice()).id;
}

const tasks = { tryDevice, listServer, tryRemoteDevice, chooseDevice };
export type DoctorTasks = typeof tasks;

(await loadChild()).serve(tasks);
