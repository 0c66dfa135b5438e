/** Intel's variables for devices that are not there. */
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { createContext, getDevice, getDevices, getPlatforms } from 'clhost';
import { afterEach, describe, expect, test, vi } from 'vitest';
import { evaluate } from '../support/child.js';
import { folderWith } from '../support/folders.js';
import { argumentInfo, cli, elf } from '../support/libraries.js';
import { open, valuesOf } from './support.js';
import { needs } from '../support/prerequisites.js';

const [offline, mpsim, msim] = ['OFFLINE', 'MPSIM', 'MSIM'].map(
  (kind) => `CL_CONTEXT_${kind}_DEVICE_INTELFPGA`,
);
const specDir = 'INTELFPGA_SIM_DEVICE_SPEC_DIR';
const real = (await getDevices()).map(({ name }) => name);
const spec = () =>
  folderWith({
    'board_spec.xml': `<board name="mine" version="20.3"><global_mem name="DDR">
    <interface name="board" address="0x0" size="0x100000"/></global_mem></board>`,
  });
const aocr = (board) => elf({ '.acl.board': board, '.acl.kernel_arg_info.xml': argumentInfo });

async function listed(variables, options?) {
  vi.unstubAllEnvs();
  for (const name in variables) vi.stubEnv(name, variables[name]);
  return (await getDevices(options)).map(({ name }) => name);
}
afterEach(() => vi.unstubAllEnvs());

test('each variable lists its boards, and the first that is set counts', async () => {
  const [simulator, mine] = ['SimulatorDevice (simulated)', 'mine (simulated)'];
  const folder = spec();
  for (const [variables, names] of [
    [{ [offline]: 'a10gx', [mpsim]: '2', [specDir]: folder, [msim]: '1' }, ['a10gx (offline)']],
    [{ [offline]: '+a10gx' }, [...real, 'a10gx (offline)']],
    [{ [offline]: join(folder, 'board_spec.xml') }, ['mine (offline)']],
    [{ [offline]: '+' }, real],
    [{ [offline]: '', [mpsim]: '2', [msim]: '1' }, [...real, simulator, simulator]],
    [{ [mpsim]: '2', [specDir]: folder }, [...real, mine, mine]],
    [{ [specDir]: folder, [msim]: '1' }, [...real, mine]],
    [{ [msim]: 'yes' }, [...real, simulator]],
    [{ [mpsim]: '0' }, real],
  ]) {
    expect(await listed(variables), JSON.stringify(variables)).toEqual(names);
  }
});

test('each has an option, which beats them all', async () => {
  const variables = { [offline]: 'a10gx' };
  expect(await listed(variables, { offlineDevice: 's10gx' })).toEqual(['s10gx (offline)']);
  expect(await listed(variables, { simulatedDevices: 3 })).toHaveLength(real.length + 3);
  expect(await listed(variables, { simulatorSpec: spec() })).toContain('mine (simulated)');
  expect(await listed(variables, { legacySimulator: true })).toHaveLength(real.length + 1);
  expect(await listed(variables, { legacySimulator: false })).toEqual(real);
});

test('bad values are CL_INVALID_VALUE, and say what would do', async () => {
  for (const [variables, message] of [
    [{ [offline]: 'z80' }, /must be a10gx, a10_ref_small, .*but got 'z80'/],
    [{ [mpsim]: 'many' }, /a number of boards/],
    [{ [specDir]: folderWith() }, /Cannot read the board description .*board_spec.xml/],
    [{ [specDir]: folderWith({ 'board_spec.xml': '<board name=""/>' }) }, /name must be a name/],
  ]) {
    await expect(listed(variables)).rejects.toMatchObject({
      code: 'CL_INVALID_VALUE',
      message: expect.stringMatching(message),
    });
  }
});

describe('simulated boards', () => {
  test('are the default device, the same each time, and named as simulated by the command', async () => {
    vi.stubEnv('CLHOST_DEVICE', '');
    const options = { simulatedDevices: 1 };
    expect((await getDevice(undefined, options)).simulated).toBe(true);
    expect(await getDevice(undefined, options)).toBe(
      (await getPlatforms(options)).at(-1).devices.at(-1),
    );
    expect((await cli(['devices'], { env: { [mpsim]: '1' } })).stdout).toContain(
      'SimulatorDevice (simulated)',
    );
  });

  test.each([
    [
      'MPSIM is programmed even in preloaded, and always saves',
      { simulatedDevices: 4 },
      'preloaded',
      ['saved 4', 'restored 4', 'add, lost'],
    ],
    ['MSIM has nothing forced', { legacySimulator: true }, 'online', ['add']],
  ])('%s', async (_, options, compilerMode, expected) => {
    const { load, upload, events } = await open((await getDevices(options)).at(-1), {
      compilerMode,
    });
    const x = await upload(1);
    (await load('add'))(x, 1);
    expect([await valuesOf(x), events]).toEqual([[2], expected]);
  });
});

describe('an offline board', () => {
  const absent = () => getDevice('offline:0', { offlineDevice: 'a10_ref_small' });

  test('alone, loads no driver', async () => {
    await needs("Linux's files and variables");
    const script = `import { readFileSync } from 'node:fs';
      import { createContext } from 'clhost';
      const context = await createContext();
      await context.upload(Int32Array.of(1));
      const libraries = readFileSync('/proc/self/maps', 'utf8').match(/lib(OpenCL|pocl)/);
      console.log(JSON.stringify([context.devices[0].name, context.settings.compilerMode, libraries]));`;
    const env = { [offline]: 'a10gx', CLHOST_DEVICE: undefined };
    expect(await evaluate(script, { env })).toEqual(['a10gx (offline)', 'offline', null]);
  });

  test('is not the default beside a real device, and shares no context with one', async () => {
    const options = { offlineDevice: '+a10gx' };
    expect(await getDevice(undefined, options)).toBe(await getDevice());
    const devices = [await getDevice(), await absent()];
    await expect(createContext({ devices })).rejects.toThrow(
      /offline and present.*CL_INVALID_DEVICE/,
    );
  });

  test('loads its binaries, and refuses launches and those of other boards', async () => {
    const { context } = await open(await absent());
    const { f } = (await context.loadBinary(aocr('a10_ref_small'))).kernels;
    expect(f.parameters).toMatchObject([{ name: 'o', typeName: 'int' }]);
    expect(() => f({ global: 1 }, context.allocate(Int32Array, 1))).toThrow(
      /is not there.*CL_DEVICE_NOT_AVAILABLE/,
    );
    await expect(context.loadBinary(aocr('a10gx'))).rejects.toThrow(
      /board a10gx, but this is a10_ref_small/,
    );
    await expect(context.loadBinary(aocr('a10_ref_small'), { program: true })).rejects.toThrow(
      /is not there/,
    );
    await expect(context.loadBinary(Uint8Array.of(1, 2))).rejects.toThrow(
      /does not describe its kernels/,
    );
  });

  test('keeps buffers in host memory', async () => {
    const { context, upload } = await open(await absent(), { profiling: true });
    const [x, big] = [await upload(1, 2, 3), context.allocate(Int32Array, 3 << 20)];
    const part = big.subBuffer(1024, 4);
    part.fill(7);
    x.copyTo(part, { length: 2 });
    expect([...(await big.read()).subarray(1023, 1029)]).toEqual([0, 1, 2, 7, 7, 0]);
    const pinned = await context.allocatePinned(Int32Array, 3);
    x.copyTo(pinned);
    expect(await pinned.map((array) => [...array])).toEqual([1, 2, 3]);
  });

  test("records a host program's sources under Intel's key", async () => {
    await needs('a POSIX system');
    const warn = vi.spyOn(process, 'emitWarning').mockImplementation(() => {});
    const libraryRoot = folderWith({ stub: aocr('a10_ref_small') });
    const compileCommand = 'cp ../../../stub kernels.aocr && echo';
    const { context, upload } = await open(await absent(), {
      compilerMode: 1,
      libraryRoot,
      compileCommand,
    });
    const x = await upload(5);
    await (await context.build('kernel void foo(){}')).kernels.f({ global: 64, local: 64 }, x);
    expect(await valuesOf(x)).toEqual([5]);
    expect(
      existsSync(join(libraryRoot, '71/28/ac1c937694f5b54a12229f19e4ca3a494c16/build.cmd')),
    ).toBe(true);
    expect(warn.mock.calls[0][0]).toMatch(/KERNELS DO NOT RUN/);
    warn.mockRestore();
  });
});
