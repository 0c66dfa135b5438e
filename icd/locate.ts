/** Finds the files that a library's name may stand for, without loading any. */
import { access, readFile, realpath } from 'node:fs/promises';
import { machine } from 'node:os';
import { delimiter, dirname, join } from 'node:path';
import { fileNameOf } from './known.js';

/** The candidates in about the system's order. Some may be for other architectures. */
export type Locate = (library: string) => Promise<string[]>;

function searchFolders(): string[] {
  const { PATH = '', LD_LIBRARY_PATH = '', DYLD_LIBRARY_PATH = '' } = process.env;
  if (process.platform === 'win32') {
    const system = join(process.env.SystemRoot ?? 'C:\\Windows', 'System32');
    return [dirname(process.execPath), system, ...PATH.split(delimiter)];
  }
  const named = process.platform === 'darwin' ? DYLD_LIBRARY_PATH : LD_LIBRARY_PATH;
  const usual = [`/usr/lib/${machine()}-linux-gnu`, '/usr/lib64', '/usr/lib', '/usr/local/lib'];
  return [...named.split(delimiter), ...usual];
}

export function exists(path: string): Promise<boolean> {
  return access(path).then(
    () => true,
    () => false,
  );
}

async function readLinkerCache(): Promise<string> {
  return process.platform === 'linux' ? readFile('/etc/ld.so.cache', 'utf8').catch(() => '') : '';
}

/** In every version of its format, the linker's cache has each path as a C string. */
function pathsIn(cache: string, name: string): string[] {
  const paths = [];
  for (let at = -1; (at = cache.indexOf(`/${name}\0`, at + 1)) >= 0;) {
    paths.push(`${cache.slice(cache.lastIndexOf('\0', at) + 1, at)}/${name}`);
  }
  return paths;
}

export function createLocator(): Locate {
  let cache: Promise<string> | undefined;
  return async (library) => {
    if (fileNameOf(library) !== library) return (await exists(library)) ? [library] : [];
    cache ??= readLinkerCache();
    const inFolders = searchFolders().flatMap((folder) => (folder ? join(folder, library) : []));
    const paths = [...new Set([...inFolders, ...pathsIn(await cache, library)])];
    const found = await Promise.all(paths.map(exists));
    return paths.filter((_, index) => found[index]);
  };
}

/** The file behind all links, if there is one. */
export async function realFileOf(library: string): Promise<string | undefined> {
  const [path] = await createLocator()(library);
  return path && realpath(path);
}
