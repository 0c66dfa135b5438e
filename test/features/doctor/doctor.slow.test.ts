import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { diagnose, getDevice } from 'clhost';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { inPrivateNetwork } from '../../icd/remote/network.js';
import { machineWith, needsBadIcds } from '../../support/bad-icd/index.js';
import { folderWith } from '../../support/folders.js';
import { needs } from '../../support/prerequisites.js';
import { useTestIcd } from '../../support/test-icd/index.js';

test("this machine's default device runs the kernel", async () => {
  vi.stubEnv('XDG_CACHE_HOME', folderWith());
  onTestFinished(() => void vi.unstubAllEnvs());
  const { healthy, drivers, defaultDevice } = await diagnose();
  const { id, name } = await getDevice();
  expect([healthy, defaultDevice]).toEqual([true, id]);
  expect(drivers.flatMap(({ devices }) => devices)).toContainEqual(
    expect.objectContaining({ id, name, status: 'works' }),
  );
});

describe('clhost doctor', () => {
  needsBadIcds();

  test('shows drivers with their origins, the library, the settings and the fixes', async () => {
    const machine = machineWith({ idle: 'none' });
    machine.register('gone', 'libgone.so');
    const CLHOST_LIBRARY_ROOT = folderWith();
    // The kernel is built whatever the compile mode is.
    const env = {
      CLHOST_LIBRARY_ROOT,
      CLHOST_COMPILER_MODE: 'offline',
      CLHOST_DRIVERS: 'pocl,gone',
    };
    const { code, stdout } = await machine.doctor([], env);
    expect(code).toBe(0);
    expect(stdout).toMatch(/pocl: started\n.*from .*pocl\.icd\n\s+pocl:0 .*default\) ran a kernel/);
    expect(stdout).toMatch(/idle: unused\n.*\n\s+It is not selected/);
    expect(stdout).toContain(`${CLHOST_LIBRARY_ROOT} (0 programs`);
    expect(stdout).toMatch(/compilerMode: 'offline'.*CLHOST_DRIVERS=pocl,gone/s);
    expect(stdout).toMatch(/gone \(libgone\.so\)\n\s+It is missing.*\n\s+Fix: .*gone\.icd/);
    expect(machine.loads()).toEqual([]);
  });

  test('with no driver, names the package to install and what hides drivers, and fails', async () => {
    const machine = machineWith();
    machine.compile('standin', 'none', { file: 'libamdocl64.so' });
    const env = {
      OCL_ICD_VENDORS: join(machine.folder, 'absent'),
      LD_LIBRARY_PATH: machine.folder,
    };
    const diagnosis = await machine.diagnose(env);
    expect(diagnosis).toMatchObject({
      code: 1,
      defaultDevice: null,
      problems: [
        { fix: 'Correct or unset OCL_ICD_VENDORS.' },
        { fix: expect.stringMatching(/apt install pocl-opencl-icd.*unset OCL_ICD_VENDORS/) },
      ],
    });
    expect(diagnosis.drivers.find(({ name }) => name === 'amd').details).toEqual([
      expect.stringContaining('OCL_ICD_VENDORS hides it'),
    ]);
  });

  test("leaves a driver the variables of Intel's runtime that it needs", async () => {
    const machine = machineWith();
    const folder = folderWith({
      'needs.c': `#include <stdlib.h>
        __attribute__((constructor)) static void check(void) {
          if (!getenv("AOCL_BOARD_PACKAGE_ROOT") || !getenv("CL_CONTEXT_MPSIM_DEVICE_INTELFPGA")) abort();
        }`,
    });
    const { problems } = await machine.diagnose({
      CLHOST_DRIVERS: machine.compile('board', 'none', { flags: [join(folder, 'needs.c')] }),
      AOCL_BOARD_PACKAGE_ROOT: folder,
      CL_CONTEXT_MPSIM_DEVICE_INTELFPGA: '0',
    });
    // That is this driver's answer to any context, so it did start.
    expect(problems).toMatchObject([{ reason: expect.stringContaining('CL_OUT_OF_RESOURCES') }]);
  });

  test('outlives a device that crashes in use, and lists a library with two names once', async () => {
    const machine = machineWith({ a: 'crash-in-use', b: 'none' });
    symlinkSync('libb.so', join(machine.folder, 'libc.so'));
    machine.register('c', join(machine.folder, 'libc.so'));
    const env = { CLHOST_DRIVERS: 'a,b,c' };
    const { code, drivers, problems } = await machine.diagnose(env);
    expect(code).toBe(1);
    expect(drivers.slice(0, 3)).toMatchObject([
      { status: 'started', devices: [{ id: 'a:0', status: 'failed' }] },
      { status: 'started', devices: [{ id: 'b:0', status: 'failed' }] },
      { status: 'duplicate', devices: [] },
    ]);
    expect(problems.map(({ reason }) => reason)).toEqual([
      expect.stringContaining('crashes (SIGABRT)'),
      expect.stringContaining('CL_OUT_OF_RESOURCES'),
    ]);
  });

  test.each([
    ['CLHOST_DEVICE', 'server', /Found no OpenCL device for 'server'/, /CLHOST_DEVICE/],
    ['CLHOST_PROBE_DRIVERS', 'yes', /CLHOST_PROBE_DRIVERS must be 1 or 0/, /Correct/],
    ['CL_CONTEXT_MPSIM_DEVICE_INTELFPGA', 'two', /MPSIM.* must be a number/, /Correct/],
    ['CLHOST_SERVERS', 'a:b:c', /CLHOST_SERVERS must be/, /CLHOST_SERVERS/],
    ['CLHOST_COMPILER_MODE', 'fast', /CLHOST_COMPILER_MODE must be one of/, /Correct/],
    ['CLHOST_LIBRARY_ROOT', '/dev/null/library', /ENOTDIR/, /CLHOST_LIBRARY_ROOT/],
  ])('reports a wrong %s', async (name, value, reason, fix) => {
    // Only a choice among devices needs a driver.
    const CLHOST_DRIVERS = name === 'CLHOST_DEVICE' ? machineWith().compile('a') : 'none';
    const { problems } = await machineWith().diagnose({ CLHOST_DRIVERS, [name]: value });
    expect(problems).toContainEqual(
      expect.objectContaining({
        reason: expect.stringMatching(reason),
        fix: expect.stringMatching(fix),
      }),
    );
  });

  test('--help names the option and the exit status', async () => {
    const { code, stdout } = await machineWith().doctor(['--help']);
    expect([code, stdout]).toEqual([
      0,
      expect.stringMatching(/Usage: clhost doctor.*--json.*exit status/s),
    ]);
  });
});

describe('with CLHOST_SERVERS', () => {
  needs('PoCL 7.1', 'network namespaces');

  test('runs a kernel on each server, and names one that is away', async () => {
    const [well, ill] = await inPrivateNetwork(
      async ({ diagnose, startServer }) => {
        const { address } = await startServer();
        process.env.CLHOST_SERVERS = address;
        const well = await diagnose();
        process.env.CLHOST_SERVERS = '127.0.0.1';
        return [well, await diagnose()];
      },
      null,
      { XDG_CACHE_HOME: folderWith(), CLHOST_DEVICE: undefined },
    );
    expect(well).toMatchObject({ healthy: true, problems: [] });
    expect(well.drivers[0]).toMatchObject({
      name: '10.0.1.2:10998',
      devices: [{ id: well.defaultDevice, status: 'works' }],
    });
    expect(ill).toMatchObject({
      healthy: false,
      problems: [{ reason: expect.stringContaining('127.0.0.1:10998 cannot be reached') }],
    });
  });
});

describe('diagnose', () => {
  const { run } = useTestIcd();

  test('tells apart devices that are unavailable or have no compiler, and loads no driver itself', async () => {
    const result = await run(
      async ({ diagnose }) => ({
        statuses: (await diagnose()).drivers[0].devices.map(({ status }) => status),
        mapped: process.report
          .getReport()
          .sharedObjects.filter((path) => /OpenCL|pocl|icd/.test(path)),
      }),
      {
        devices: ['gpu unavailable', 'accelerator no-compiler'],
        env: { XDG_CACHE_HOME: folderWith() },
      },
    );
    expect(result).toEqual({ statuses: ['unavailable', 'no-compiler'], mapped: [] });
  });
});
