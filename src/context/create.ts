import {
  createNotifyCallback,
  OpenCLError,
  prepareNotifyCallback,
  type cl_context,
} from '../../ffi/internal.js';
import { announceThrough } from '../board/events.js';
import { hearExceptions } from '../board/intel-exceptions.js';
import { isLockedAgainst, lockBoards } from '../board/locks.js';
import { contextProperties, moveIn } from '../board/open.js';
import { backingOf, isDevice, type Device } from '../runtime/device/device.js';
import { devicesByType, getDevice, type DeviceOptions } from '../runtime/device/selection.js';
import { checkOptions, describe } from '../base/input.js';
import { prepareLibrary } from '../build/library/root.js';
import { guardExit } from './exit.js';
import { warnOfFailure } from '../runtime/queue/failure.js';
import { Scheduler } from '../runtime/queue/scheduler.js';
import {
  virtualBoardNames,
  chosen,
  invalidValue,
  readSettings,
  settingNames,
  type SettingOptions,
} from '../settings/settings.js';
import { Context } from './context.js';
import { ContextState } from './state.js';

/** Give `devices`, or a `type` for all such devices of one platform, or neither for the best device. */
export interface ContextOptions extends DeviceOptions, SettingOptions {
  readonly devices?: readonly Device[];
}

type Devices = readonly [Device, ...Device[]];

const forgotten = new FinalizationRegistry<ContextState>((state) => {
  state.close().catch(warnOfFailure);
});

function checkDevices(list: unknown): Devices {
  if (!Array.isArray(list) || list.length === 0) {
    throw invalidValue('devices', 'an array of at least one device', list);
  }
  const devices = [...new Set<unknown>(list)].map((device) => {
    if (isDevice(device)) return device;
    const message = `devices must come from getDevices(), but one is ${describe(device)}`;
    throw new OpenCLError('CL_INVALID_DEVICE', message);
  });
  if (new Set(devices.map(({ offline }) => !offline)).size > 1) {
    const message = 'A context cannot mix offline and present devices. Create one for each';
    throw new OpenCLError('CL_INVALID_DEVICE', message);
  }
  if (new Set(devices.map(({ platform }) => platform)).size > 1) {
    const names = devices.map(({ name, platform }) => `${name} (${platform.name})`).join(', ');
    const message = `A context cannot span platforms or loaders: ${names}. Create one for each`;
    throw new OpenCLError('CL_INVALID_DEVICE', message);
  }
  return devices as unknown as Devices;
}

async function chooseDevices(options: ContextOptions): Promise<Devices> {
  const { devices, type } = options;
  if (devices === undefined) {
    const listing = Object.fromEntries(
      (['loader', 'servers', ...virtualBoardNames] as const).map((name) => [name, options[name]]),
    );
    if (type === undefined) return [await getDevice(undefined, listing)];
    const preloaded = chosen('compilerMode', options) === 'preloaded';
    return devicesByType(type, listing, (device) => isLockedAgainst(device, preloaded));
  }
  if (type !== undefined) throw invalidValue('type', 'left out when devices are given', type);
  return checkDevices(devices);
}

/** Kept apart so that the driver's listener has nothing in reach but a weak reference. */
function notifier(target: { context?: WeakRef<Context> }): (message: string) => void {
  return (message) => target.context?.deref()?.emit('notify', message);
}

export async function createContext(options?: ContextOptions): Promise<Context> {
  const keys = [
    'devices',
    'type',
    'loader',
    'servers',
    ...virtualBoardNames,
    ...settingNames,
  ] as const;
  const checked = { ...checkOptions(options, keys, 'createContext') };
  const [devices] = await Promise.all([
    chooseDevices(checked as ContextOptions),
    prepareNotifyCallback(),
  ]);
  return openContext(devices, checked);
}

/** With `existing`, the context shares a driver's context that someone else made. */
export async function openContext(
  devices: Devices,
  options: Parameters<typeof readSettings>[0],
  existing?: cl_context,
): Promise<Context> {
  const hasCompiler = devices.every(({ info }) => info.compilerAvailable);
  const { driver, intelName } = backingOf(devices[0]);
  const { cl } = driver;
  const settings = readSettings(options, {
    hasCompiler,
    defaults: intelName
      ? ({ records }) => ({
          libraryRoot: `${process.cwd()}/aocl_program_library`,
          compileCommand: records ? 'aoc -rtl -tidy' : 'aoc -tidy',
        })
      : undefined,
  });
  const unlock = await lockBoards(devices, {
    preloaded: settings.compilerMode === 'preloaded',
    shared: chosen('allowMultiprocessing', options) ?? false,
  });
  const undo: (() => Promise<void> | void)[] = [unlock];
  const onClosed = async (): Promise<void> => {
    for (let step; (step = undo.pop());) await step();
  };

  const target: { context?: WeakRef<Context> } = {};
  let state: ContextState | undefined;
  try {
    await prepareLibrary(settings);
    guardExit();
    const notify = await createNotifyCallback(notifier(target));
    undo.push(notify.close);
    // Simulated boards may stand on one device.
    const handles = new Set(devices.map((device) => backingOf(device).handle));
    if (existing) cl.clRetainContext(existing);
    const handle =
      existing ??
      (await cl.offThread.clCreateContext(
        contextProperties(devices[0], settings),
        handles.size,
        BigUint64Array.from(handles),
        notify.address,
        notify.token,
      ));
    state = new ContextState(cl, handle, Object.freeze(devices), settings, onClosed);
    undo.push(moveIn(state, options));
    if (intelName !== undefined && !devices[0].offline)
      await Promise.all(devices.map(hearExceptions));
    const mode = { outOfOrder: false, profiling: settings.profiling };
    state.defaultQueue = Scheduler.create(state, devices[0], mode);
  } catch (error) {
    await (state ? state.close() : onClosed());
    throw error;
  }
  const context = new Context(state);
  target.context = new WeakRef(context);
  announceThrough(state, context);
  state.context = target.context;
  forgotten.register(context, state);
  return context;
}
