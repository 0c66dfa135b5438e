/** The child that toolchain/isolation.ts starts. */
import { loadChild } from '../../icd/internal.js';
import { internal } from '../base/internal.js';
import { compileWithDriver } from '../build/toolchain/driver.js';
import type { IsolatedTasks } from '../build/toolchain/isolation.js';
import { reach, type Address } from '../runtime/device/address.js';
import type { Context } from './context.js';
import { createContext } from './create.js';

async function contextAt(address: Address, libraryRoot: string | false = false): Promise<Context> {
  const devices = [await reach(address)];
  return createContext({
    devices,
    libraryRoot,
    compilerMode: 'offline',
    eagerProgramming: false,
    check: false,
  });
}

const tasks: IsolatedTasks = {
  async compile({ address, request, salt, libraryRoot }) {
    const context = await contextAt(address, libraryRoot);
    try {
      return await compileWithDriver(context[internal], context.devices[0], request, { salt });
    } finally {
      // Until here the context is reachable. The garbage collector would close it, and free the program.
      await context.close();
    }
  },
  async load({ address, binary }) {
    await (await contextAt(address)).loadBinary(binary);
  },
};

(await loadChild()).serve(tasks);
