/** Examines drivers, devices, settings and the library. Drivers run in child processes only. */
import { access, constants, mkdir } from 'node:fs/promises';
import { OpenCLError } from '../../ffi/index.js';
import {
  driverSettings,
  loadChild,
  loadExamination,
  maxTimeout,
  reasonOf,
  reinstall,
  type Examined,
} from '../../icd/internal.js';
import { labelOf } from '../device/address.js';
import { installAdvice, platformIds } from '../device/selection.js';
import { openLibrary } from '../library/library.js';
import { readSettings, type Settings } from '../settings.js';
import type { DeviceDiagnosis, Diagnosis, DriverDiagnosis, Problem } from './diagnosis.js';
import type { DoctorTasks } from './doctor-process.js';

const ownVariable = /^(CLHOST|CL_CONTEXT|AOCL)_/;
const driverVariable =
  /^((OCL_ICD|POCL|OCLGRIND|RUSTICL)_|OPENCL_(LAYERS|VENDOR_PATH)$|LD_(PRELOAD|LIBRARY_PATH)$|\w+_VISIBLE_DEVICES$|NVIDIA_DRIVER_CAPABILITIES$)/;

/** A first build loads a compiler, which takes longer than a start. */
const timeoutsPerTask = 4;

/** Rejects with the reason if the child dies. */
async function inChild<Name extends keyof DoctorTasks>(
  task: Name,
  input: Parameters<DoctorTasks[Name]>[0],
  env?: NodeJS.ProcessEnv,
): Promise<Awaited<ReturnType<DoctorTasks[Name]>>> {
  const { callInChild } = await loadChild();
  const timeout = Math.min(driverSettings().probeTimeout * timeoutsPerTask, maxTimeout);
  const script = 'src/doctor/doctor-process.js';
  const outcome = await callInChild<DoctorTasks, Name>(script, task, input, { timeout, env });
  if ('result' in outcome) return outcome.result;
  const death =
    outcome.cause === 'timeout'
      ? `It hangs: no answer in ${timeout / 1000} s.`
      : `It crashes (${outcome.cause}).`;
  throw new Error(`${death}\n${outcome.log}`.trim());
}

/** One at a time, since devices may share hardware. `ids` are those of the driver's platforms. */
async function tryDevices(
  { name: driver, platforms, options = {} }: Examined,
  ids: readonly string[],
  problems: Problem[],
): Promise<DeviceDiagnosis[]> {
  // The user's compile mode or compiler is not what is on trial.
  const own = Object.keys(process.env).filter((name) => ownVariable.test(name));
  const env = Object.fromEntries(own.map((name) => [name, undefined]));
  const labels: string[] = [];
  const diagnoses: DeviceDiagnosis[] = [];
  for (const [at, platform] of platforms.entries()) {
    for (const [index, info] of platform.devices.entries()) {
      const { name, type, driverVersion, available } = info;
      const id = `${ids[at] ?? ''}:${index}`;
      const label = labelOf(platform.info, info);
      const rank = labels.filter((other) => other === label).length;
      labels.push(label);
      const fail = (error: unknown): 'failed' => {
        const reason = `A small kernel fails on it. ${reasonOf(error)}`;
        problems.push({ subject: `${id} (${name})`, reason, fix: reinstall(driver) });
        return 'failed';
      };
      const status = available
        ? await inChild('tryDevice', { options, label, rank }, env).catch(fail)
        : 'unavailable';
      diagnoses.push({ id, name, type, platform: platform.info.name, driverVersion, status });
    }
  }
  return diagnoses;
}

async function diagnoseDrivers(
  examined: readonly Examined[],
  problems: Problem[],
): Promise<DriverDiagnosis[]> {
  const ids = platformIds(examined.flatMap(({ platforms }) => platforms));
  const drivers: DriverDiagnosis[] = [];
  for (const driver of examined) {
    const { name, source, library, status, note, faults, platforms } = driver;
    for (const { reason, fix } of faults) {
      if (fix) problems.push({ subject: `${name} (${library ?? source})`, reason, fix });
    }
    const details = [...faults.map(({ reason }) => reason), ...(note ? [note] : [])];
    const devices = await tryDevices(driver, ids.splice(0, platforms.length), problems);
    drivers.push({ name, source, library, status, details, devices });
  }
  return drivers;
}

function explainNoDefault(error: unknown): [reason: string, fix: string] {
  const [first = ''] = reasonOf(error).split('\n');
  if (first.includes(installAdvice)) return ['There is none.', `${installAdvice}.`];
  if (!(error instanceof OpenCLError))
    return [
      `Starting all drivers in one process fails. ${first}`,
      'Select fewer with CLHOST_DRIVERS.',
    ];
  return /server/i.test(first)
    ? [first, 'Correct CLHOST_SERVERS, or start the server.']
    : [first, 'Set CLHOST_DEVICE to the id of a device that is available.'];
}

/** `probe` keeps out the drivers that are known to be fatal by now. */
async function findDefaultDevice(probe: boolean, problems: Problem[]): Promise<string | null> {
  try {
    // The client of each server is a process too.
    const env = { CLHOST_SERVERS: process.env.CLHOST_SERVERS, CLHOST_NO_CHILD: undefined };
    return await inChild('chooseDevice', { ...driverSettings(), startupDelay: 0, probe }, env);
  } catch (error) {
    const [reason, fix] = explainNoDefault(error);
    problems.push({ subject: 'The default device', reason, fix });
    return null;
  }
}

function contextSettings(problems: Problem[]): Settings | undefined {
  try {
    return readSettings({}, { hasCompiler: true, intelBoard: false });
  } catch (error) {
    problems.push({ subject: 'A setting', reason: reasonOf(error), fix: 'Correct or unset it.' });
    return undefined;
  }
}

async function describeLibrary(root: string, problems: Problem[]): Promise<Diagnosis['library']> {
  const complain = (error: unknown): null => {
    const fix = 'Set CLHOST_LIBRARY_ROOT to a folder that you may write to.';
    problems.push({ subject: 'The program library', reason: reasonOf(error), fix });
    return null;
  };
  try {
    await mkdir(root, { recursive: true });
    const entries = await (await openLibrary(root)).list();
    await access(root, constants.W_OK).catch(complain);
    const bytes = entries.reduce((sum, entry) => sum + entry.bytes, 0);
    return { root, programs: entries.length, bytes };
  } catch (error) {
    return complain(error);
  }
}

export async function examine(): Promise<Diagnosis> {
  const { examineDrivers, isFatal } = await loadExamination();
  const ofDrivers = driverSettings();
  const problems: Problem[] = [];
  const examined = await examineDrivers();
  const fatal = examined.some(isFatal);
  const drivers = await diagnoseDrivers(examined, problems);
  const defaultDevice = await findDefaultDevice(ofDrivers.probe || fatal, problems);
  const settings = contextSettings(problems);
  const root = settings?.libraryRoot;
  const chosen = drivers.flatMap(({ devices }) => devices).find(({ id }) => id === defaultDevice);
  const variables = Object.entries(process.env as Record<string, string>)
    .filter(([name]) => ownVariable.test(name) || driverVariable.test(name))
    .sort();
  return {
    healthy:
      !!defaultDevice && chosen?.status !== 'failed' && !!settings && (ofDrivers.probe || !fatal),
    drivers,
    defaultDevice,
    library: root ? await describeLibrary(root, problems) : null,
    settings: { ...ofDrivers, ...settings },
    variables: Object.fromEntries(variables),
    problems,
  };
}
