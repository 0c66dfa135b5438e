import { setTimeout } from 'node:timers/promises';
import { createContext, getDevice, partitionDevice } from 'clhost';
import { CL, encodeStruct } from 'clhost/ffi';
import { discover } from 'clhost/icd';
import { adoptBuffer, adoptContext, adoptQueue, enqueueNative, nativeHandle } from 'clhost/interop';
import { afterAll, describe, expect, onTestFinished, test } from 'vitest';
import { basics } from '../../support/contexts.js';
import { needs } from '../../support/prerequisites.js';

const context = await createContext();
const program = await context.build(basics);
const { shift } = program.kernels;
const [device] = context.devices;
const { platforms } = await discover();
const { cl } = platforms.find(({ handle }) => handle === nativeHandle(device.platform));
afterAll(() => context.close());

/** One number or handle from a `clGet...Info` function. */
function ask(call, handle, name) {
  const answer = new BigUint64Array(1);
  cl[call](handle, name, 8, answer, null);
  return answer[0];
}

/** What foreign code does: `y = y * 2 + k`, with a kernel and arguments of its own. */
function shiftNatively(queue, memory, k, length = 1) {
  const kernel = nativeHandle(shift);
  cl.clSetKernelArg(kernel, 0, 4, Int32Array.of(k));
  cl.clSetKernelArg(kernel, 1, 8, BigUint64Array.of(memory));
  const global = BigUint64Array.of(BigInt(length));
  cl.clEnqueueNDRangeKernel(queue, kernel, 1, null, global, null, 0, null, null);
}

async function readNatively(memory, length) {
  const data = new Int32Array(length);
  const queue = nativeHandle(context.queue);
  await cl.offThread.clEnqueueReadBuffer(queue, memory, 1, 0, data.byteLength, data, 0, null, null);
  return [...data];
}

function foreignBuffer(data, owner = nativeHandle(context)) {
  const flags = CL.MEM_READ_WRITE | CL.MEM_COPY_HOST_PTR;
  return cl.clCreateBuffer(owner, flags, data.byteLength, data);
}

describe('handles out', () => {
  test('are the objects that the driver knows', () => {
    const [own, queue] = [nativeHandle(context), nativeHandle(context.queue)];
    const memory = nativeHandle(context.allocate(Int32Array, 1));
    expect(ask('clGetContextInfo', own, CL.CONTEXT_DEVICES)).toBe(nativeHandle(device));
    expect(ask('clGetCommandQueueInfo', queue, CL.QUEUE_CONTEXT)).toBe(own);
    expect(ask('clGetMemObjectInfo', memory, CL.MEM_CONTEXT)).toBe(own);
    expect(ask('clGetKernelInfo', nativeHandle(shift), CL.KERNEL_PROGRAM)).toBe(
      nativeHandle(program, device),
    );
    expect(nativeHandle(shift, device)).toBe(nativeHandle(shift));
    expect(nativeHandle(context.allocate(Int32Array, 0))).toBeNull();
  });

  test("a kernel's arguments can be set without disturbing launches", async () => {
    const [ours, theirs] = [context.allocate(Int32Array, 1), context.allocate(Int32Array, 1)];
    shift({ global: 1 }, 1, ours);
    await enqueueNative(context, { writes: [theirs] }, (q, _, [y]) => shiftNatively(q, y, 50));
    shift({ global: 1 }, 1, ours);
    expect([...(await ours.read()), ...(await theirs.read())]).toEqual([3, 50]);
  });

  test.each([
    ['a buffer', (buffer) => buffer],
    ['a part of a buffer', (buffer) => buffer.subBuffer(0, 4)],
  ])('%s that was retained is never given to a new buffer', async (_name, choose) => {
    const memory = await context.scope(async () => {
      const handle = nativeHandle(choose(await context.upload(new Int32Array(1000).fill(7))));
      cl.clRetainMemObject(handle);
      return handle;
    });
    for (let round = 0; round < 4; round++) await context.allocate(Int32Array, 1000).fill(9);
    expect(await readNatively(memory, 4)).toEqual([7, 7, 7, 7]);
    cl.clReleaseMemObject(memory);
  });

  test('an image can be filled by foreign code', async () => {
    await needs('images');
    const image = await context.uploadImage({
      width: 1,
      height: 1,
      data: new Uint8ClampedArray(4),
    });
    const [origin, region] = [0n, 1n].map((size) => new BigUint64Array(3).fill(size));
    enqueueNative(context, { writes: [image] }, (queue, _, [memory]) => {
      expect(memory).toBe(nativeHandle(image));
      cl.clEnqueueFillImage(
        queue,
        memory,
        Float32Array.of(1, 0, 0, 1),
        origin,
        region,
        0,
        null,
        null,
      );
    });
    expect([...(await image.read())]).toEqual([255, 0, 0, 255]);
  });

  test('are refused for what is disposed, closed or foreign', async () => {
    const own = await createContext();
    const buffer = own.allocate(Int32Array, 1);
    buffer.dispose();
    expect(() => nativeHandle(buffer)).toThrow('nativeHandle: the buffer is disposed.');
    await own.close();
    expect(() => nativeHandle(own)).toThrow(/closed/);
    expect(() => nativeHandle(own.queue)).toThrow(/closed/);
    expect(() => nativeHandle(program, 'cpu')).toThrow(/one of `program.devices`/);
    for (const value of [null, 1n, {}, () => {}, { devices: [device] }]) {
      expect(() => nativeHandle(value)).toThrow(/needs a platform, device, context/);
    }
  });
});

describe('handles in', () => {
  const foreignContext = (on = device) =>
    cl.clCreateContext(null, 1, BigUint64Array.of(nativeHandle(on)), null, null);

  test("work as our own, and closing leaves the caller's references alone", async () => {
    const handle = foreignContext();
    const queueHandle = cl.clCreateCommandQueue(handle, nativeHandle(device), 2);
    const memory = foreignBuffer(Int32Array.of(1, 2), handle);
    const counts = () => [
      ask('clGetContextInfo', handle, CL.CONTEXT_REFERENCE_COUNT),
      ask('clGetMemObjectInfo', memory, CL.MEM_REFERENCE_COUNT),
    ];
    const before = counts();

    const adopted = await adoptContext(handle, { libraryRoot: false });
    const queue = adoptQueue(adopted, queueHandle);
    const y = adoptBuffer(adopted, memory, Int32Array);
    expect(adopted.devices[0]).toBe(device);
    expect([adopted, queue, y].map((item) => nativeHandle(item))).toEqual([
      handle,
      queueHandle,
      memory,
    ]);
    expect([queue.profiling, queue.outOfOrder, y.length]).toEqual([true, false, 2]);
    (await adopted.build(basics)).kernels.shift({ global: 2, queue }, 1, y);
    await adopted.close();

    // A driver may let go of a finished command's objects a little later.
    await expect.poll(counts, { timeout: 20_000 }).toEqual(before);
    const data = new Int32Array(2);
    await cl.offThread.clEnqueueReadBuffer(queueHandle, memory, 1, 0, 8, data, 0, null, null);
    expect([...data]).toEqual([3, 5]);
    cl.clReleaseMemObject(memory);
    cl.clReleaseCommandQueue(queueHandle);
    cl.clReleaseContext(handle);
  });

  test("outlive the caller's references", async () => {
    const handle = foreignContext();
    const memory = foreignBuffer(Int32Array.of(4), handle);
    const adopted = await adoptContext(handle);
    const y = adoptBuffer(adopted, memory, 'int');
    cl.clReleaseMemObject(memory);
    cl.clReleaseContext(handle);
    expect([...(await y.read())]).toEqual([4]);
    await adopted.close();
  });

  test('a buffer is never given to a new one after it is disposed', async () => {
    const memory = foreignBuffer(new Int32Array(1024).fill(7));
    adoptBuffer(context, memory, Int32Array).dispose();
    for (let round = 0; round < 4; round++) await context.allocate(Int32Array, 1024).fill(9);
    expect(await readNatively(memory, 2)).toEqual([7, 7]);
    cl.clReleaseMemObject(memory);
  });

  test('one handle adopted twice, and a foreign part of it, keep call order across queues', async () => {
    const step = context.subBufferAlignment;
    const memory = foreignBuffer(new Int32Array(step / 2));
    const region = encodeStruct('cl_buffer_region', { origin: step, size: 8 });
    const partHandle = cl.clCreateSubBuffer(memory, 0, CL.BUFFER_CREATE_TYPE_REGION, region);
    const [part, first, second] = [partHandle, memory, memory].map((handle) =>
      adoptBuffer(context, handle, Int32Array),
    );
    const event = context.createUserEvent();
    first.fill(5, { after: event });
    const reads = [second, part, part.subBuffer(0, 1)].map((buffer) =>
      buffer.read({ length: 1, queue: context.createQueue() }),
    );
    await setTimeout(20);
    event.complete();
    expect((await Promise.all(reads)).map(([value]) => value)).toEqual([5, 5, 5]);
    for (const handle of [partHandle, memory]) cl.clReleaseMemObject(handle);
  });

  test('a handle of our own comes back as a buffer of the same length', async () => {
    const original = await context.upload(Int32Array.of(1, 2, 3));
    const again = adoptBuffer(context, nativeHandle(original), Uint32Array);
    original.dispose();
    expect(await again.read()).toEqual(Uint32Array.of(1, 2, 3));
  });

  test('a context on a sub-device has that as its device', async () => {
    await needs('a device that can be divided');
    const [part] = await partitionDevice(await getDevice(), { byCounts: [1] });
    const handle = foreignContext(part);
    const adopted = await adoptContext(handle);
    onTestFinished(() => adopted.close());
    cl.clReleaseContext(handle);
    expect(adopted.devices.map((own) => nativeHandle(own))).toEqual([
      ask('clGetContextInfo', handle, CL.CONTEXT_DEVICES),
    ]);
    expect([...(await adopted.allocate(Int32Array, 1).read())]).toEqual([0]);
  });

  test('are refused with the reason', async () => {
    const other = await createContext();
    onTestFinished(() => other.close());
    const odd = context.allocate('uchar', 6);
    const { liveBytes } = context;
    await expect(adoptContext(0n)).rejects.toThrow(/a bigint that is not zero/);
    await expect(adoptContext(Buffer.alloc(8))).rejects.toThrow(/toHandle/);
    await expect(adoptContext(1n, { devices: [] })).rejects.toThrow(/no option 'devices'/);
    expect(() => adoptQueue(1n, 1n)).toThrow(/needs a context/);
    expect(() => adoptQueue(other, nativeHandle(context.queue))).toThrow(/another cl_context/);
    expect(() => adoptBuffer(other, nativeHandle(odd), 'uchar')).toThrow(/another cl_context/);
    expect(() => adoptBuffer(context, nativeHandle(odd), 'int')).toThrow(/6 bytes are no whole/);
    odd.dispose();
    await context.finish();
    expect(context.liveBytes).toBeLessThan(liveBytes);
  });
});

describe.each([false, true])('enqueueNative (outOfOrder: %s)', (outOfOrder) => {
  const queue = context.createQueue({ outOfOrder, profiling: true });

  test('keeps call order with the commands around it, on any queue, awaited or not', async () => {
    const y = context.allocate(Int32Array, 1_000_000);
    y.write(new Int32Array(y.length).fill(1));
    shift({ global: 1, queue }, 1, y);
    enqueueNative(context, { writes: [y], queue }, async (handle, _, [memory]) => {
      await setTimeout(20);
      shiftNatively(handle, memory, 2);
    });
    shift({ global: 1 }, 3, y);
    expect([...(await y.read({ length: 1 }))]).toEqual([19]);
  });

  test('keeps its buffers alive, and makes a later write wait for its read', async () => {
    const [from, to] = [await context.upload(Int32Array.of(6)), context.allocate(Int32Array, 1)];
    const after = context.createUserEvent();
    enqueueNative(context, { reads: [from], writes: [to], queue, after }, (handle, [a], [b]) =>
      cl.clEnqueueCopyBuffer(handle, a, b, 0, 0, 4, 0, null, null),
    );
    from.fill(0);
    from.dispose();
    await setTimeout(20);
    after.complete();
    expect([...(await to.read())]).toEqual([6]);
  });

  test('an error fails the command and the next read of what it was to write', async () => {
    const y = context.allocate(Int32Array, 1);
    const error = new Error('status -7');
    const command = enqueueNative(context, { writes: [y], queue }, () => {
      throw error;
    });
    await expect(y.read()).rejects.toMatchObject({ cause: error });
    await expect(command).rejects.toBe(error);
  });

  test('that fails ends only when what it had enqueued has', async () => {
    const y = context.allocate(Int32Array, 1);
    const [event, kernel] = [new BigUint64Array(1), nativeHandle(program.kernels.spin)];
    const command = enqueueNative(context, { writes: [y], queue }, (handle, _, [memory]) => {
      cl.clSetKernelArg(kernel, 0, 8, BigUint64Array.of(memory));
      cl.clEnqueueNDRangeKernel(
        handle,
        kernel,
        1,
        null,
        BigUint64Array.of(1n),
        null,
        0,
        null,
        event,
      );
      throw new Error('half done');
    });
    await expect(command).rejects.toThrow('half done');
    const status = ask('clGetEventInfo', event[0], CL.EVENT_COMMAND_EXECUTION_STATUS);
    expect([Number(status), command.profile]).toEqual([CL.COMPLETE, undefined]);
    cl.clReleaseEvent(event[0]);
  });

  test('its profile spans the foreign commands', async () => {
    const event = new BigUint64Array(1);
    const y = context.allocate(Int32Array, 100_000);
    const command = enqueueNative(context, { writes: [y], queue }, (handle, _, [memory]) =>
      cl.clEnqueueFillBuffer(handle, memory, Int32Array.of(1), 4, 0, y.byteLength, 0, null, event),
    );
    await command;
    const time = (name) => ask('clGetEventProfilingInfo', event[0], name);
    expect(command.profile.ended).toBeGreaterThanOrEqual(time(CL.PROFILING_COMMAND_END));
    expect(command.profile.started).toBeLessThanOrEqual(time(CL.PROFILING_COMMAND_START));
    cl.clReleaseEvent(event[0]);
  });
});

test('enqueueNative refuses wrong arguments at once, and calls nothing', () => {
  const gone = context.allocate(Int32Array, 1);
  gone.dispose();
  const never = () => expect.unreachable();
  expect(() => enqueueNative(context.queue, {}, never)).toThrow(/needs a context/);
  expect(() => enqueueNative(context, {})).toThrow(/needs a function/);
  expect(() => enqueueNative(context, { reads: gone }, never)).toThrow(/an array of buffers/);
  expect(() => enqueueNative(context, { writes: [1n] }, never)).toThrow(/writes\[0\] needs/);
  expect(() => enqueueNative(context, { name: 'gemm', reads: [gone] }, never)).toThrow(
    'gemm: the buffer is disposed.',
  );
});
