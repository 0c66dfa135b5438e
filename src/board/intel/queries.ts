/** What Intel's runtime tells of a board. */
import { bind } from '../../../ffi/internal.js';
import { backingOf, type Device } from '../../runtime/device/index.js';

const DEVICE_CORE_TEMPERATURE_INTELFPGA = 0x40f3;

/** Whether it is the cycle-accurate simulator of Intel's tools, which the runtime lists as a board. */
export function isSimulator(device: Device): boolean {
  const { board } = backingOf(device).traits;
  return board?.programmedBy === 'driver' && board.name === 'SimulatorDevice';
}

export async function intelTemperature(device: Device): Promise<number> {
  const { driver, handle } = backingOf(device);
  const degrees = new Int32Array(1);
  const { clGetDeviceInfo } = driver.cl.offThread;
  await clGetDeviceInfo(handle, DEVICE_CORE_TEMPERATURE_INTELFPGA, 4, degrees, null);
  return degrees[0] as number;
}

export function intelBoardFunction(device: Device, name: string): bigint | undefined {
  const { driver, handle } = backingOf(device);
  const finder = 'clGetBoardExtensionFunctionAddressIntelFPGA';
  const address = driver.cl.clGetExtensionFunctionAddressForPlatform(driver.handle, finder);
  const find = address && bind(address, ['void *', ['str', 'void *'], 'none']);
  return (find && (find(name, handle) as bigint | null)) || undefined;
}
