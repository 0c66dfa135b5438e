import {
  CL,
  createNotifyCallback,
  OpenCLError,
  prepareNotifyCallback,
  type cl_context,
} from '../../ffi/internal.js';
import { checkOptions, describe, withCode } from '../base/input.js';
import { isRoutineNotice } from '../base/quirks.js';
import { prepareLibrary } from '../build/library/index.js';
import { assertModern, backingOf, isBoard, isDevice } from '../runtime/device/index.js';
import type { Device, DeviceOptions } from '../runtime/device/index.js';
import { checking, loadChecker } from '../runtime/kernel/index.js';
import { orLoss, Scheduler, warnOfFailure, watchForStalls } from '../runtime/queue/index.js';
import { chosen, invalidValue, modeOf, readSettings, settingNames } from '../settings/index.js';
import type { GivenSettings, SettingOptions } from '../settings/index.js';
import { Context } from './context.js';
import { chooseDevices, listingNames, loadBoards } from './devices.js';
import { guardExit } from './exit.js';
import { ContextState } from './state.js';

/** Give `devices`, or a `type` for all such devices of one platform, or neither for the best device. */
export interface ContextOptions extends DeviceOptions, SettingOptions {
  readonly devices?: readonly Device[];
}

type Devices = readonly [Device, ...Device[]];

const choosingNames = ['type', ...listingNames] as const;

const forgotten = new FinalizationRegistry<ContextState>((state) => {
  state.close().catch(warnOfFailure);
});

function checkDevices(options: Readonly<Record<string, unknown>>): Devices {
  const list = options.devices;
  if (!Array.isArray(list) || list.length === 0) {
    throw invalidValue('devices', 'an array of at least one device', list);
  }
  const refuse = (message: string): Error => new OpenCLError('CL_INVALID_DEVICE', message);
  const devices = [...new Set<unknown>(list)].map((device) => {
    if (isDevice(device)) return device;
    const message = `devices must come from getDevices(), but one is ${describe(device)}.`;
    throw withCode(new TypeError(message), 'CL_INVALID_DEVICE');
  });
  if (new Set(devices.map(({ offline }) => !offline)).size > 1)
    throw refuse('A context cannot mix offline and present devices. Create one for each');
  if (new Set(devices.map(({ platform }) => platform)).size > 1) {
    const names = devices.map(({ name, platform }) => `${name} (${platform.name})`).join(', ');
    throw refuse(`A context cannot span platforms or loaders: ${names}. Create one for each`);
  }
  // Beside `devices`, these choose nothing, so they must say what is so.
  const [{ platform }] = devices as [Device];
  const holds: Readonly<Record<string, boolean>> = {
    loader: options.loader === platform.loader,
    type: devices.every(({ type }) => type === options.type),
  };
  const unused = choosingNames.find((name) => options[name] !== undefined && !holds[name]);
  if (unused) throw invalidValue(unused, "left out, as 'devices' decides it", options[unused]);
  return devices as unknown as Devices;
}

async function devicesFor(options: Readonly<Record<string, unknown>>): Promise<Devices> {
  const given = options.devices === undefined ? undefined : checkDevices(options);
  if (!chosen('check', options)) return given ?? chooseDevices(options);
  return [await (await loadChecker()).checkingDevice(given)];
}

/** A function of its own, so that the driver's listener keeps nothing alive but a weak reference. */
function notifier(target: { context?: WeakRef<Context> }): (message: string) => void {
  return (message) => {
    if (!isRoutineNotice(message)) target.context?.deref()?.emit('notify', message);
  };
}

export async function createContext(options?: ContextOptions): Promise<Context> {
  const keys = ['devices', ...choosingNames, ...settingNames] as const;
  const checked = { ...checkOptions(options, keys, 'createContext') };
  const [devices] = await Promise.all([devicesFor(checked), prepareNotifyCallback()]);
  return openContext(devices, checked);
}

/** With `existing`, the context shares a driver's context that someone else made. */
export async function openContext(
  devices: Devices,
  options: GivenSettings,
  existing?: cl_context,
): Promise<Context> {
  assertModern(devices);
  const { driver, traits } = backingOf(devices[0]);
  const { cl } = driver;
  const hasCompiler = devices.every(({ info }) => info.compilerAvailable);
  const settings = readSettings(existing ? { ...options, check: false } : options, {
    hasCompiler,
    onFpga: !!(traits.board ?? traits.emulatesBoards),
    defaults: traits.defaults,
  });
  const boards =
    devices.some(isBoard) || modeOf(settings).programs === 'on-demand'
      ? await (await loadBoards()).openBoards(devices, settings)
      : undefined;
  const undo: (() => Promise<void> | void)[] = boards ? [boards.close] : [];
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
    const properties = [CL.CONTEXT_PLATFORM, driver.handle, ...(boards?.properties ?? []), 0];
    const args = [
      BigUint64Array.from(properties, BigInt),
      handles.size,
      BigUint64Array.from(handles),
      notify.address,
      notify.token,
    ] as const;
    if (existing) cl.clRetainContext(existing);
    const checker = settings.check
      ? new (await loadChecker()).Checker(cl, () => cl.clCreateContext(...args))
      : undefined;
    if (checker) undo.push(() => checker.close());
    const create = boards?.createContext ?? cl.offThread.clCreateContext;
    const handle = existing ?? checker?.context ?? (await create(...args));
    state = new ContextState(cl, handle, Object.freeze(devices), settings, onClosed);
    state.slot(checking).checker = checker;
    if (boards) state.programmer = await boards.programmerFor(state, !!existing);
    const reportStall = state.report.bind(state, 'CLHOST_STALL');
    if (settings.stallTimeout) undo.push(watchForStalls(state, settings.stallTimeout, reportStall));
    const mode = { outOfOrder: false, profiling: settings.profiling };
    state.defaultQueue = Scheduler.create(state, devices[0], mode);
  } catch (error) {
    await (state ? state.close() : onClosed());
    throw orLoss(devices[0], error);
  }
  const context = new Context(state);
  state.context = target.context = new WeakRef(context);
  forgotten.register(context, state);
  return context;
}
