/** What only some drivers tell about a device, each in its own way. */
import {
  CL,
  decodeStructs,
  OpenCLError,
  queryBytes,
  queryInteger,
  type cl_device_id,
  type FunctionTable,
  type Query,
} from '../ffi/internal.js';
import { bounded } from './plausibility.js';

/** For each extension, its query and how to read the answer. The first that the device answers counts. */
type Ways<Value> = readonly (readonly [
  extension: string,
  name: number,
  read: (query: Query) => Value | undefined,
])[];

const hex = (value = 0, digits: number): string => value.toString(16).padStart(digits, '0');
const pciAddress = (...[domain, bus, device, part]: (number | undefined)[]): string =>
  `${hex(domain, 4)}:${hex(bus, 2)}:${hex(device, 2)}.${hex(part, 1)}`;

function fromBusInfo(query: Query): string | undefined {
  const [info] = decodeStructs('cl_device_pci_bus_info_khr', queryBytes(query));
  return info && pciAddress(info.pci_domain, info.pci_bus, info.pci_device, info.pci_function);
}

/** `cl_device_topology_amd` has 24 bytes. It starts with 1 for PCIe, ends with the address, and has no domain. */
function fromTopology(query: Query): string | undefined {
  const bytes = queryBytes(query);
  return bytes.length === 24 && bytes.readUInt32LE() === 1
    ? pciAddress(0, ...bytes.subarray(21))
    : undefined;
}

const amd = 'cl_amd_device_attribute_query';

const pciAddresses: Ways<string> = [
  ['cl_khr_pci_bus_info', CL.DEVICE_PCI_BUS_INFO_KHR, fromBusInfo],
  [amd, CL.DEVICE_TOPOLOGY_AMD, fromTopology],
];

/** AMD counts in KiB. Given room for one number, it leaves out the size of the largest block. */
const freeMemories: Ways<number> = [
  [amd, CL.DEVICE_GLOBAL_FREE_MEMORY_AMD, (query) => queryInteger(query, 8) * 1024],
];

function reader<Value>(ways: Ways<Value>) {
  return (
    cl: FunctionTable,
    device: cl_device_id,
    extensions: readonly string[],
  ): Value | undefined => {
    for (const [extension, name, read] of ways) {
      if (!extensions.includes(extension)) continue;
      try {
        return read(bounded(cl.clGetDeviceInfo.bind(null, device, name)));
      } catch (error) {
        // A driver may list the extension for a device that is no card, too.
        if (!(error instanceof OpenCLError)) throw error;
      }
    }
    return undefined;
  };
}

export const readPciAddress = reader(pciAddresses);
export const readFreeMemory = reader(freeMemories);
