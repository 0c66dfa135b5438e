/** Device globals: variables of a program that the host reads and writes by name. */
import { types } from 'node:util';
import { bind, CL, copyMemory, hostMemory, OpenCLError } from '../../../ffi/internal.js';
import type { cl_program } from '../../../ffi/internal.js';
import { bytesOf, checkTransferSize } from '../../base/host-array.js';
import { checkCount, checkOptions, checkText, mismatch } from '../../base/input.js';
import type { BoardDescription } from '../../format/board-description.js';
import { elementType, type TypedArray } from '../../language/element.js';
import { backingOf } from '../../runtime/device/index.js';
import { place, submit } from '../../runtime/queue/index.js';
import type { CommandOptions, Completion, Route, Run } from '../../runtime/queue/index.js';
import { absentFromDriver } from './kernel-info.js';
import type { Loaded } from './load.js';
import type { LoadedProgram } from './program.js';

export interface GlobalOptions extends CommandOptions {
  /** Where to start in the variable, in elements. */
  readonly offset?: number;
}

/** Some bytes of a variable, on their way in one direction. */
interface Transfer<Result> {
  readonly direction: 'read' | 'write';
  readonly bytes: Uint8Array;
  readonly elementSize: number;
  readonly result: Result;
}

/** `cl_intel_global_variable_access` is not in Khronos's registry. */
const calls = {
  read: 'clEnqueueReadGlobalVariableINTEL',
  write: 'clEnqueueWriteGlobalVariableINTEL',
};
// prettier-ignore
const signature: Parameters<typeof bind>[1] = ['int32',
  ['void *', 'void *', 'void *', 'uint32', 'uint64', 'uint64', 'void *', 'uint32', 'void *', 'void *'], 'result'];

/** Throws if the host cannot reach what a program declares. Gives a way to its handle, for when it is resident. */
export function declarationsOf(
  { native, onBoard }: Loaded,
  kind: 'pipes' | 'globals',
  caller: string,
): () => cl_program {
  const obstacle = onBoard?.obstacles[kind];
  if (obstacle) throw new OpenCLError('CL_INVALID_OPERATION', `${caller}: ${obstacle}`);
  if (!native && !onBoard) throw absentFromDriver(caller);
  return () => (native ?? onBoard?.native())?.handle as cl_program;
}

/** Intel's runtime checks none of this. */
function assertAllowed(
  { globals = [] }: BoardDescription,
  name: string,
  direction: Transfer<unknown>['direction'],
  end: number,
): void {
  const caller = `${direction}Global`;
  const found = globals.find((one) => one.name === name);
  if (!found) {
    const names = globals.map((one) => one.name).join(', ') || 'none';
    const message = `${caller}: the program has no device global '${name}'. It has: ${names}`;
    throw new OpenCLError('CL_INVALID_ARG_VALUE', message);
  }
  if (!found.hostAccess.includes(direction)) {
    const message = `${caller}: the host may not ${direction} '${name}', whose host access is '${found.hostAccess}'`;
    throw new OpenCLError('CL_INVALID_OPERATION', message);
  }
  if (end > found.size)
    throw new RangeError(`${caller}: '${name}' has ${found.size} bytes, but this ends at ${end}.`);
}

function transfer<Result>(
  program: LoadedProgram,
  given: unknown,
  options: unknown,
  { direction, bytes, elementSize, result }: Transfer<Result>,
): Completion<Result> {
  const caller = `${direction}Global`;
  const name = checkText(given, `${caller}: the name`);
  const checked = checkOptions(options, ['offset', 'queue', 'after'], caller);
  const offset = checkCount(checked.offset ?? 0, `${caller}: 'offset'`) * elementSize;
  const placement = place(program.owner, checked, caller);
  const { device } = placement.queue;
  program.assertUsable(caller, placement.queue.owner);
  const part = program.parts.find((one) => one.device === device);
  if (!part)
    throw new TypeError(
      `${caller}: the program was not built for ${device.name}, the device of this queue.`,
    );
  const handle = declarationsOf(part, 'globals', caller);
  const { driver } = backingOf(device);
  const address = driver.cl.clGetExtensionFunctionAddressForPlatform(
    driver.handle,
    calls[direction],
  );
  if (!address || !driver.cl.inProcess) {
    const message = `${caller}: ${device.name} has no device globals (cl_intel_global_variable_access). Use a buffer`;
    throw new OpenCLError('CL_INVALID_OPERATION', message);
  }
  const { length } = bytes;
  const description = part.onBoard?.description;
  if (description) assertAllowed(description, name, direction, offset + length);

  // The driver keeps pointers to the data and to the name, which follows it.
  const block = Buffer.concat([bytes, Buffer.from(`${name}\0`)]);
  const call = bind(address, signature);
  const open = (): Run<Result> => {
    let memory: ReturnType<typeof hostMemory> | undefined;
    const go: Route['go'] = (queue, event) => {
      const { address: data } = (memory ??= hostMemory(block.length));
      copyMemory(data, block, block.length);
      const range = [length, offset, data] as const;
      const status = call(
        queue,
        handle(),
        data + BigInt(length),
        CL.NON_BLOCKING,
        ...range,
        0,
        null,
        event,
      );
      if (status === 0) return;
      const message = `${caller}: the driver refused ${length} bytes at ${offset} of '${name}'. Is that a device global of the program, and so large?`;
      throw new OpenCLError(status as number, message);
    };
    return {
      route: () => ({ waits: 'nowhere', go }),
      result() {
        if (memory && direction === 'read') copyMemory(bytes, memory.address, length);
        return result;
      },
      cleanUp: () => memory?.free(),
    };
  };
  return submit(program.owner, placement, { name: caller, accesses: [], uses: program, open });
}

export function readGlobal(
  program: LoadedProgram,
  name: unknown,
  spec: unknown,
  length: unknown,
  options: unknown,
): Completion<TypedArray> {
  const { size, scalar } = elementType(spec, 'readGlobal');
  const count = checkCount(length, 'readGlobal: the length');
  const bytes = new Uint8Array(checkTransferSize(count * size, 'readGlobal'));
  const result = new (scalar?.array ?? Uint8Array)(bytes.buffer);
  return transfer(program, name, options, { direction: 'read', bytes, elementSize: size, result });
}

export function writeGlobal(
  program: LoadedProgram,
  name: unknown,
  data: unknown,
  options: unknown,
): Completion {
  if (!types.isTypedArray(data)) throw mismatch('writeGlobal', 'a typed array', data);
  return transfer(program, name, options, {
    direction: 'write',
    bytes: bytesOf(data, 'writeGlobal'),
    elementSize: data.BYTES_PER_ELEMENT,
    result: undefined,
  });
}
