import { inspect } from 'node:util';
import { createContext, getDevice, getDevices, getPlatforms } from 'clhost';
import { expect, test } from 'vitest';
import { evaluate } from '../support/child.js';
import { basics, collectGarbage, detach, onBothRoutes } from '../support/contexts.js';
import { needs } from '../support/prerequisites.js';

onBothRoutes('contexts', basics, ({ loader, context, kernels }) => {
  const [device] = context.devices;

  test.each([
    [{ devices: [] }, 'CL_INVALID_VALUE'],
    [{ compilerMode: 'sometimes' }, 'CL_INVALID_VALUE'],
    [{ profiling: 'yes' }, 'CL_INVALID_VALUE'],
    [{ loader: 'magic' }, 'CL_INVALID_VALUE'],
    [{ devices: [{ name: 'gpu' }] }, 'CL_INVALID_DEVICE'],
    [{ devices: [null] }, 'CL_INVALID_DEVICE'],
    [{ type: 'fpga' }, 'CL_INVALID_DEVICE_TYPE'],
    [{ type: 'custom' }, 'CL_DEVICE_NOT_FOUND'],
  ])('refuses %j with %s', async (options, code) => {
    await expect(
      createContext(options.devices ? options : { loader, ...options }),
    ).rejects.toMatchObject({
      name: code === 'CL_DEVICE_NOT_FOUND' ? 'OpenCLError' : 'TypeError',
      code,
    });
  });

  test('is made by list or by type', async () => {
    for (const options of [{ devices: [device, device] }, { type: device.type, loader }]) {
      const made = await createContext(options);
      expect(made.devices[0]).toBe(device);
      expect(new Set(made.devices).size).toBe(made.devices.length);
      await made.close();
    }
  });

  test('finds a device by id or by part of its name, and lists the candidates otherwise', async () => {
    expect(await getDevices({ loader })).toContain(device);
    expect(await getPlatforms({ loader, type: device.type })).toContain(device.platform);
    expect(await getDevice(device.id.toUpperCase(), { loader })).toBe(device);
    expect(await getDevice(device.name.slice(1).toUpperCase(), { loader })).toBe(device);
    await expect(getDevice('abacus', { loader })).rejects.toThrow(`${device.id} (${device.type}`);
  });

  test('prints its objects by their public fields', () => {
    const buffer = context.allocate('float4', 2);
    expect(inspect(buffer)).toBe("DeviceBuffer { type: 'float4', length: 2, disposed: false }");
    expect(inspect(buffer.fill(1))).toBe("Completion { status: 'pending' }");
    expect(inspect(context)).toContain(device.id);
  });

  test('finishes work on objects that were disposed in flight', async () => {
    const queue = context.createQueue();
    const program = await context.build(basics);
    const y = context.allocate(Int32Array, 1);
    const gate = kernels.spin({ global: 1 }, y);
    program.kernels.shift({ global: 1, queue, after: gate }, 5, y);
    const read = y.read({ queue });
    for (const object of [y, y, program, queue]) object[Symbol.dispose]();
    expect(() => program.kernels.shift({ global: 1 }, 5, null)).toThrow(/the program is disposed/);
    expect([...(await read)]).toEqual([7]);
  });

  test('waits for work at close, then refuses more', async () => {
    const own = await createContext({ loader });
    const y = await own.upload(Int32Array.of(4));
    const [read, build] = [y.read(), own.build(basics)];
    await Promise.all([own.close(), own[Symbol.asyncDispose]()]);
    expect([read.status, (await build).disposed, y.disposed, own.liveBytes]).toEqual([
      'complete',
      true,
      true,
      0,
    ]);
    expect(() => y.read()).toThrow(/context was closed/);
    expect(() => own.allocate('int', 1)).toThrow(/context is closed/);
    await expect(own.build(basics)).rejects.toMatchObject({ code: 'CL_INVALID_CONTEXT' });
  });

  test('frees everything at close even when it reports a failure', async () => {
    const own = await createContext({ loader });
    const into = new Int32Array(1);
    own.allocate(Int32Array, 1).read(into);
    detach(into);
    await expect(own.close()).rejects.toThrow(/detached/);
    expect(own.liveBytes).toBe(0);
    await own.close();
  });

  test('frees forgotten buffers, but not one that a view or a command still needs', async () => {
    const own = await createContext({ loader });
    for (let i = 0; i < 10; i++) own.allocate(Uint8Array, 1000);
    const view = (await own.upload(Int32Array.of(-1))).as('uint').as('uchar');
    const read = own
      .allocate(Int32Array, 1)
      .read({ after: kernels.spin({ global: 1 }, context.allocate('int', 1)) });
    await collectGarbage();
    expect([...(await read), ...(await view.read())]).toEqual([0, 255, 255, 255, 255]);
    await collectGarbage();
    expect(own.liveBytes).toBe(view.byteLength);
    await own.close();
  });

  test('disposes of what a scope made and did not return', async () => {
    const made = [];
    const make = () => (made.push(context.allocate('int', 1)), made.at(-1));
    const scope = context.scope(async () => {
      make();
      const { shift } = (await context.build(basics)).kernels;
      const inner = context.scope(() => [make(), make()][1]);
      return { nested: [inner.as('uint')], shift };
    });
    const bystander = context.allocate('int', 1);
    const { shift } = await scope;
    expect(made.map(({ disposed }) => disposed)).toEqual([true, true, false]);
    await shift({ global: 1 }, 1, bystander);
    expect(() => context.scope(() => make().fill('x'))).toThrow(TypeError);
    expect(await context.scope(() => make().read())).toEqual(Int32Array.of(0));
    expect(made.slice(3).map(({ disposed }) => disposed)).toEqual([true, true]);
  });

  test('shares buffers between two devices, and builds for one of them', async () => {
    await needs('a device of PoCL');
    const script = `
      import { createContext, getDevices } from 'clhost';
      const all = await getDevices({ loader: '${loader}', type: 'cpu' });
      const context = await createContext({ devices: all.filter(({ id }) => id.startsWith('pocl:')) });
      const second = context.createQueue({ device: context.devices[1] });
      const source = ${JSON.stringify(basics)};
      const both = await context.loadBinary(await (await context.build(source)).binaries());
      const only = await context.build(source, { devices: [second.device] });
      const y = await context.upload(Int32Array.of(1));
      both.kernels.shift({ global: 1 }, 1, y);
      both.kernels.shift({ global: 1, queue: second }, 0, y);
      only.kernels.shift({ global: 1, queue: second }, 1, y);
      let refusal;
      try { only.kernels.shift({ global: 1 }, 1, y); } catch (error) { refusal = error.message; }
      const mixed = await context.loadBinary([(await both.binaries())[0], new Uint8Array(99)]).catch((e) => e);
      console.log(JSON.stringify([(await y.read())[0], refusal, mixed.builds.map(({ code }) => code)]));`;
    const twice = device.name.startsWith('pthread') ? 'pthread pthread' : 'cpu cpu';
    expect(await evaluate(script, { env: { POCL_DEVICES: twice } })).toEqual([
      13,
      expect.stringContaining('not built for'),
      ['CL_SUCCESS', 'CL_INVALID_BINARY'],
    ]);
  });
});

test('warns once when buffers nearly fill the device', async () => {
  await needs('a device of PoCL');
  const script = `
    import { createContext } from 'clhost';
    const codes = [];
    process.on('warning', ({ code }) => codes.push(code));
    const context = await createContext({ type: 'cpu' });
    const count = context.devices[0].info.globalMemSize / context.maxAllocation;
    for (let i = 0; i <= count; i++) context.allocate('char', context.maxAllocation, { zero: false });
    await context.close();
    console.log(JSON.stringify(codes));`;
  expect(await evaluate(script, { env: { POCL_MEMORY_LIMIT: '1' } })).toEqual(['CLHOST_MEMORY']);
});
