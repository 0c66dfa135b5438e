/** Reads `HKEY_LOCAL_MACHINE`, where Windows registers OpenCL drivers. */
import { systemLibrary } from './system-library.js';

/** A key's values by name: numbers and strings. A value of several strings has them all. */
export type RegistryKey = ReadonlyMap<string, number | readonly string[]>;

const HKEY_LOCAL_MACHINE = 0xffff_ffff_8000_0002n;
const KEY_READ = 0x20019;
const REG_DWORD = 4;
const ERROR_MORE_DATA = 234;

/** Undefined if the key is missing or closed to this user. */
export function readRegistryKey(path: string): RegistryKey | undefined {
  const advapi = systemLibrary('advapi32.dll');
  const open = advapi.func('int RegOpenKeyExW(void *, str16, uint32, uint32, void *)');
  const opened = new BigUint64Array(1);
  if (open(HKEY_LOCAL_MACHINE, path, 0, KEY_READ, opened) !== 0) return undefined;

  const name = Buffer.alloc(32768);
  const data = Buffer.alloc(32768);
  const type = new Uint32Array(1);
  const next = advapi.func(
    'int RegEnumValueW(void *, uint32, void *, void *, void *, void *, void *, void *)',
  );
  const values = new Map<string, number | string[]>();
  for (let index = 0; ; index++) {
    const [length, size] = [Uint32Array.of(name.length / 2), Uint32Array.of(data.length)];
    const status = next(opened[0], index, name, length, null, type, data, size) as number;
    if (status === ERROR_MORE_DATA) continue;
    if (status !== 0) break;
    const strings = data.toString('utf16le', 0, size[0]).split('\0').filter(Boolean);
    const value = type[0] === REG_DWORD ? data.readUInt32LE() : strings;
    values.set(name.toString('utf16le', 0, (length[0] ?? 0) * 2), value);
  }
  advapi.func('int RegCloseKey(void *)')(opened[0]);
  return values;
}
