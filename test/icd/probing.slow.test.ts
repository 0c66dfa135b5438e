import { createHash } from 'node:crypto';
import { chmodSync, mkdirSync, readdirSync, rmSync, statSync, utimesSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { withProcessLock } from '../../ffi/process-lock.js';
import { machineWith, needsBadIcds } from '../support/bad-icd/index.js';
import { writeFiles } from '../support/folders.js';

needsBadIcds();

const byDefault = { CLHOST_PROBE_DRIVERS: undefined };
const verdictFolder = ({ folder }) => join(folder, 'cache/clhost/drivers');

/** What an application finds, by which route, what it is warned of, and how many children it starts. */
async function application({ getDevices, getSkippedDrivers }, disguise) {
  const outcome = { children: 0, warnings: [] };
  const channels = process.getBuiltinModule('node:diagnostics_channel');
  channels.subscribe('child_process', () => outcome.children++);
  process.on('warning', ({ code, message }) => outcome.warnings.push(`${code} ${message}`));
  Object.assign(process, disguise?.process);
  Object.assign(process.versions, disguise?.versions);
  const devices = (await getDevices()).map(({ id, platform }) => `${id} ${platform.loader}`);
  const skipped = (await getSkippedDrivers()).map(({ library }) => library.replace(/.*\//, ''));
  await new Promise(setImmediate);
  return { ...outcome, devices: devices.sort(), skipped };
}

const start = (machine, variables?, disguise?) =>
  machine.run(application, { ...byDefault, ...variables }, disguise);

test('a healthy machine keeps its route, and pays for one child, once', async () => {
  const machine = machineWith({ a: 'none' });
  const variables = { CLHOST_DRIVER_PATHS: machine.compile('own') };
  const devices = ['a:0 system', 'own:0 direct', 'pocl:0 system'];
  const healthy = { devices, skipped: [], warnings: [] };
  expect(await start(machine, variables)).toEqual({ ...healthy, children: 1 });
  expect(await start(machine, variables)).toEqual({ ...healthy, children: 0 });
});

test('a driver that crashes is skipped with one warning, until its verdict expires', async () => {
  const machine = machineWith({ bad: 'crash-on-load' });
  const survived = {
    devices: ['pocl:0 direct'],
    skipped: ['libbad.so'],
    warnings: [expect.stringMatching(/^CLHOST_DRIVER_SKIPPED .*libbad\.so: It crashes/)],
  };
  expect(await start(machine)).toEqual({ ...survived, children: 3 });
  expect(await start(machine)).toEqual({ ...survived, children: 0 });

  const yesterday = new Date(Date.now() - 86_400_000);
  for (const name of readdirSync(verdictFolder(machine)))
    utimesSync(join(verdictFolder(machine), name), yesterday, yesterday);
  expect(await start(machine, { CLHOST_NO_CHILD: '1' })).toEqual({ ...survived, children: 0 });
  // PoCL's good verdict stands.
  expect(await start(machine)).toEqual({ ...survived, children: 2 });
});

test('a driver that crashes only beside another is skipped only there', async () => {
  const machine = machineWith({ shy: 'jealous' });
  const together = await start(machine, { CLHOST_DRIVERS: 'pocl,shy' });
  expect(together).toMatchObject({ devices: ['pocl:0 direct'], skipped: ['libshy.so'] });
  expect((await start(machine, { CLHOST_DRIVERS: 'shy' })).devices).toEqual(['shy:0 direct']);
});

test("a verdict that version 0.1 stored keeps its driver out, and the system's loader too", async () => {
  const machine = machineWith({ bad: 'crash-on-load' });
  const library = join(machine.folder, 'libbad.so');
  const key = createHash('sha256').update(`["${library}",{},"${process.arch}",null,null]`);
  const { size, mtimeMs, ctimeMs } = statSync(library);
  writeFiles(verdictFolder(machine), {
    [`${key.digest('hex')}.json`]: `{"version":1,"library":"${library}","files":[{"path":"${library}","size":${size},"modified":${mtimeMs},"changed":${ctimeMs}}],"cause":"SIGSEGV","timeout":15000}`,
  });
  const variables = { LD_LIBRARY_PATH: undefined, LD_PRELOAD: undefined };
  expect((await start(machine, variables)).devices).toEqual(['pocl:0 direct']);
  expect(machine.loads()).toEqual([]);
});

test('where a verdict cannot be stored, the application starts and no draft is left', async () => {
  const machine = machineWith({ a: 'none' });
  await start(machine, { CLHOST_DRIVERS: 'a' });
  const names = readdirSync(verdictFolder(machine));
  const path = join(verdictFolder(machine), names[0]);
  rmSync(path);
  mkdirSync(path);
  const outcome = await start(machine, { CLHOST_DRIVERS: 'a' });
  expect(outcome).toMatchObject({ devices: ['a:0 direct'], children: 1 });
  expect(readdirSync(verdictFolder(machine))).toEqual(names);
});

describe('the executable of a child', () => {
  const wire = (fuse) => `dL7pKGdnNz796PbbjQWNKmHXBZaB9tsX\x01\x02${fuse}1`;
  /** Node, followed by something that looks like Electron's fuses, and lies across two reads. */
  const executable = (ending) =>
    `#!/bin/sh\nexec '${process.execPath}' "$@"\n`.padEnd(1024 * 1024 - 20) + ending;

  async function childrenOf(files, disguise) {
    const machine = machineWith({ a: 'none' });
    writeFiles(machine.folder, files);
    for (const name of Object.keys(files)) chmodSync(join(machine.folder, name), 0o755);
    const outcome = await start(machine, { CLHOST_DRIVERS: 'a' }, disguise(machine.folder));
    expect(outcome).toMatchObject({ devices: ['a:0 direct'], warnings: [] });
    return machine.loads().length - 1;
  }

  test.each([
    ['on', wire('1'), 1],
    ['off', wire('0'), 0],
    ['on only until the app is packaged', wire('d'), 0],
    ['not to be found', '', 0],
  ])('is Electron only if its runAsNode fuse is on: %s', async (_name, ending, children) => {
    const disguise = (folder) => ({
      versions: { electron: '40.0.0' },
      process: { execPath: join(folder, 'app') },
    });
    expect(await childrenOf({ app: executable(ending) }, disguise)).toBe(children);
  });

  test("is Electron's helper on macOS", async () => {
    const machine = machineWith();
    const helper = 'Frameworks/App Helper.app/Contents/MacOS/App Helper';
    const framework = 'Frameworks/Electron Framework.framework/Electron Framework';
    writeFiles(machine.folder, { [framework]: wire('1') });
    const message = await machine.run(
      ({ diagnose }, helperExecPath) => {
        Object.defineProperty(process, 'platform', { value: 'darwin' });
        Object.assign(process, { helperExecPath }).versions.electron = '40.0.0';
        return diagnose().catch(({ message }) => message);
      },
      { HOME: machine.folder },
      join(machine.folder, helper),
    );
    expect(message).toContain(`${helper} ENOENT`);
  });

  test('is never a single-executable application', async () => {
    const machine = machineWith({ a: 'none' });
    const outcome = await machine.run(
      async ({ diagnose, getDevices }) => {
        process.getBuiltinModule('node:sea').isSea = () => true;
        return [(await getDevices()).length, await diagnose().catch(({ message }) => message)];
      },
      { ...byDefault, CLHOST_DRIVERS: 'a' },
    );
    expect(outcome).toEqual([1, expect.stringContaining('single-executable')]);
    expect(machine.loads()).toHaveLength(1);
  });

  test('may be missing, and the application still starts', async () => {
    expect(await childrenOf({}, () => ({ process: { execPath: '/absent/node' } }))).toBe(0);
  });
});

test('a thread that gives up waiting for its turn says so before it goes on', async () => {
  const heard = [];
  const note = (text) => heard.push(text);
  await withProcessLock(() => withProcessLock(async () => note('ran'), note, 20), note);
  expect(heard).toEqual(['another has held it for 0.02 s', 'ran']);
});
