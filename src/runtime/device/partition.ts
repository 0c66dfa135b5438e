/** Sub-devices. Like the devices that they are parts of, they last as long as the process. */
import { CL, listHandles, OpenCLError, type cl_device_id } from '../../../ffi/internal.js';
import { readDeviceInfo } from '../../../icd/internal.js';
import { checkCount, checkOptions, describe, mismatch } from '../../base/input.js';
import { attemptOf, entryOf } from '../../base/maps.js';
import { backingOf, isDevice, makeDevice, type Device } from './device.js';

const domains = {
  numa: CL.DEVICE_AFFINITY_DOMAIN_NUMA,
  'l4-cache': CL.DEVICE_AFFINITY_DOMAIN_L4_CACHE,
  'l3-cache': CL.DEVICE_AFFINITY_DOMAIN_L3_CACHE,
  'l2-cache': CL.DEVICE_AFFINITY_DOMAIN_L2_CACHE,
  'l1-cache': CL.DEVICE_AFFINITY_DOMAIN_L1_CACHE,
  'next-partitionable': CL.DEVICE_AFFINITY_DOMAIN_NEXT_PARTITIONABLE,
} as const;

/** How to divide a device's compute units. */
export type Partition =
  /** As many parts as fit, each with this many units. */
  | { readonly equally: number }
  /** One part for each of these numbers of units. */
  | { readonly byCounts: readonly number[] }
  /** One part for each group of units that share this. */
  | { readonly byAffinityDomain: keyof typeof domains };

const caller = 'partitionDevice';

function checkUnits(counts: readonly unknown[], { id, info }: Device, key: string): number[] {
  const units = Array.from(counts, (count) => checkCount(count, `${caller}: ${key}`));
  if (!units.includes(0) && units.reduce((sum, count) => sum + count) <= info.maxComputeUnits) {
    return units;
  }
  throw new RangeError(
    `${caller}: each part needs a compute unit, and ${id} has ${info.maxComputeUnits} in all, ` +
      `but ${key} asks for ${units.slice(0, 16).join(' + ')}.`,
  );
}

/** For each way, its name in `info.partitionProperties` and the list that the driver takes. */
const ways = {
  equally: [
    'equally',
    (units, device) => [CL.DEVICE_PARTITION_EQUALLY, ...checkUnits([units], device, 'equally')],
  ],
  byCounts: [
    'by-counts',
    (counts, device) => {
      if (!Array.isArray(counts) || counts.length === 0) {
        throw mismatch(`${caller}: byCounts`, 'an array of at least one number', counts);
      }
      return [CL.DEVICE_PARTITION_BY_COUNTS, ...checkUnits(counts, device, 'byCounts'), 0];
    },
  ],
  byAffinityDomain: [
    'by-affinity-domain',
    (domain, { info: { partitionAffinityDomain = [] } }) => {
      const known = partitionAffinityDomain.find((name) => name === domain);
      if (known) return [CL.DEVICE_PARTITION_BY_AFFINITY_DOMAIN, domains[known]];
      const needs = `one of ${partitionAffinityDomain.join(', ')}`;
      throw mismatch(`${caller}: byAffinityDomain`, needs, domain);
    },
  ],
} as const satisfies Record<string, [string, (value: unknown, device: Device) => number[]]>;

const keys = Object.keys(ways) as (keyof typeof ways)[];

interface Family {
  /** By the driver's list of properties. */
  readonly partitions: Map<string, Promise<Device[]>>;
  readonly parts: Map<cl_device_id, Device>;
}

const families = new WeakMap<Device, Family>();

function familyOf(parent: Device): Family {
  return entryOf(families, parent, () => ({ partitions: new Map(), parts: new Map() }));
}

/** The one `Device` for a part of `parent`. It holds a reference of its own to the handle. */
export function subDevice(parent: Device, handle: cl_device_id): Device {
  const { parts } = familyOf(parent);
  const known = parts.get(handle);
  if (known) return known;
  const backing = { ...backingOf(parent), handle };
  const { cl } = backing.driver;
  const info = readDeviceInfo(cl, handle);
  cl.clRetainDevice(handle);
  const device = makeDevice(
    { ...parent, id: `${parent.id}.${parts.size}`, platform: parent.platform, info },
    backing,
  );
  parts.set(handle, device);
  return device;
}

async function divide(parent: Device, properties: readonly number[]): Promise<Device[]> {
  const { driver, handle } = backingOf(parent);
  const list = BigInt64Array.from([...properties, 0], BigInt);
  const handles = await listHandles<cl_device_id>(
    driver.cl.offThread.clCreateSubDevices.bind(null, handle, list),
  );
  return handles.map((part) => subDevice(parent, part));
}

/**
 * Divides a device into sub-devices, which `createContext` takes as it does any others. Asking again
 * for the same partition gives the same ones.
 */
export async function partitionDevice(device: Device, partition: Partition): Promise<Device[]> {
  if (!isDevice(device)) throw mismatch(caller, 'a device', device);
  const checked = { ...checkOptions(partition, keys, caller) };
  const [key, ...more] = keys.filter((key) => checked[key] !== undefined);
  if (!key || more.length > 0) {
    throw new TypeError(`${caller}: give exactly one of ${keys.join(', ')}.`);
  }
  const offered = keys.filter((key) => device.info.partitionProperties?.includes(ways[key][0]));
  if (!offered.includes(key)) {
    const advice = offered.length > 0 ? `Use ${offered.join(' or ')}` : 'Use it whole';
    const message = `${caller}: ${describe(device)} cannot be divided with '${key}'. ${advice}`;
    throw new OpenCLError('CL_DEVICE_PARTITION_FAILED', message);
  }
  const properties = ways[key][1](checked[key], device);
  const { partitions } = familyOf(device);
  return [...(await attemptOf(partitions, properties.join(), () => divide(device, properties)))];
}
