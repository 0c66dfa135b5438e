/** What stands in for the driver of an offline board: buffers in host memory, and no kernels. */
import { addressOf, copyMemory, decodeStructs, OpenCLError } from '../../ffi/internal.js';
import type { FunctionTable, Pointer } from '../../ffi/internal.js';

export function offlineDriver(): FunctionTable {
  const buffers = new Map<bigint, Buffer>();
  let lastHandle = 0n;
  const keep = (bytes: Buffer): bigint => (buffers.set(++lastHandle, bytes), lastHandle);
  const range = (handle: bigint, offset: number, size: number): Buffer =>
    (buffers.get(handle) as Buffer).subarray(offset, offset + size);
  const nothing = (): void => undefined;
  const zeros = (size: number, value: Pointer): void => {
    if (value) copyMemory(value, new Uint8Array(size), size);
  };

  /** Each is over by the time it returns. Its queue and its events are left out here. */
  const commands = {
    clEnqueueMarkerWithWaitList: nothing,
    clEnqueueBarrierWithWaitList: nothing,
    clEnqueueUnmapMemObject: nothing,
    clEnqueueReadBuffer: (from: bigint, _: number, offset: number, size: number, host: Pointer) =>
      copyMemory(host, addressOf(range(from, offset, size)), size),
    clEnqueueWriteBuffer: (to: bigint, _: number, offset: number, size: number, host: Pointer) =>
      copyMemory(addressOf(range(to, offset, size)), host, size),
    clEnqueueCopyBuffer: (from: bigint, to: bigint, start: number, offset: number, size: number) =>
      range(from, start, size).copy(range(to, offset, size)),
    clEnqueueFillBuffer(to: bigint, source: Pointer, width: number, offset: number, size: number) {
      const pattern = new Uint8Array(width);
      copyMemory(pattern, source, width);
      range(to, offset, size).fill(pattern);
    },
  };

  const functions: Record<string, (...args: never[]) => unknown> = {
    clCreateContext: () => ++lastHandle,
    clCreateCommandQueue: () => ++lastHandle,
    clCreateBuffer: (_context: bigint, _flags: number, size: number, host: Uint8Array | null) =>
      keep(host ? Buffer.from(host.buffer, host.byteOffset, size) : Buffer.alloc(size)),
    clEnqueueMapBuffer: (_queue: bigint, handle: bigint) =>
      addressOf(buffers.get(handle) as Buffer),
    clCreateSubBuffer(whole: bigint, _flags: number, _type: number, region: Buffer) {
      const [{ origin, size } = { origin: 0, size: 0 }] = decodeStructs('cl_buffer_region', region);
      return keep(range(whole, Number(origin), Number(size)));
    },
    clReleaseMemObject: (handle: bigint) => void buffers.delete(handle),
    clReleaseContext: nothing,
    clReleaseCommandQueue: nothing,
    clReleaseEvent: nothing,
    clFlush: nothing,
    clFinish: nothing,
    // Zero is `CL_COMPLETE`.
    clGetEventInfo: (_event: bigint, _name: number, size: number, value: Pointer) =>
      zeros(size, value),
    clGetEventProfilingInfo: (_event: bigint, _name: number, size: number, value: Pointer) =>
      zeros(size, value),
    clGetDeviceInfo: nothing,
    clGetPlatformInfo: nothing,
  };
  for (const [name, command] of Object.entries<(...args: never[]) => unknown>(commands)) {
    functions[name] = (_queue, ...args) => {
      command(...args);
      const event = (args as Pointer[]).at(-1);
      if (event) copyMemory(event, BigUint64Array.of(++lastHandle), 8);
    };
  }

  const call = (name: string | symbol, args: never[]): unknown => {
    const message = `An offline board has no ${String(name)}. Use a device that is present`;
    const found = functions[name as string];
    if (!found) throw new OpenCLError('CL_DEVICE_NOT_AVAILABLE', message);
    return found(...args);
  };
  const offThread = new Proxy(
    {},
    {
      get:
        (_, name) =>
        (...args: never[]) =>
          Promise.resolve().then(() => call(name, args)),
    },
  );
  return new Proxy(
    { offThread, addressOf: () => null },
    {
      get: (own, name): unknown =>
        Reflect.get(own, name) ??
        (String(name).startsWith('cl') ? (...args: never[]) => call(name, args) : undefined),
    },
  ) as unknown as FunctionTable;
}
