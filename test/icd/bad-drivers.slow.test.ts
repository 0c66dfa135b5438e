import { spawn } from 'node:child_process';
import { readdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import {
  deviceIds,
  isRunning,
  machineWith,
  needsBadIcds,
  survey,
} from '../support/bad-icd/index.js';
import { root } from '../support/child.js';
import { writeFiles } from '../support/folders.js';
import { cc } from '../support/prerequisites.js';

needsBadIcds();

const each = (table, make) =>
  Object.fromEntries(Object.entries(table).map(([name, value]) => [name, make(value, name)]));
const named = (table) => each(table, (_, name) => name);
const matching = (table) => each(table, (pattern) => expect.stringMatching(pattern));
const problemsOf = ({ problems }, field) =>
  Object.fromEntries(problems.map((problem) => [problem.subject.split(' ')[0], problem[field]]));

const refusing = {
  'no-entry': /not an OpenCL driver/,
  'no-platform': /reports no platform/,
  'start-error': /failed to start: clIcdGetPlatformIDsKHR.*CL_OUT_OF_HOST_MEMORY/,
  'device-list-error': /failed to start: clGetDeviceIDs.*CL_OUT_OF_RESOURCES/,
  'device-error': /failed to start: clGetDeviceInfo.*CL_OUT_OF_HOST_MEMORY/,
  'huge-count': /nonsense: 4294967280 platforms or devices/,
  'huge-answer': /nonsense: an answer of 1099511627776 bytes/,
  'null-device': /nonsense: a null device/,
  'no-units': /nonsense: maxComputeUnits is 0/,
  'odd-bits': /nonsense: addressBits is 7/,
};

test('drivers that return errors or nonsense are skipped with their reasons, even without a probe', async () => {
  const machine = machineWith(named(refusing));
  const direct = await machine.run(survey, {
    CLHOST_DRIVERS: [...Object.keys(refusing), 'pocl'].join(),
  });
  expect(direct).toEqual({ result: 42, ids: ['pocl:0'], skipped: matching(refusing) });
  // The system's loader asks for the devices itself, and may die of these two.
  for (const name of ['huge-count', 'null-device'])
    rmSync(join(machine.folder, `vendors/${name}.icd`));
  expect(await machine.run(survey)).toMatchObject({ result: 42, ids: ['pocl:0'] });
});

test('doctor gives those drivers their reasons, and finds that PoCL works', async () => {
  const some = ['no-entry', 'start-error', 'huge-answer', 'no-units'];
  const reasons = {
    ...Object.fromEntries(some.map((name) => [name, refusing[name]])),
    'no-device': /has no device/,
  };
  const diagnosis = await machineWith(named(reasons)).diagnose();
  expect(problemsOf(diagnosis, 'reason')).toEqual(matching(reasons));
  expect(diagnosis).toMatchObject({ code: 0, healthy: true, defaultDevice: 'pocl:0' });
});

test("where the system's loader crashes, doctor blames the registered drivers", async () => {
  const machine = machineWith({ a: 'crash-on-load' });
  const { code, problems } = await machine.diagnose({ CLHOST_DRIVERS: 'system' });
  expect([code, problems[0]]).toMatchObject([
    1,
    {
      subject: expect.stringMatching(/^system/),
      fix: expect.stringMatching(/faulty drivers/),
    },
  ]);
});

test('a library that cannot be loaded gets the cause, and a fix that names what to install', async () => {
  const machine = machineWith();
  const at = (file) => join(machine.folder, file);
  const library = (file, text, ...flags) =>
    cc(['-shared', '-fPIC', '-xc', '-', '-o', at(file), ...flags], text);
  const linking = (name) => [`-L${machine.folder}`, '-Wl,--no-as-needed', `-l${name}`];
  machine.register('gone', at('libigdrcl.so'));

  const foreign = readFileSync(machine.compile('foreign'));
  foreign.writeUInt16LE(243, 18);
  writeFileSync(at('libforeign.so'), foreign);
  machine.register('foreign', at('libforeign.so'));

  library('libpart.so', '');
  machine.register('needy', machine.compile('needy', 'none', { flags: linking('part') }));
  rmSync(at('libpart.so'));

  // As with conda's libstdc++: the process has an old library, and the driver has a new one beside it.
  writeFiles(machine.folder, { 'old/map': 'OLD { *; };', map: 'NEW { *; };' });
  for (const place of ['', 'old/'])
    library(
      `${place}libbase.so`,
      'int base;',
      '-Wl,-soname,libbase.so',
      `-Wl,--version-script=${at(`${place}map`)}`,
    );
  writeFiles(machine.folder, { 'use.c': 'extern int base; int *use = &base;' });
  machine.register(
    'picky',
    machine.compile('picky', 'none', { flags: [at('use.c'), ...linking('base')] }),
  );

  const CLHOST_DRIVERS = 'gone,foreign,needy,picky';
  const diagnosis = await machine.diagnose({ LD_PRELOAD: at('old/libbase.so'), CLHOST_DRIVERS });
  expect(diagnosis.problems.pop().subject).toBe('The default device');
  expect(problemsOf(diagnosis, 'reason')).toEqual(
    matching({
      'intel-gpu': /^It is missing/,
      foreign: /another architecture: riscv64/,
      needy: /lacks a dependency, libpart\.so/,
      picky: /needs a newer libbase\.so/,
    }),
  );
  const fixes = problemsOf(diagnosis, 'fix');
  expect(fixes).toEqual(
    matching({
      'intel-gpu': /apt install intel-opencl-icd.*gone\.icd/,
      foreign: `the ${process.arch} build`,
      needy: /package that has libpart\.so/,
      picky: /LD_PRELOAD=/,
    }),
  );
  const [, LD_PRELOAD] = fixes.picky.split('LD_PRELOAD=');
  expect(await machine.run(deviceIds, { LD_PRELOAD, CLHOST_DRIVERS: 'picky' })).toEqual([
    'picky:0',
  ]);
});

describe('a driver that crashes or hangs', () => {
  const crashing = {
    'crash-on-load': /crashes as it starts \(SIGSEGV\)/,
    'exit-on-load': /crashes as it starts \(exit status 0\)/,
    'wild-handle': /crashes as it starts \(SIGSEGV\)/,
  };
  const hanging = each(
    { 'hang-on-load': 0, 'hang-on-start': 0, 'hang-in-query': 0 },
    () => /hangs as it starts/,
  );
  const probing = { CLHOST_PROBE_DRIVERS: '1' };

  test('takes down an application that turns probing off', async () => {
    const { signal } = await machineWith({ bad: 'crash-on-load' }).runToExit(deviceIds);
    expect(signal).toBe('SIGSEGV');
  });

  test('is named by doctor, after which an application that probes runs on PoCL at no cost', async () => {
    const fatal = { ...crashing, ...hanging };
    const machine = machineWith(named(fatal));
    const CLHOST_PROBE_TIMEOUT = '10000';
    const diagnosis = await machine.diagnose({ CLHOST_PROBE_TIMEOUT });
    expect(problemsOf(diagnosis, 'reason')).toEqual(matching(fatal));
    expect(problemsOf(diagnosis, 'fix')).toEqual(
      each(fatal, () => expect.stringContaining('Update or reinstall')),
    );
    expect(diagnosis).toMatchObject({ code: 1, healthy: false, defaultDevice: 'pocl:0' });
    expect(
      Object.fromEntries(diagnosis.drivers.map((driver) => [driver.name, driver])),
    ).toMatchObject({
      'crash-on-load': { status: 'crashed', details: [expect.anything(), 'last words'] },
      'hang-on-load': { status: 'hung' },
      pocl: { status: 'started', devices: [{ id: 'pocl:0', status: 'works' }] },
    });

    // With no child process to be had, only what is remembered can let this pass.
    const result = await machine.run(survey, {
      ...probing,
      CLHOST_PROBE_TIMEOUT,
      CLHOST_NO_CHILD: '1',
    });
    expect(result).toEqual({ result: 42, ids: ['pocl:0'], skipped: matching(fatal) });
    expect(
      machine
        .loads()
        .map(([name]) => name)
        .sort(),
    ).toEqual(Object.keys(fatal).sort());
    expect(machine.loads().filter(([, pid]) => isRunning(pid))).toEqual([]);
  });

  test('is probed by option, once, and again when its file changes', async () => {
    const machine = machineWith({ bad: 'crash-on-load' });
    const start = () =>
      machine.run(async ({ configureDrivers, getDevices }) => {
        configureDrivers({ probe: true });
        return (await getDevices()).map(({ id }) => id);
      });
    expect([await start(), await start()]).toEqual([['pocl:0'], ['pocl:0']]);
    // By the system's loader, and then directly.
    expect(machine.loads()).toHaveLength(2);
    machine.compile('bad', 'none');
    expect(await start()).toEqual(['bad:0', 'pocl:0']);
  });

  test('gets another try when it is given more time', async () => {
    const machine = machineWith({ bad: 'hang-on-start' });
    const reasonAfter = (CLHOST_PROBE_TIMEOUT) =>
      machine.run(async ({ getSkippedDrivers }) => (await getSkippedDrivers())[0].reason, {
        ...probing,
        CLHOST_DRIVERS: 'bad',
        CLHOST_PROBE_TIMEOUT,
      });
    expect(await reasonAfter('100')).toMatch(/in 0.1 s\.$/);
    expect(await reasonAfter('50')).toMatch(/in 0.1 s\. That is remembered/);
    expect(await reasonAfter('200')).toMatch(/in 0.2 s\.$/);
  });

  test('has its verdict stored in version 1, and one that is damaged or newer is replaced', async () => {
    const machine = machineWith({ bad: 'crash-on-load' });
    const start = () => machine.run(deviceIds, { ...probing, CLHOST_DRIVERS: 'bad' });
    await start();
    const folder = join(machine.folder, 'cache/clhost/drivers');
    const file = join(folder, readdirSync(folder)[0]);
    const library = join(machine.folder, 'libbad.so');
    const { size, mtimeMs, ctimeMs } = statSync(library);
    const files = [{ path: library, size, modified: mtimeMs, changed: ctimeMs }];
    const verdict = { version: 1, library, files, cause: 'SIGSEGV', timeout: 15_000 };
    for (const text of ['{"vers', JSON.stringify({ ...verdict, version: 2, cause: null })]) {
      expect(JSON.parse(readFileSync(file, 'utf8'))).toEqual(verdict);
      writeFileSync(file, text);
      expect(await start()).toEqual([]);
    }
    expect(machine.loads()).toHaveLength(3);
  });

  test('is kept out even where no verdict can be stored', async () => {
    const machine = machineWith({ bad: 'crash-on-load' });
    const XDG_CACHE_HOME = join(machine.folder, 'loads');
    expect(
      await machine.run(deviceIds, { ...probing, CLHOST_DRIVERS: 'bad', XDG_CACHE_HOME }),
    ).toEqual([]);
  });

  test('is not loaded if a probe that was demanded cannot start, which is an error', async () => {
    const machine = machineWith({ bad: 'crash-on-load' });
    const message = await machine.run(({ getDevices }) => {
      process.execPath = '/absent/node';
      return getDevices().catch((error) => error.message);
    }, probing);
    expect(message).toMatch(/cannot start a child process: .*ENOENT/);
  });

  test('does not outlive an application that exits during the probe', async () => {
    const machine = machineWith({ bad: 'hang-in-query' });
    await machine.runToExit(
      async ({ getDevices }) => {
        const { statSync } = process.getBuiltinModule('node:fs');
        setInterval(
          () => statSync(process.env.BAD_ICD_LOADS).size && setTimeout(process.exit, 500),
          50,
        );
        await getDevices();
      },
      { ...probing, CLHOST_DRIVERS: 'bad', CLHOST_PROBE_TIMEOUT: '100000' },
    );
    await expect.poll(() => isRunning(machine.loads()[0][1]), { timeout: 60_000 }).toBe(false);
  });

  test('does not outlive an application that is killed during the probe', async () => {
    const machine = machineWith({ bad: 'hang-on-start' });
    const env = {
      ...process.env,
      ...machine.env,
      ...probing,
      CLHOST_DRIVERS: 'bad',
      CLHOST_PROBE_TIMEOUT: '100000',
    };
    const application = spawn(process.execPath, ['dist/src/cli/main.js', 'devices'], {
      cwd: root,
      env,
    });
    onTestFinished(() => void application.kill());
    await expect.poll(machine.loads, { timeout: 60_000 }).toHaveLength(1);
    application.kill('SIGKILL');
    await expect.poll(() => isRunning(machine.loads()[0][1]), { timeout: 60_000 }).toBe(false);
  });
});

test("a driver that calls the system's loader as it starts does not deadlock", async () => {
  const machine = machineWith({ again: 'reenter' });
  for (const CLHOST_DRIVERS of [undefined, 'again,pocl'])
    expect((await machine.run(deviceIds, { CLHOST_DRIVERS })).sort()).toEqual([
      'again:0',
      'pocl:0',
    ]);
});
