/** Reads `HKEY_LOCAL_MACHINE`, where Windows registers OpenCL drivers. */
import { systemLibrary } from './library.js';

export interface RegistryKey {
  readonly subkeys: readonly string[];
  /** Numbers and strings; a value of several strings has them all. */
  readonly values: ReadonlyMap<string, number | readonly string[]>;
}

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
  /** Both functions take a key, an index, a name, its length, and four more pointers. */
  function* enumerate(call: 'RegEnumKeyExW' | 'RegEnumValueW'): Generator<[string, Buffer]> {
    const next = advapi.func(call, 'int', ['void *', 'uint32', ...Array<string>(6).fill('void *')]);
    for (let index = 0; ; index++) {
      const length = Uint32Array.of(name.length / 2);
      const size = Uint32Array.of(data.length);
      const rest = call === 'RegEnumValueW' ? [type, data, size] : [null, null, null];
      const status = next(opened[0], index, name, length, null, ...rest) as number;
      if (status === ERROR_MORE_DATA) continue;
      if (status !== 0) return;
      yield [name.toString('utf16le', 0, (length[0] ?? 0) * 2), data.subarray(0, size[0])];
    }
  }

  const subkeys = Array.from(enumerate('RegEnumKeyExW'), ([subkey]) => subkey);
  const values = new Map<string, number | string[]>();
  for (const [key, bytes] of enumerate('RegEnumValueW')) {
    const strings = bytes.toString('utf16le').split('\0').filter(Boolean);
    values.set(key, type[0] === REG_DWORD ? bytes.readUInt32LE() : strings);
  }
  advapi.func('int RegCloseKey(void *)')(opened[0]);
  return { subkeys, values };
}
