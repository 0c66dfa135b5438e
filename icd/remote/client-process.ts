/** The process that holds PoCL's client, for one server. It makes the calls that it is sent. */
import { Socket } from 'node:net';
import { deserialize } from 'node:v8';
import { Worker } from 'node:worker_threads';
import { addressOf, CL, OpenCLError, queryInteger } from '../../ffi/internal.js';
import type { cl_command_queue, cl_event } from '../../ffi/internal.js';
import { discover } from '../discovery.js';
import type { DriverPlatform } from '../start.js';
import { blockingDescriptor, frame, headerSize } from './messages.js';
import type { Call, Contents, Greeting, Numbered, Reply, Request, Room } from './messages.js';
import { eventOf, Refusals } from './refusals.js';
import { endIfLost, endProcess, type Watched } from './watch.js';

type AnyFunction = (...args: unknown[]) => unknown;

/** A call's arguments, and the memory that they point to. */
interface Prepared {
  readonly args: unknown[];
  readonly rooms: Uint8Array[];
  readonly blocks: Uint8Array[];
}

/** Its event keeps its queue alive. */
interface Transfer {
  readonly event: cl_event;
  readonly contents: Contents;
  readonly prepared: Prepared;
}

function prepare({ args }: Call): Prepared {
  const rooms: Uint8Array[] = [];
  const blocks: Uint8Array[] = [];
  const place = (arg: Uint8Array | Room): Uint8Array => {
    // A copy, as bytes lie in a message at any alignment.
    const block = arg instanceof Uint8Array ? new Uint8Array(arg) : new Uint8Array(arg.room);
    if ('room' in arg) rooms.push(block);
    blocks.push(block);
    return block;
  };
  const convert = (arg: unknown): unknown => {
    if (typeof arg !== 'object' || arg === null || Array.isArray(arg)) return arg;
    if (!('list' in arg)) return place(arg as Room);
    return BigUint64Array.from(arg.list as Room[], (item) => addressOf(place(item)));
  };
  return { args: args.map(convert), rooms, blocks };
}

function failure(error: unknown): Reply {
  if (error instanceof OpenCLError) return { status: error.status };
  throw error;
}

function serve({ cl, devices }: DriverPlatform): void {
  const running = new Map<cl_command_queue, Map<number, Transfer>>();
  const refusals = new Refusals(cl);

  function collect(): Reply {
    const ended: [number, Contents][] = [];
    for (const [queue, transfers] of running) {
      const properties = cl.clGetCommandQueueInfo.bind(null, queue, CL.QUEUE_PROPERTIES);
      const inOrder = !(queryInteger(properties, 8) & CL.QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
      for (const [id, { event, contents }] of transfers) {
        const status = cl.clGetEventInfo.bind(null, event, CL.EVENT_COMMAND_EXECUTION_STATUS);
        if ((queryInteger(status, 4) | 0) <= CL.COMPLETE) {
          cl.clReleaseEvent(event);
          transfers.delete(id);
          ended.push([id, contents]);
        } else if (inOrder) break;
      }
      if (transfers.size === 0) running.delete(queue);
    }
    return { ended };
  }

  function conclude(call: Call, prepared: Prepared, value: unknown): Reply {
    const { rooms, args } = prepared;
    if (refusals.after(call, args)) return { refused: true };
    if (call.transfer === undefined) return { value, contents: rooms };
    const [slot, event] = [args.at(-1), eventOf(args)];
    cl.clRetainEvent(event);
    const contents = rooms.map((room) => (room === slot ? null : room));
    const queue = args[0] as cl_command_queue;
    const transfers = running.get(queue) ?? new Map<number, Transfer>();
    running.set(queue, transfers.set(call.transfer, { event, contents, prepared }));
    return { contents: rooms.map((room) => (room === slot ? room : null)) };
  }

  function start(table: object, call: Call): [Prepared, unknown] {
    const prepared = prepare(call);
    refusals.before(call, prepared.args);
    return [prepared, (Reflect.get(table, call.name) as AnyFunction)(...prepared.args)];
  }

  function answerNow(request: Request): Reply {
    try {
      return request === 'collect' ? collect() : conclude(request, ...start(cl, request));
    } catch (error) {
      return failure(error);
    }
  }

  async function answerLater(call: Call): Promise<Reply> {
    const [prepared, value] = start(cl.offThread, call);
    return conclude(call, prepared, await value);
  }

  /** PoCL calls a read complete though its server never answered, so no reply leaves unchecked. */
  function checked(reply: Reply): Reply {
    for (const { handle } of devices) endIfLost(cl, handle);
    return reply;
  }

  const socket = new Socket({ fd: blockingDescriptor }).on('error', endProcess);
  let received = Buffer.alloc(0);
  // The other side waits for each reply, so no chunk holds more than one request.
  socket.on('data', (chunk) => {
    received = Buffer.concat([received, chunk]);
    if (received.length < headerSize || received.length < headerSize + received.readUInt32LE())
      return;
    const request = deserialize(received.subarray(headerSize)) as Request;
    received = Buffer.alloc(0);
    socket.write(frame(checked(answerNow(request))));
  });
  process.on('message', ({ id, body }: Numbered<Call>) => {
    void answerLater(body)
      .catch(failure)
      .then((reply) => process.send?.({ id, body: checked(reply) }));
  });
}

// An orderly exit would wait for the calls that are blocked.
process.on('disconnect', endProcess).on('uncaughtException', (error) => {
  console.error(error);
  endProcess();
});

const workerData: unknown = JSON.parse(process.env.POCLD_ENDPOINT as string);
const watcher = new Worker(new URL('watch-thread.js', import.meta.url), { workerData });
const platform = (await discover('direct')).platforms.find(({ devices }) => devices[0]);
if (platform) {
  const { handle, info, devices, cl } = platform;
  watcher.postMessage({
    query: cl.addressOf('clGetDeviceInfo'),
    devices: devices.map((device) => device.handle),
  } satisfies Watched);
  serve(platform);
  process.send?.({ platform: { handle, info, devices } } satisfies Greeting);
} else {
  process.send?.({} satisfies Greeting);
}
