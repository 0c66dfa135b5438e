/** With the real micromamba or conda. A machine with no driver is an empty folder of vendors. */
import * as fs from 'node:fs';
import { join } from 'node:path';
import { beforeAll, describe, expect, test } from 'vitest';
import { evaluate, root, runNode } from '../../support/child.js';
import { folderWith, writeFiles } from '../../support/folders.js';
import { needs, onDriver } from '../../support/prerequisites.js';
import { behaviours, createMachine } from '../../scripts/setup/machine.js';
import { scratchFolder } from '../../scripts/setup/scratch.js';

const home = scratchFolder();
const bare = {
  OCL_ICD_VENDORS: `${home}/vendors/`,
  OCL_ICD_FILENAMES: undefined,
  CLHOST_DEVICE: undefined,
  CLHOST_PROBE_DRIVERS: undefined,
  XDG_DATA_HOME: join(home, 'no data'),
};
fs.mkdirSync(bare.OCL_ICD_VENDORS);

const clhost = (args, env = {}) =>
  runNode([join(root, 'dist/src/cli/main.js'), ...args], {
    env: { ...bare, ...env },
    timeout: 500_000,
  });

/** The machine has no linker either, and PoCL remembers no kernel. */
function launch(drivers, env = {}, settings = {}) {
  const script = `import { configureDrivers, createContext, getDevices } from 'clhost';
    configureDrivers(${JSON.stringify(drivers)});
    const context = await createContext(${JSON.stringify(settings)});
    const { kernels } = await context.build('kernel void f(global float *x) { x[0] = sqrt(x[0]); }');
    const x = await context.upload(Float32Array.of(49));
    kernels.f({ global: 1 }, x);
    console.log(JSON.stringify([(await x.read())[0], ...(await getDevices()).map(({ id }) => id)]));`;
  return evaluate(script, { env: { ...bare, PATH: '/nowhere', POCL_KERNEL_CACHE: '0', ...env } });
}

const onSpare = [7, 'pocl:0'];

describe('on a machine with no driver', () => {
  const present = needs('Linux', 'conda', 'Oclgrind');
  const data = { XDG_DATA_HOME: join(home, 'data') };
  let installed;
  beforeAll(
    async () => present && void (installed = await clhost(['install-driver'], data)),
    500_000,
  );

  test('it gives the user one, without apt, and then has nothing to do', async () => {
    expect(installed).toMatchObject({
      code: 0,
      stdout: expect.stringContaining('has OpenCL: cpu'),
    });
    expect(installed.stderr).not.toContain('apt-get');
    expect(await launch({}, data)).toEqual(onSpare);
    expect(await launch({}, data, { isolateCompiler: true })).toEqual(onSpare);
    expect(await clhost(['install-driver'], data)).toMatchObject({ code: 0, stderr: '' });
  });

  test('the doctor tries it only where it would be used', async () => {
    const statusOn = async (env) => {
      const { drivers, healthy } = JSON.parse(
        (await clhost(['doctor', '--json'], { ...data, ...env })).stdout,
      );
      return [healthy, drivers.find(({ source }) => source.endsWith('clhost-driver.json')).status];
    };
    expect(await statusOn({})).toEqual([true, 'started']);
    expect(await statusOn(onDriver('Oclgrind'))).toEqual([true, 'unused']);
  });

  test(
    '--into makes a folder that can move, and that gives way to any device',
    { timeout: 600_000 },
    async () => {
      const app = folderWith({
        'made/notes.txt': 'mine',
        'made/clhost-driver.json': '{}',
        'made/lib/old': '',
      });
      const made = await clhost(
        ['install-driver', '--into', join(app, 'made')],
        onDriver('Oclgrind'),
      );
      expect(made, made.stderr).toMatchObject({ code: 0 });
      expect(fs.readdirSync(join(app, 'made')).sort().join()).toBe(
        'bin,clhost-driver.json,lib,notes.txt,share',
      );
      const moved = join(app, 'mon été');
      fs.renameSync(join(app, 'made'), moved);
      const entries = fs.readdirSync(moved, { recursive: true, withFileTypes: true });
      expect(entries.filter((entry) => entry.isSymbolicLink() || entry.name === 'old')).toEqual([]);
      expect(fs.readFileSync(join(moved, 'notes.txt'), 'utf8')).toBe('mine');

      expect(await launch({ paths: [moved] })).toEqual(onSpare);
      const oclgrind = onDriver('Oclgrind');
      expect(await launch({ paths: [moved] }, oclgrind)).toEqual([
        7,
        expect.stringMatching(/^oclg/),
      ]);
      expect(await launch({ drivers: [moved] }, oclgrind)).toEqual(onSpare);
    },
  );
});

describe('where conda-forge cannot be had', () => {
  needs('Linux', 'PoCL');

  async function onMachine(programs, ...args) {
    const machine = createMachine(home, programs).home;
    const [PATH, vendors] = [join(machine, 'bin'), join(machine, 'vendors')];
    return clhost(['install-driver', ...args], {
      PATH,
      VENDORS: vendors,
      OCL_ICD_VENDORS: vendors,
    });
  }

  test('it uses apt, or says what to run', async () => {
    const { apt, fails, succeeds, sudo } = behaviours;
    expect(await onMachine({ micromamba: fails, 'apt-get': apt, sudo })).toMatchObject({ code: 0 });
    expect(await onMachine({ dnf: succeeds })).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('\n  sudo dnf install pocl\n'),
    });
  });

  test('--into keeps the driver that is there, and takes no folder with files in its way', async () => {
    const app = folderWith({ 'old/clhost-driver.json': '{}', 'old/lib/a': '', 'src/lib/a': '' });
    const before = fs.readdirSync(app, { recursive: true }).sort();
    const into = (name) => onMachine({ micromamba: behaviours.fails }, '--into', join(app, name));
    expect(await into('old')).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('micromamba or conda'),
    });
    expect((await into('old/clhost-driver.json')).stderr).toContain('is a file');
    expect(await into('new')).toMatchObject({ code: 1 });
    expect(await into('src')).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('lib is in the way'),
    });
    expect(fs.readdirSync(app, { recursive: true }).sort()).toEqual(before);
  });
});

test.each([
  ['{ "version": 2 }', 'A later version'],
  ['{ "version": 1', 'It is damaged'],
  ['null', 'It is damaged'],
])('a folder with the manifest %s is skipped, with the reason', async (manifest, reason) => {
  const folder = folderWith();
  writeFiles(folder, { 'clhost-driver.json': manifest });
  const { stderr } = await clhost(['devices'], { CLHOST_DRIVER_PATHS: folder });
  expect(stderr).toContain(`clhost-driver.json: ${reason}`);
});
