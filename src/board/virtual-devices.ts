/** Adds the boards that are not there to the list of devices. */
import type { Device, Platform } from '../runtime/device/device.js';
import { attemptOf, entryOf } from '../base/maps.js';
import { virtualBoardNames, chosen } from '../settings/settings.js';

interface Inventory {
  readonly platforms: readonly Platform[];
  readonly devices: readonly Device[];
  readonly faults: readonly unknown[];
}

type Options = Partial<Record<(typeof virtualBoardNames)[number], unknown>>;
type Makers = typeof import('./absent-devices.js');

type Made = Map<string, Promise<Device[]>>;

/** One request gives the same devices each time, as a driver does. */
const offline: Made = new Map();
const simulated = new WeakMap<Device, Made>();

function once(
  made: Made,
  request: unknown,
  make: (makers: Makers) => Promise<Device[]>,
): Promise<Device[]> {
  return attemptOf(made, JSON.stringify(request), () => import('./absent-devices.js').then(make));
}

/** `probe` finds the real devices, and `chooseHost` the one of them that simulated boards run on. */
export async function withAbsentBoards<Found extends Inventory>(
  options: Options,
  probe: () => Promise<Found>,
  chooseHost: (found: Found) => Device,
): Promise<Found> {
  const first =
    virtualBoardNames.find((name) => options[name] !== undefined) ??
    virtualBoardNames.find((name) => chosen(name, {}) !== undefined);
  if (!first) return probe();

  let found: Found;
  let boards: Device[] = [];
  if (first === 'offlineDevice') {
    const setting = chosen(first, options) as string;
    const name = setting.replace(/^\+/, '');
    if (name)
      boards = await once(offline, name, async ({ offlineDevice }) => [await offlineDevice(name)]);
    const nothing: Inventory = { platforms: [], devices: [], faults: [] };
    found = name === setting ? (nothing as Found) : await probe();
  } else {
    const simulators =
      first === 'legacySimulator'
        ? { count: Number(chosen(first, options)), forced: false }
        : {
            count: chosen('simulatedDevices', options) ?? 1,
            folder: chosen('simulatorSpec', options),
            forced: true,
          };
    found = await probe();
    if (simulators.count === 0) return found;
    const host = chooseHost(found);
    const made = entryOf(simulated, host, () => new Map());
    boards = await once(made, simulators, ({ simulatedDevices }) =>
      simulatedDevices(simulators, host),
    );
  }
  const platforms = [...found.platforms, ...new Set(boards.map(({ platform }) => platform))];
  return { ...found, platforms, devices: [...found.devices, ...boards] };
}
