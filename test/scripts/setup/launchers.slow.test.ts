import { renameSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { writeFiles } from '../../support/folders.js';
import { needs, oclgrind } from '../../support/prerequisites.js';
import { behaviours, createMachine, withPocl } from './machine.js';
import { scratchFolder } from './scratch.js';

const { succeeds, fails, sudo, apt, conda } = behaviours;
const folder = scratchFolder();
const machine = (programs, options) => createMachine(folder, programs, options);
const pocl = 'Portable Computing Language';
const like = (...patterns) => patterns.map((pattern) => expect.stringMatching(pattern));
const installed = (calls) => calls.flatMap((call) => /--yes (.*)/.exec(call)?.[1] ?? []);

needs('PoCL');

describe('npm start', () => {
  test('installs nothing beside a device, and passes on arguments, folder and code', async () => {
    const { home, launch } = machine({ 'apt-get': apt, micromamba: conda }, withPocl());
    const { code, calls, child, stderr } = await launch('start', 'a b.png', '--fail');
    expect({ code, calls, stderr }).toEqual({ code: 7, calls: [], stderr: '' });
    expect(child).toMatchObject({ args: ['a b.png', '--fail'], cwd: home });
  });

  test('says that there is no device, updates apt, and installs PoCL', async () => {
    const { launch } = machine({ 'apt-get': apt, sudo, micromamba: conda });
    const { calls, child, stderr } = await launch('start');
    expect(stderr).toContain('Found no OpenCL device');
    expect(calls).toEqual(like(/^apt-get update$/, /^apt-get .*install --yes pocl-opencl-icd$/));
    expect(child.platforms).toEqual([pocl]);
  });

  test('uses sudo when not root, and goes on after a failed update', async () => {
    const flaky = `[ "$1" = update ] && exit 100\n${apt}`;
    const { calls, child } = await machine({ 'apt-get': flaky, sudo }, { uid: 1000 }).launch(
      'start',
    );
    expect(calls).toEqual(expect.arrayContaining(like(/^sudo apt-get update/, /^sudo .* install/)));
    expect(child.platforms).toEqual([pocl]);
  });

  test.each([
    ['apt fails', { 'apt-get': fails, micromamba: conda }, 0],
    ['apt succeeds without giving a device', { 'apt-get': succeeds, micromamba: conda }, 0],
    ['sudo refuses', { 'apt-get': apt, sudo: fails, micromamba: conda }, 1000],
    ['there is no sudo', { 'apt-get': apt, conda }, 1000],
    ['micromamba fails but conda works', { micromamba: fails, conda }, 0],
  ])('takes PoCL from conda-forge when %s', async (_case, programs, uid) => {
    const { calls, child } = await machine(programs, { uid }).launch('start');
    expect(calls.at(-1)).toMatch(/create .*\.cache\/pocl .*conda-forge pocl-cpu ld_impl_\S+$/);
    expect(child.platforms).toEqual([pocl]);
  });

  test('reuses the conda copy, and replaces it once it is broken', async () => {
    const { checkout, launch } = machine({ 'apt-get': fails, micromamba: conda });
    await launch('start');
    expect(await launch('start')).toMatchObject({ calls: [], child: { platforms: [pocl] } });

    writeFileSync(join(checkout, '.cache/pocl/etc/OpenCL/vendors/pocl.icd'), '/moved/libpocl.so');
    const { calls, child } = await launch('start');
    expect(calls.at(-1)).toMatch(/^micromamba create/);
    expect(child.platforms).toEqual([pocl]);
  });
});

test.each([
  ['start', {}, 'sudo apt-get update && sudo apt-get install pocl-opencl-icd'],
  ['test', { dnf: succeeds }, 'sudo dnf install pocl'],
])('npm %s stops with the command to run when it cannot install', async (name, programs, line) => {
  const { code, calls, child, stderr } = await machine(programs).launch(name);
  expect({ code, calls, child }).toEqual({ code: 1, calls: [], child: undefined });
  expect(stderr).toContain(`\n  ${line}\n`);
  expect(stderr).toContain('OCL_ICD_VENDORS hides');
});

test('npm test installs only a driver and a C compiler, and runs the quick tests', async () => {
  const { calls, child } = await machine({ 'apt-get': apt, micromamba: conda }).launch('test', 'x');
  expect(calls.filter((call) => !call.startsWith('apt-get'))).toEqual([]);
  expect(installed(calls).join(' ')).toBe(
    'pocl-opencl-icd gcc libc6-dev opencl-c-headers ocl-icd-libopencl1',
  );
  expect(child.args).toEqual(['run', '--project=quick', 'x']);
});

describe('npm run test:all', () => {
  const tools = {
    cc: 'echo /lib/libOpenCL.so',
    ...Object.fromEntries(
      [
        'clang-15',
        'llvm-spirv-15',
        'llvm-as-15',
        'clinfo',
        'oclgrind',
        'chromium',
        'ip',
        'ssh',
      ].map((name) => [name, succeeds]),
    ),
  };

  test('installs nothing that is there, and passes on arguments and code', async () => {
    const { checkout, launch } = machine({ ...tools, 'apt-get': apt }, withPocl());
    writeFiles(checkout, {
      '.cache/debian/rusticl/receipt.txt': '',
      '.cache/debian/sshd/receipt.txt': '',
    });
    const { code, calls, child } = await launch('test-all', 'test/foo', '--fail');
    expect(calls.filter((call) => call.startsWith('apt-get'))).toEqual([]);
    expect([code, child.args]).toEqual([7, ['run', 'test/foo', '--fail']]);
  });

  test('installs the driver and each tool after one update, even if one fails', async () => {
    const lacksClinfo = `case "$*" in *clinfo) exit 100;; esac\n${apt}`;
    const { code, calls, stderr } = await machine({ 'apt-get': lacksClinfo }).launch('test-all');
    expect(calls.filter((call) => call === 'apt-get update')).toHaveLength(1);
    expect(installed(calls).join(' ')).toBe(
      'pocl-opencl-icd gcc libc6-dev opencl-c-headers ocl-icd-libopencl1 ocl-icd-opencl-dev clang-15 llvm-spirv-15 llvm-15 clinfo oclgrind libclblast1 chromium iproute2 libclc-15 openssh-client',
    );
    expect(stderr).toMatch(/clinfo\nCould not install/);
    expect(code).toBe(0);
  });

  test('takes the other drivers and Node from conda-forge once, and again after a move', async () => {
    const { checkout, launch } = machine({ ...tools, micromamba: conda }, withPocl());
    const fromConda = async () =>
      (await launch('test-all')).calls.flatMap(
        (call) => / create .*conda-forge (.*)/.exec(call)?.[1] ?? [],
      );
    expect(await fromConda()).toEqual(
      like(/pocl-remote=7\.1/, /^intel-opencl-rt=/, /^nodejs$/, /^actionlint/),
    );
    renameSync(join(checkout, '.cache/intel'), join(checkout, '.cache/moved'));
    symlinkSync('moved', join(checkout, '.cache/intel'));
    expect(await fromConda()).toEqual(like(/^intel-opencl-rt=/));
  });

  test('says what will skip without conda, and runs the tests', async () => {
    const { code, stderr } = await machine(tools, withPocl()).launch('test-all');
    expect(stderr).toMatch(/PoCL 7\.1 .*micromamba or conda.*\nCould not install/);
    expect(code).toBe(0);
  });

  describe('with only another driver', () => {
    const drivers = { 'oclgrind.icd': oclgrind };
    needs('Oclgrind');

    test('adds PoCL without hiding that driver', async () => {
      const { child } = await machine({ ...tools, conda }, { drivers }).launch('test-all');
      expect(child.platforms.sort()).toEqual(['Oclgrind', pocl]);
    });

    test('goes on when it cannot add PoCL', async () => {
      const { child, stderr } = await machine(tools, { drivers }).launch('test-all');
      expect(stderr).toContain('Going on without PoCL');
      expect(child.platforms).toEqual(['Oclgrind']);
    });
  });
});
