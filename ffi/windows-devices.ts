/** Asks Windows's Configuration Manager which devices the machine has now. */
import { systemLibrary } from './system-library.js';

const CR_SUCCESS = 0;
const CM_GETIDLIST_FILTER_PRESENT = 0x100;
const CM_GETIDLIST_FILTER_CLASS = 0x200;
/** The name of the device's key under `SYSTEM\CurrentControlSet\Control\Class`. */
const CM_DRP_DRIVER = 0xa;
const DN_NEED_RESTART = 0x100;
const DN_HAS_PROBLEM = 0x400;
const CM_PROB_NEED_RESTART = 0xe;

const stringsIn = (bytes: Buffer): string[] =>
  bytes.toString('utf16le').split('\0').filter(Boolean);

/**
 * The driver keys, such as `{class}\0001`, of the devices of a class that are present. As in Khronos's
 * loader, one that waits for a restart is left out: its library may be newer than its kernel driver.
 */
export function presentDriverKeys(classGuid: string): string[] {
  const manager = systemLibrary('cfgmgr32.dll');
  const call = (name: string, types: string[], ...args: unknown[]): boolean =>
    manager.func(name, 'uint32', [...types, 'uint32'])(...args) === CR_SUCCESS;

  const filter = CM_GETIDLIST_FILTER_CLASS | CM_GETIDLIST_FILTER_PRESENT;
  // Room for hundreds of devices, so there is no size to ask for that could be out of date.
  const ids = Buffer.alloc(256 * 1024);
  const listing = [classGuid, ids, ids.length / 2, filter];
  if (!call('CM_Get_Device_ID_ListW', ['str16', 'void *', 'uint32'], ...listing)) return [];

  return stringsIn(ids).flatMap((id) => {
    const [node, status, problem] = [new Uint32Array(1), new Uint32Array(1), new Uint32Array(1)];
    const key = Buffer.alloc(512);
    const property = [CM_DRP_DRIVER, null, key, Uint32Array.of(key.length), 0];
    const propertyTypes = ['uint32', 'uint32', 'void *', 'void *', 'void *'];
    const answered =
      call('CM_Locate_DevNodeW', ['void *', 'str16'], node, id, 0) &&
      call('CM_Get_DevNode_Status', ['void *', 'void *', 'uint32'], status, problem, node[0], 0) &&
      call('CM_Get_DevNode_Registry_PropertyW', propertyTypes, node[0], ...property);
    const [flags = 0] = status;
    const needsRestart =
      flags & DN_NEED_RESTART || (flags & DN_HAS_PROBLEM && problem[0] === CM_PROB_NEED_RESTART);
    return answered && !needsRestart ? stringsIn(key) : [];
  });
}
