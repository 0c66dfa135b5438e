/** Examines drivers, devices, settings and the library. Drivers run in child processes only. */
import { access, constants, mkdir } from 'node:fs/promises';
import {
  driverSettings,
  isFatal,
  loadChild,
  loadExamination,
  maxTimeout,
  reasonOf,
  reinstall,
  type DriverSettings,
  type Examined,
} from '../../../icd/internal.js';
import { openLibrary } from '../../build/library/index.js';
import { labelOf } from '../../runtime/device/address.js';
import { adviceForNoDevice, platformIds } from '../../runtime/device/index.js';
import { serversInEnvironment, serversVariable } from '../../runtime/device/servers.js';
import { readSettings, type Settings } from '../../settings/index.js';
import type { DeviceDiagnosis, Diagnosis, DriverDiagnosis, Problem } from './diagnosis.js';
import type { DoctorTasks } from './doctor-process.js';

/** These are unset while a device is tried. Intel's other variables stay, as they decide which devices it has. */
const ownVariable =
  /^(CLHOST|CL_CONTEXT_(COMPILER_MODE|COMPILE_COMMAND|PROGRAM_EXE_LIBRARY_ROOT))_/;
const driverVariable =
  /^((OCL_ICD|CL_CONTEXT|CL_CONFIG|AOCL|POCL|OCLGRIND|RUSTICL)_|LP_CL$|OPENCL_(LAYERS|VENDOR_PATH)$|LD_(PRELOAD|LIBRARY_PATH)$|\w+_VISIBLE_DEVICES$|NVIDIA_DRIVER_CAPABILITIES$)/;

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
  const script = 'src/features/doctor/doctor-process.js';
  const outcome = await callInChild<DoctorTasks, Name>(script, task, input, { timeout, env });
  if ('result' in outcome) return outcome.result;
  const death =
    outcome.cause === 'timeout'
      ? `It hangs: no answer in ${timeout / 1000} s.`
      : `It crashes (${outcome.cause}).`;
  throw new Error(`${death}\n${outcome.log}`.trim());
}

const optionsForChild = (): DriverSettings => ({ ...driverSettings(), startupDelay: 0 });
/** The client of each server is a process too. */
const withServers = (servers?: string): NodeJS.ProcessEnv => ({
  CLHOST_SERVERS: servers,
  CLHOST_NO_CHILD: undefined,
});

async function examineServer(name: string): Promise<Examined> {
  const server = { name, source: serversVariable };
  try {
    const platforms = await inChild('listServer', optionsForChild(), withServers(name));
    return { ...server, status: 'started', platforms, faults: [] };
  } catch (error) {
    const fix = 'Correct CLHOST_SERVERS, or start the server.';
    const faults = [{ ...server, reason: reasonOf(error), fix }];
    return { ...server, status: 'skipped', platforms: [], faults };
  }
}

/** One at a time, since devices may share hardware. `ids` are those of the driver's platforms. */
async function tryDevices(
  { name: driver, source, platforms, options = {} }: Examined,
  ids: readonly string[],
  problems: Problem[],
): Promise<DeviceDiagnosis[]> {
  // The user's compile mode or compiler is not what is on trial.
  const own = Object.keys(process.env).filter((name) => ownVariable.test(name));
  const env = Object.fromEntries(own.map((name) => [name, undefined]));
  const remote = source === serversVariable;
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
        const fix = remote ? `Run clhost doctor on the server ${driver}.` : reinstall(driver);
        problems.push({ subject: `${id} (${name})`, reason, fix });
        return 'failed';
      };
      const attempt = (): Promise<DeviceDiagnosis['status']> =>
        remote
          ? inChild('tryRemoteDevice', [optionsForChild(), index], {
              ...env,
              ...withServers(driver),
            })
          : inChild('tryDevice', { options, label, rank }, env);
      const status = available ? await attempt().catch(fail) : 'unavailable';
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
  const advice = adviceForNoDevice();
  if (first.includes(advice)) return ['There is none.', `${advice}.`];
  if (!(error as { code?: string }).code?.startsWith('CL_'))
    return [
      `Starting all drivers in one process fails. ${first}`,
      'Select fewer with CLHOST_DRIVERS.',
    ];
  return /OpenCL device|fits several/.test(first)
    ? [first, 'Set CLHOST_DEVICE to the id of a device that is available.']
    : [first, 'Correct or unset the variable that asks for it.'];
}

/** `probe` keeps out the drivers that are known to be fatal by now. */
async function findDefaultDevice(
  probe: DriverSettings['probe'],
  problems: Problem[],
): Promise<string | null> {
  try {
    const env = withServers(process.env.CLHOST_SERVERS);
    return await inChild('chooseDevice', { ...optionsForChild(), probe }, env);
  } catch (error) {
    const [reason, fix] = explainNoDefault(error);
    problems.push({ subject: 'The default device', reason, fix });
    return null;
  }
}

function settingsBy<Values>(read: () => Values, problems: Problem[]): Values | undefined {
  try {
    return read();
  } catch (error) {
    problems.push({ subject: 'A setting', reason: reasonOf(error), fix: 'Correct or unset it.' });
    return undefined;
  }
}

const contextSettings = (): Settings => readSettings({}, { hasCompiler: true });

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

type Trial = Pick<Diagnosis, 'healthy' | 'drivers' | 'defaultDevice'>;

async function tryDrivers({ probe }: DriverSettings, problems: Problem[]): Promise<Trial> {
  const { examineDrivers } = await loadExamination();
  const names = new Set(serversInEnvironment());
  const [local, servers] = await Promise.all([
    examineDrivers(),
    Promise.all([...names].map(examineServer)),
  ]);
  const fatal = local.some(({ faults }) => faults.some(isFatal));
  const drivers = await diagnoseDrivers([...servers, ...local], problems);
  // An application gets no device while one of its servers is away.
  const away = servers.some(({ status }) => status !== 'started');
  const defaultDevice = away ? null : await findDefaultDevice(probe || fatal, problems);
  const chosen = drivers.flatMap(({ devices }) => devices).find(({ id }) => id === defaultDevice);
  const healthy = !!defaultDevice && chosen?.status !== 'failed' && (!!probe || !fatal);
  return { healthy, drivers, defaultDevice };
}

export async function examine(): Promise<Diagnosis> {
  const problems: Problem[] = [];
  const ofDrivers = settingsBy(driverSettings, problems);
  const trial = ofDrivers
    ? await tryDrivers(ofDrivers, problems)
    : { healthy: false, drivers: [], defaultDevice: null };
  const settings = settingsBy(contextSettings, problems);
  const root = settings?.libraryRoot;
  const variables = Object.entries(process.env as Record<string, string>)
    .filter(([name]) => ownVariable.test(name) || driverVariable.test(name))
    .sort();
  return {
    ...trial,
    healthy: trial.healthy && !!settings,
    library: root ? await describeLibrary(root, problems) : null,
    settings: { ...ofDrivers, ...settings },
    variables: Object.fromEntries(variables),
    problems,
  };
}
