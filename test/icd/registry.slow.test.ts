import { join } from 'node:path';
import { configureDrivers, createContext, getLiveObjects } from 'clhost';
import { describe, expect, test } from 'vitest';
import { deviceIds, machineWith, needsBadIcds } from '../support/bad-icd/index.js';
import { evaluate, root } from '../support/child.js';
import { folderWith, writeFiles } from '../support/folders.js';
import { drivers, needs } from '../support/prerequisites.js';
import { useTestIcd } from '../support/test-icd/index.js';

async function configured({ configureDrivers, getDevices }, options) {
  configureDrivers(options);
  return (await getDevices()).map(({ id }) => id);
}

describe('selecting drivers', () => {
  needsBadIcds();

  test('loads only those, in their order, and not the system loader', async () => {
    const machine = machineWith({ a: 'none', b: 'none', c: 'crash-on-load' });
    const result = await machine.run(
      async ({ getDevice, getDevices }) => ({
        ids: (await getDevices()).map(({ id }) => id),
        first: (await getDevice()).id,
        mapped: process.report.getReport().sharedObjects.filter((path) => /OpenCL|pocl/.test(path)),
      }),
      { CLHOST_DRIVERS: ' B, a ,b' },
    );
    expect(result).toEqual({ ids: ['b:0', 'a:0'], first: 'b:0', mapped: [] });
    expect(machine.loads().map(([name]) => name)).toEqual(['b', 'a']);
  });

  test("takes an .icd file's name, a library's name or a path, and the option beats the variable", async () => {
    const machine = machineWith({ b: 'none' });
    machine.register('Acme GPU', machine.compile('a'));
    const selection = [
      'acme gpu',
      machine.compile('c', 'none', { file: 'pilote, été.so' }),
      'libb.so',
    ];
    const ids = await machine.run(configured, { CLHOST_DRIVERS: 'pocl' }, { drivers: selection });
    expect(ids).toEqual(['a:0', 'c:0', 'b:0']);
    expect(await machine.run(configured, {}, { drivers: [] })).toEqual([]);
  });

  test('that do not exist gives an error with the names that do, and what to install', async () => {
    const message = await machineWith().run(
      ({ createContext }) => createContext().catch((error) => error.message),
      { CLHOST_DRIVERS: 'intel-gpu' },
    );
    expect(message).toMatch(
      /Found no OpenCL device. Repair the selected.*selected: intel-gpu.*There are: system, pocl.*apt install intel-opencl-icd.*clhost doctor/s,
    );
  });

  test("rules out loader: 'system', unless that is selected too", async () => {
    const ask = ({ getDevice }) =>
      getDevice('pocl:0', { loader: 'system' }).then(
        ({ platform }) => platform.loader,
        (error) => error.message,
      );
    const machine = machineWith();
    expect(await machine.run(ask, { CLHOST_DRIVERS: 'pocl' })).toMatch(
      /would load drivers that are not selected/,
    );
    expect(await machine.run(ask, { CLHOST_DRIVERS: 'system' })).toBe('system');
  });
});

describe('where drivers come from', () => {
  needsBadIcds();

  test("the application's libraries and folders follow the system's, wherever it was moved to", async () => {
    const machine = machineWith();
    writeFiles(machine.folder, { 'my app/b.icd': '\uFEFFlib/libb.so\r\n', 'my app/lib/.keep': '' });
    machine.compile('b', 'none', { file: 'my app/lib/libb.so' });
    const paths = [machine.compile('a'), join(machine.folder, 'my app')];
    expect(await machine.run(configured, {}, { paths })).toEqual(['pocl:0', 'a:0', 'b:0']);
    const env = { CLHOST_DRIVER_PATHS: paths.join(':'), CLHOST_DRIVERS: 'b' };
    expect(await machine.run(deviceIds, env)).toEqual(['b:0']);
  });

  test('a library that is not at its path is loaded by its name', async () => {
    const machine = machineWith();
    machine.compile('moved');
    machine.register('moved', '/absent/libmoved.so');
    expect(await machine.run(deviceIds, { LD_LIBRARY_PATH: machine.folder })).toContain('moved:0');
  });

  test("NVIDIA's library is found on the library path with nothing to register it, unless OCL_ICD_VENDORS is set", async () => {
    const machine = machineWith();
    machine.compile('standin', 'none', { file: 'libnvidia-opencl.so.1' });
    const env = { LD_LIBRARY_PATH: machine.folder };
    expect(await machine.run(deviceIds, { ...env, OCL_ICD_VENDORS: undefined })).toContain(
      'standin:0',
    );
    // A file that names no library registers nothing.
    machine.register('nvidia', '');
    expect(await machine.run(deviceIds, env)).toEqual(['pocl:0']);
    expect(await machine.run(deviceIds, { ...env, CLHOST_DRIVERS: 'nvidia' })).toEqual([
      'standin:0',
    ]);
  });

  describe("Intel's FPGA emulator", () => {
    needs('Intel CPU', 'Intel FPGA emulator');

    test('is found beside the CPU runtime, and loaded only by name', async () => {
      const machine = machineWith();
      machine.register('intel', drivers['Intel CPU'].library);
      const types = async ({ getDevices }) => (await getDevices()).map(({ type }) => type);
      expect(await machine.run(types)).toEqual(['cpu', 'cpu']);
      expect(await machine.run(types, { CLHOST_DRIVERS: 'intel-fpga-emulator' })).toEqual([
        'accelerator',
      ]);
    });
  });

  describe('a second PoCL', () => {
    needs('PoCL 3.1', 'PoCL 7.1');

    test('is skipped, as it would crash the process, and doctor says so', async () => {
      const machine = machineWith();
      machine.register('pocl', drivers['PoCL 7.1'].library);
      const env = { CLHOST_DRIVER_PATHS: drivers['PoCL 3.1'].library };
      const result = await machine.run(
        async ({ getDevices, getSkippedDrivers }) => [
          (await getDevices()).map(({ info }) => info.driverVersion),
          (await getSkippedDrivers()).map(({ reason }) => reason),
        ],
        env,
      );
      expect(result).toEqual([['7.1'], [expect.stringContaining('Another copy')]]);
      expect((await machine.diagnose(env)).problems).toMatchObject([{ reason: result[1][0] }]);
    });
  });
});

describe('parameters', () => {
  needsBadIcds();

  test('reach their own driver as it loads and no other, stay set, and go at the shutdown', async () => {
    const result = await machineWith({ a: 'none', b: 'none' }).run(
      async ({ configureDrivers, getDevices, shutDownDrivers }) => {
        const parameters = {
          a: { BAD_ICD_DEVICE: 'given' },
          pocl: { POCL_DEVICES: 'pthread pthread' },
        };
        configureDrivers({ parameters });
        const devices = (await getDevices()).map(({ id, name }) =>
          id.startsWith('pocl') ? id : name,
        );
        const variables = () => [process.env.BAD_ICD_DEVICE, process.env.POCL_DEVICES];
        const during = variables();
        await shutDownDrivers();
        return { devices, during, after: variables() };
      },
      { BAD_ICD_DEVICE: 'inherited' },
    );
    expect(result).toEqual({
      devices: ['given', 'inherited', 'pocl:0', 'pocl:1'],
      during: ['given', 'pthread pthread'],
      after: ['inherited', null],
    });
  });

  test('reach a driver from a worker', async () => {
    const worker = `import('clhost').then(async ({ configureDrivers, getDevice }) => {
      configureDrivers({ drivers: ['a'], parameters: { a: { BAD_ICD_DEVICE: 'été' } } });
      console.log(JSON.stringify((await getDevice()).name));
    })`;
    const script = `import { Worker } from 'node:worker_threads';
      new Worker(${JSON.stringify(worker)}, { eval: true, execArgv: [] });`;
    expect(await evaluate(script, { env: machineWith({ a: 'none' }).env })).toBe('été');
  });

  test('that come after their driver has started give a warning', async () => {
    const { stderr } = await machineWith().runToExit(async (clhost) => {
      await clhost.getDevices();
      await clhost.shutDownDrivers();
      clhost.configureDrivers({ parameters: { pocl: { POCL_DEVICES: 'basic' } } });
      await clhost.getDevices();
    });
    expect(stderr).toMatch(/CLHOST_PARAMETERS.*has started before/);
  });
});

describe('starting and shutting down', () => {
  needsBadIcds();

  test('a shutdown waits for the contexts to be closed, and the next request scans again', async () => {
    const machine = machineWith();
    const result = await machine.run(
      async ({ configureDrivers, createContext, getDevices, shutDownDrivers }, library) => {
        const { writeFileSync } = process.getBuiltinModule('node:fs');
        const ids = async () => (await getDevices()).map(({ id }) => id);
        const refusal = async (call) =>
          Promise.resolve()
            .then(call)
            .catch((error) => error.message);
        const context = await createContext();
        writeFileSync(`${process.env.OCL_ICD_VENDORS}/new.icd`, library);
        const refusals = [await refusal(shutDownDrivers), await refusal(configureDrivers)];
        const before = await ids();
        await context.close();
        await shutDownDrivers();
        const after = await ids();
        const buffer = await (await createContext()).upload(Int32Array.of(7));
        return { refusals, before, after, read: [...(await buffer.read())] };
      },
      {},
      machine.compile('new'),
    );
    expect(result).toEqual({
      refusals: [
        expect.stringContaining('a context is open'),
        expect.stringContaining('shutDownDrivers'),
      ],
      before: ['pocl:0'],
      after: ['pocl:0', 'new:0'],
      read: [7],
    });
  });

  test('a shutdown during the start lets it finish, and the next start has the new options', async () => {
    const lists = await machineWith({ a: 'none' }).run(async (clhost) => {
      clhost.configureDrivers({ drivers: ['pocl'] });
      const [first, shutdown] = [clhost.getDevices(), clhost.shutDownDrivers()];
      clhost.configureDrivers({ drivers: ['a'] });
      const [old, fresh] = await Promise.all([first, clhost.getDevices(), shutdown]);
      return [old, fresh].map((devices) => devices.map(({ id }) => id));
    });
    expect(lists).toEqual([['pocl:0'], ['a:0']]);
  });

  test('CLHOST_STARTUP_DELAY names the process, and waits before any driver is loaded', async () => {
    const machine = machineWith({ a: 'none' });
    const { stderr } = await machine.runToExit(
      ({ getDevices }) => {
        const { error } = console;
        // The second starts with the message. It gives a driver the time to load, if one wrongly does.
        console.error = (message) => (error(message), setTimeout(process.exit, 1000));
        getDevices();
      },
      { CLHOST_STARTUP_DELAY: '600' },
    );
    expect(stderr).toMatch(/process \d+ waits 600 s/);
    expect(machine.loads()).toEqual([]);
    expect(
      await machine.run(deviceIds, { CLHOST_STARTUP_DELAY: '0.01', CLHOST_DRIVERS: 'a' }),
    ).toEqual(['a:0']);
  });

  test('a wrong variable is an error that names it, until it is corrected', async () => {
    const messages = await machineWith().run(async ({ getDevices }) => {
      const messages = [];
      for (const name of ['CLHOST_PROBE_DRIVERS', 'CLHOST_PROBE_TIMEOUT', 'CLHOST_STARTUP_DELAY']) {
        process.env[name] = '-2';
        messages.push(
          await getDevices().catch(({ message }) => message.startsWith(`${name} must be`)),
        );
        process.env[name] = '';
      }
      return [...messages, (await getDevices()).length];
    });
    expect(messages).toEqual([true, true, true, 1]);
  });
});

test.each([
  [{ driver: ['pocl'] }, "no option 'driver'"],
  [{ drivers: 'pocl' }, "'drivers' needs an array"],
  [{ drivers: [''] }, "'drivers' needs names or paths"],
  [{ paths: ['a\0b'] }, "'paths' needs names or paths"],
  [{ paths: [new URL('data:,x')] }, "'paths' needs names or paths"],
  [{ parameters: { pocl: 'POCL_DEVICES=basic' } }, "'parameters.pocl' needs an object"],
  [{ parameters: { pocl: { 'A=B': 'c' } } }, 'names of variables'],
  [{ parameters: { pocl: { A: 1 } } }, "'parameters.pocl.A' needs a string"],
  [{ probe: 1 }, "'probe' must be true or false"],
  [{ probeTimeout: Infinity }, "'probeTimeout' needs milliseconds"],
])('configureDrivers refuses %j', (options, message) => {
  expect(() => configureDrivers(options)).toThrow(message);
});

describe('includeUnavailable', () => {
  const { run } = useTestIcd();

  test('shows unavailable devices, and still prefers an available one', async () => {
    const result = await run(
      async ({ getDevice, getDevices }) => {
        const options = { includeUnavailable: true };
        const devices = [
          ...(await getDevices(options)),
          await getDevice('gpu', options),
          await getDevice(undefined, options),
        ];
        return devices.map(({ id }) => id);
      },
      { devices: ['gpu unavailable', 'cpu'] },
    );
    expect(result).toEqual(['test:0', 'test:1', 'test:0', 'test:1']);
  });

  test('lets clhost build compile for one', async () => {
    const folder = folderWith({ 'f.cl': 'kernel void f() {}' });
    const args = [join(root, 'dist/src/cli/main.js'), 'build', join(folder, 'f.cl'), '--json'];
    const report = await run(
      (_, args) =>
        JSON.parse(process.getBuiltinModule('child_process').execFileSync(process.execPath, args)),
      { devices: ['gpu unavailable'], argument: args },
    );
    expect(report).toMatchObject({ device: 'test:0', files: [{ kernels: ['f'] }] });
  });
});

test('getLiveObjects counts what open contexts hold', async () => {
  const context = await createContext();
  const program = await context.build('kernel void f(global int *o) {}');
  const buffers = [context.allocate(Int32Array, 4), context.allocate(Uint8Array, 5)];
  await context.finish();
  expect(getLiveObjects()).toEqual({
    counts: { context: 1, queue: 1, buffer: 2, program: 1 },
    bytes: 21,
  });
  for (const object of [program, buffers[0]]) object.dispose();
  expect(getLiveObjects()).toEqual({
    counts: { context: 1, queue: 1, buffer: 1, program: 0 },
    bytes: 5,
  });
  await context.close();
  expect(getLiveObjects()).toEqual({
    counts: { context: 0, queue: 0, buffer: 0, program: 0 },
    bytes: 0,
  });
});
