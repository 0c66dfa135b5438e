import { readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { openLibrary } from 'clhost/ffi';
import { describe, expect, test } from 'vitest';
import { needs, oclgrind, pocl, temporaryFolders } from '../support/prerequisites.js';
import { evaluate, runNode } from '../support/child.js';

needs('Linux', 'PoCL');
const newFolder = temporaryFolders();
const poclName = 'Portable Computing Language';

/** Variables under which only these .icd files, and these libraries, are registered. */
function registering(files, filenames?) {
  const folder = newFolder();
  for (const [name, text] of Object.entries(files)) writeFileSync(join(folder, name), text);
  return { OCL_ICD_VENDORS: folder, OCL_ICD_FILENAMES: filenames, CLHOST_DEVICE: undefined };
}

function survey(env, loader?) {
  return evaluate(
    `import { readFileSync } from 'node:fs';
    import { discover } from 'clhost/icd';
    const { platforms, skipped } = await discover(${JSON.stringify(loader)});
    console.log(JSON.stringify({
      found: platforms.map(({ info, loader, devices }) => [info.name, loader, devices.length]),
      skipped,
      hasLoader: readFileSync('/proc/self/maps', 'utf8').includes('libOpenCL.so'),
    }));`,
    { env },
  );
}

/** Another name for PoCL's library, with accents and spaces in it. */
async function linkToPocl() {
  await openLibrary(pocl);
  const maps = readFileSync('/proc/self/maps', 'utf8');
  const target = maps.match(/\/.*/g).find((path) => basename(path).startsWith('libpocl.so'));
  const folder = join(newFolder(), 'pilote été');
  // PoCL looks for its parts beside the path that it was loaded by.
  symlinkSync(dirname(target), folder);
  return join(folder, basename(target));
}

test("a driver that both routes find appears once, through the system's loader", async () => {
  expect(await survey(registering({ 'pocl.icd': `${pocl}\n` }))).toEqual({
    found: [[poclName, 'system', 1]],
    skipped: [],
    hasLoader: true,
  });
});

test('the direct route takes OCL_ICD_FILENAMES, and does not load libOpenCL', async () => {
  expect(await survey(registering({}, pocl), 'direct')).toEqual({
    found: [[poclName, 'direct', 1]],
    skipped: [],
    hasLoader: false,
  });
});

test("a file that the system's loader cannot read still gives its driver", async () => {
  const { found } = await survey(registering({ 'é.icd': `\uFEFF${await linkToPocl()}\r\n` }));
  expect(found).toEqual([[poclName, 'direct', 1]]);
});

test.each(['system', 'direct'])(
  'a driver with several names appears once by the %s route',
  async (loader) => {
    const link = await linkToPocl();
    const env = registering({ 'a.icd': pocl, 'b.icd': pocl, 'c.icd': link }, `${link}:${pocl}`);
    expect((await survey(env, loader)).found).toEqual([[poclName, loader, 1]]);
  },
);

test('broken entries are skipped with their reasons, and the driver after them is found', async () => {
  const absent = join(newFolder(), 'absent.so');
  const text = join(newFolder(), 'text.so');
  writeFileSync(text, 'This is no library. '.repeat(10));
  const env = registering({
    'a.icd': '',
    'b.icd': absent,
    'c.icd': text,
    'd.icd': 'libm.so.6',
    'e.icd': 'libOpenCL.so.1',
    'z.icd': pocl,
  });
  const entry = (name, library, reason) => ({
    source: join(env.OCL_ICD_VENDORS, name),
    library,
    reason: expect.stringContaining(reason),
  });
  const { found, skipped } = await survey(env, 'direct');
  expect(found).toEqual([[poclName, 'direct', 1]]);
  expect(skipped).toEqual([
    entry('a.icd', undefined, 'empty'),
    entry('b.icd', absent, 'No such file'),
    entry('c.icd', text, 'ELF'),
    entry('d.icd', 'libm.so.6', 'not an OpenCL driver'),
    entry('e.icd', 'libOpenCL.so.1', 'not an OpenCL driver'),
  ]);
});

describe('with two drivers', () => {
  needs('Oclgrind');

  test('each appears once, whichever route found it', async () => {
    const { found } = await survey(registering({ 'a.icd': `\uFEFF${oclgrind}`, 'b.icd': pocl }));
    expect(found).toEqual([
      [poclName, 'system', 1],
      ['Oclgrind', 'direct', 1],
    ]);
  });
});

test('with no driver the lists are empty, and createContext says what to do', async () => {
  const result = await evaluate(
    `import { createContext, getDevices, getPlatforms } from 'clhost';
    const { code, message } = await createContext().catch((error) => error);
    console.log(JSON.stringify({ platforms: await getPlatforms(), devices: await getDevices(), code, message }));`,
    { env: registering({ 'gone.icd': 'libgone.so' }) },
  );
  expect(result).toEqual({
    platforms: [],
    devices: [],
    code: 'CL_DEVICE_NOT_FOUND',
    message: expect.stringMatching(/Found no OpenCL device.*Install.*Skipped libgone\.so/s),
  });
});

test('workers that start PoCL at the same moment all find its device', async () => {
  const worker = `
    const { parentPort, workerData } = require('node:worker_threads');
    import('clhost').then(async ({ getDevices }) => {
      Atomics.add(workerData, 0, 1);
      while (Atomics.load(workerData, 0) < 4) Atomics.wait(workerData, 1, 0, 1);
      parentPort.postMessage((await getDevices()).length);
    });`;
  const counts = await evaluate(
    `import { once } from 'node:events';
    import { Worker } from 'node:worker_threads';
    const options = { eval: true, execArgv: [], workerData: new Int32Array(new SharedArrayBuffer(8)) };
    const workers = Array.from({ length: 4 }, () => new Worker(${JSON.stringify(worker)}, options));
    console.log(JSON.stringify((await Promise.all(workers.map((worker) => once(worker, 'message')))).flat()));`,
    { env: registering({ 'pocl.icd': pocl }) },
  );
  expect(counts).toEqual([1, 1, 1, 1]);
});

describe('clhost devices', () => {
  const devices = (env, ...args) => runNode(['dist/src/cli/main.js', 'devices', ...args], { env });
  const mixed = () => registering({ 'gone.icd': 'libgone.so', 'pocl.icd': pocl });

  test('lists the devices, marks the default, and says what it skipped', async () => {
    const { code, stdout } = await devices(mixed());
    expect(code).toBe(0);
    expect(stdout).toContain(`${poclName} (system loader)`);
    expect(stdout).toMatch(/pocl:0 .*\(default\)\n\s+cpu, \d+ compute units/);
    expect(stdout).toMatch(/Skipped libgone\.so, from .*gone\.icd: .*No such file/);
  });

  test('--json prints the same as data, for the chosen route', async () => {
    const { code, stdout } = await devices(mixed(), '--json', '--loader', 'direct');
    expect(code).toBe(0);
    expect(JSON.parse(stdout)).toMatchObject({
      devices: [
        {
          id: 'pocl:0',
          type: 'cpu',
          default: true,
          info: { addressBits: 64 },
          platform: { name: poclName, loader: 'direct' },
        },
      ],
      skipped: [{ library: 'libgone.so' }],
    });
  });

  test('--help names the options', async () => {
    const { code, stdout } = await devices(registering({}), '--help');
    expect(code).toBe(0);
    expect(stdout).toMatch(/Usage: clhost devices.*--loader.*--json/s);
  });

  test('with no driver fails with advice and no stack trace, but --json gives an empty list', async () => {
    const plain = await devices(registering({}));
    expect(plain).toMatchObject({ code: 1, stdout: '' });
    expect(plain.stderr).toMatch(/^clhost: Found no OpenCL device.*Install/);
    expect(plain.stderr).not.toMatch(/^\s+at /m);
    const json = await devices(registering({}), '--json');
    expect([json.code, JSON.parse(json.stdout).devices]).toEqual([0, []]);
  });
});
