/** The child that isolation.ts starts. */
import { loadChild } from '../../icd/internal.js';
import type { Context } from '../context/context.js';
import { createContext } from '../context/create.js';
import { reach, type Address } from '../device/address.js';
import { internal } from '../lifetime/internal.js';
import { driverToolchain } from '../toolchain/driver.js';
import type { IsolatedTasks } from './isolation.js';

async function contextAt(address: Address): Promise<Context> {
  const devices = [await reach(address)];
  return createContext({ devices, compilerMode: 'offline', eagerProgramming: false });
}

const tasks: IsolatedTasks = {
  async compile({ address, request, salt }) {
    const context = await contextAt(address);
    return driverToolchain(context[internal], context.devices[0]).compile(request, { salt });
  },
  async load({ address, binary }) {
    await (await contextAt(address)).loadBinary(binary);
  },
};

(await loadChild()).serve(tasks);
