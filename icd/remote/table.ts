/** A function table whose calls are made in a client's process. */
import { CL, copyMemory, createFunctionTable, failure, OpenCLError } from '../../ffi/internal.js';
import type { FunctionName, FunctionTable, Pointer } from '../../ffi/internal.js';
import type { Client } from './client.js';
import type { Call, Contents, Reply, Room } from './messages.js';
import { isTransfer, observers, rules, type Region } from './pointers.js';

/** A large transfer goes in pieces, so that copying one never holds up the event loop for long. */
const pieceSize = 1024 * 1024;

const refusal =
  'The server refused a command, and PoCL does not tell why. The usual causes are a lack of memory, and a launch without the `local` that its kernel requires';

/** Throws if the array has been detached. */
function bytesOf(view: ArrayBufferView, start = 0, size = view.byteLength): Uint8Array {
  return new Uint8Array(view.buffer, view.byteOffset + start, size);
}

function within(pointer: Pointer, start: number, size: number): Pointer {
  if (typeof pointer === 'bigint') return pointer + BigInt(start);
  return pointer && bytesOf(pointer, start, size);
}

/** Copies a region into `bytes`, or if the driver fills it, the other way. */
function copy(region: Region, bytes: Uint8Array): void {
  const { size, startOf } = region.rows ?? { size: region.size, startOf: () => 0 };
  for (let row = 0; row * size < region.size; row++) {
    const [host, part] = [within(region.pointer, startOf(row), size), bytes.subarray(row * size)];
    if (region.filled) copyMemory(host, part, size);
    else copyMemory(part, host, size);
  }
}

function pack(region: Region, rooms: Region[]): Room | Uint8Array {
  if (region.filled) {
    rooms.push(region);
    return { room: region.size };
  }
  const bytes = new Uint8Array(region.size);
  copy(region, bytes);
  return bytes;
}

function unpack(contents: Contents, rooms: readonly Region[]): void {
  for (const [index, bytes] of contents.entries()) if (bytes) copy(rooms[index] as Region, bytes);
}

export function remoteTable(client: Client): FunctionTable {
  /** The rooms of the transfers that are under way. */
  const transfers = new Map<number, readonly Region[]>();
  let lastId = 0;

  function callOf(name: FunctionName, given: readonly unknown[], rooms: Region[]): Call {
    const pointers = rules[name]?.(given, table) ?? {};
    const args = given.map((arg, place) => {
      const target = place in pointers ? pointers[place] : pointers[place - given.length];
      if (target === undefined) return ArrayBuffer.isView(arg) ? bytesOf(arg) : arg;
      if (target === null || typeof target === 'number') return target;
      if (!arg) return null;
      if (!Array.isArray(target)) return pack(target, rooms);
      return { list: target.map((item) => pack(item, rooms)) };
    });
    return { name, args, transfer: isTransfer(name) && !args[2] ? ++lastId : undefined };
  }

  function collect(): void {
    for (const [id, contents] of client.ask('collect').ended ?? []) {
      unpack(contents, transfers.get(id) ?? []);
      transfers.delete(id);
    }
  }

  function conclude({ name, transfer }: Call, reply: Reply, rooms: readonly Region[]): unknown {
    if (reply.status) throw failure(name, reply.status);
    if (reply.refused) {
      // The caller now frees the memory of the transfers that have ended.
      collect();
      throw new OpenCLError('CL_INVALID_OPERATION', refusal, { call: name });
    }
    unpack(reply.contents ?? [], rooms);
    if (transfer !== undefined) transfers.set(transfer, rooms);
    if (transfers.size > 0 && observers.includes(name)) collect();
    return reply.value;
  }

  function callNow(name: FunctionName, ...args: unknown[]): unknown {
    const rooms: Region[] = [];
    const call = callOf(name, args, rooms);
    return conclude(call, client.ask(call), rooms);
  }

  async function callLater(name: FunctionName, ...args: unknown[]): Promise<unknown> {
    const rooms: Region[] = [];
    const call = callOf(name, args, rooms);
    return conclude(call, await client.askLater(call), rooms);
  }

  function inPieces(name: 'clEnqueueReadBuffer' | 'clEnqueueWriteBuffer') {
    return async (...args: Parameters<FunctionTable[typeof name]>): Promise<void> => {
      const [queue, buffer, , offset, total, host, waitCount, waitList, event] = args;
      for (let start = 0, end = Number(total); start < end; start += pieceSize) {
        const size = Math.min(pieceSize, end - start);
        const piece = [Number(offset) + start, size, within(host, start, size)];
        const events = [waitCount, waitList, start + size === end ? event : null];
        await callLater(name, queue, buffer, CL.BLOCKING, ...piece, ...events);
      }
    };
  }

  const bound = (call: typeof callNow): object =>
    Object.fromEntries(
      Object.keys(rules).map((name) => [name, call.bind(null, name as FunctionName)]),
    );
  const lacking = createFunctionTable('A device on a server', () => null);
  const table = {
    __proto__: lacking,
    inProcess: false,
    ...bound(callNow),
    offThread: {
      __proto__: lacking.offThread,
      ...bound(callLater),
      clEnqueueReadBuffer: inPieces('clEnqueueReadBuffer'),
      clEnqueueWriteBuffer: inPieces('clEnqueueWriteBuffer'),
    },
  } as unknown as FunctionTable;
  return table;
}
