import { koffi } from './koffi.js';
import { OpenCLError } from './error.js';
import { signatures, type Functions } from './generated/functions.js';
import { bind } from './library.js';
import { callOffThread } from './off-thread.js';
import type { NativeFunction } from './types.js';

export type FunctionName = keyof Functions;

export type OffThreadFunctions = {
  readonly [Name in FunctionName]: (
    ...args: Parameters<Functions[Name]>
  ) => Promise<ReturnType<Functions[Name]>>;
};

/** The OpenCL functions of one platform. Each binds on first use, and throws `OpenCLError`. */
export interface FunctionTable extends Functions {
  /** The same functions, run on another thread with a stack that is deep enough for a compiler. */
  readonly offThread: OffThreadFunctions;
  /** False if the calls are made in another process, where no address of this one means anything. */
  readonly inProcess: boolean;
  /** True if its calls take a lock, which a call by address would miss. */
  readonly isLocked?: boolean;
  /** Where a function is in this process, or null if it is not there. */
  readonly addressOf: (name: FunctionName) => bigint | null;
}

/** The core version that added a function; undefined for an extension's function. */
export function coreVersionOf(name: FunctionName): number | undefined {
  return signatures[name][3];
}

export function failure(name: FunctionName, status: number): OpenCLError {
  return new OpenCLError(status, `${name} failed`, { call: name });
}

function checked(name: FunctionName, address: bigint): NativeFunction {
  const call = bind(address, signatures[name]);
  switch (signatures[name][2]) {
    case 'none':
      return call;
    case 'result':
      return (...args) => {
        const status = call(...args) as number;
        if (status !== 0) throw failure(name, status);
      };
    case 'parameter': {
      const status = new Int32Array(1);
      return (...args) => {
        const value = call(...args, koffi.address(status));
        if (status[0]) throw failure(name, status[0]);
        return value;
      };
    }
  }
}

type Unchecked = (...args: (number | bigint)[]) => number;

const uncheckedByAddress = new Map<bigint, Unchecked>();

/**
 * For the launch path: `name` with every pointer as an integer, which koffi converts faster, and with
 * its status as the result. Undefined if the function cannot be called by its address.
 */
export function unchecked(cl: FunctionTable, name: FunctionName): Unchecked | undefined {
  const address = cl.addressOf(name);
  if (!address || cl.isLocked) return undefined;
  const [result, parameters, status] = signatures[name];
  const integers = parameters.map((type) => (type === 'void *' ? 'uintptr_t' : type));
  const call =
    uncheckedByAddress.get(address) ?? (bind(address, [result, integers, status]) as Unchecked);
  uncheckedByAddress.set(address, call);
  return call;
}

function checkedOffThread(name: FunctionName, address: bigint): NativeFunction {
  const signature = signatures[name];
  return async (...args) => {
    const slot = new Int32Array(1);
    const place = signature[2];
    const all = place === 'parameter' ? [...args, slot] : args;
    const value = await callOffThread(address, signature, all);
    const status = place === 'result' ? (value as number) : slot[0];
    // A failed `clLinkProgram` may still give a program, which has the log and must be released.
    if (status && place === 'parameter' && value)
      throw Object.assign(failure(name, status), { handle: value });
    if (status) throw failure(name, status);
    return place === 'result' ? undefined : value;
  };
}

const binder = Symbol('binder');

interface Lazy {
  readonly [binder]: (name: FunctionName) => NativeFunction;
}

/** The prototype of all tables. Each getter binds its function, and stores it in the table that asked. */
const unbound = {};
for (const name of Object.keys(signatures) as FunctionName[]) {
  Object.defineProperty(unbound, name, {
    get(this: Lazy): NativeFunction {
      const value = this[binder](name);
      Object.defineProperty(this, name, { value });
      return value;
    },
  });
}

export function lazily(make: Lazy[typeof binder]): object {
  return Object.create(unbound, { [binder]: { value: make } }) as object;
}

/** Makes a table from a way to find functions. `driver` names their source in errors. */
export function createFunctionTable(
  driver: string,
  find: FunctionTable['addressOf'],
): FunctionTable {
  const addresses = new Map<FunctionName, bigint | null>();
  const addressOf = (name: FunctionName): bigint | null => {
    if (!addresses.has(name)) addresses.set(name, find(name));
    return addresses.get(name) ?? null;
  };
  const lacking = (name: FunctionName): OpenCLError => {
    const since = coreVersionOf(name);
    const origin = since ? `OpenCL ${since.toFixed(1)}` : 'an extension';
    const message = `${driver} has no ${name}, which is part of ${origin}. Use a driver that has it`;
    return new OpenCLError('CL_INVALID_OPERATION', message, { call: name });
  };
  const direct = lazily((name) => {
    const address = addressOf(name);
    if (address) return checked(name, address);
    return () => {
      throw lacking(name);
    };
  });
  const offThread = lazily((name) => {
    const address = addressOf(name);
    return address ? checkedOffThread(name, address) : () => Promise.reject(lacking(name));
  });
  return Object.assign(direct, { offThread, addressOf, inProcess: true }) as FunctionTable;
}
