import { readFile, stat } from 'node:fs/promises';

/** Only plain calls such as these reach into an asar archive. A pipe or a device might never end. */
export async function readWholeFile(path: string, caller: string): Promise<Buffer> {
  if ((await stat(path)).isFile()) return readFile(path);
  throw new TypeError(`${caller}: ${path} is not a file.`);
}
