/** Reading files that may be missing, writing files whole, and temporary folders. */
import {
  chmod,
  constants,
  mkdir,
  mkdtemp,
  open,
  readFile,
  realpath,
  rename,
  rm,
  stat,
  writeFile,
} from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { basename, dirname, join } from 'node:path';
import { types } from 'node:util';
import { clock } from '../../ffi/internal.js';

export type Files = Readonly<Record<string, string | Uint8Array>>;

export function isSystemError(error: unknown): error is NodeJS.ErrnoException {
  // Under Jest, Node's own errors come from another realm, and are no instances of `Error`.
  return types.isNativeError(error) && 'syscall' in error;
}

/** Undefined if there is no regular file of at most `limit` bytes. One that cannot be read is an error. */
export async function readIfThere(path: string, limit = 2 ** 31 - 2): Promise<Buffer | undefined> {
  // Both at once, which saves a trip to libuv. Without O_NONBLOCK a named pipe would wait for a writer.
  const [opened, stats] = await Promise.allSettled([
    open(path, constants.O_RDONLY | constants.O_NONBLOCK),
    stat(path),
  ]);
  if (opened.status === 'rejected') {
    if (isSystemError(opened.reason) && /^E(NOENT|NOTDIR|ISDIR)$/.test(opened.reason.code ?? ''))
      return undefined;
    throw opened.reason;
  }
  const file = opened.value;
  try {
    if (stats.status === 'rejected' || !stats.value.isFile() || stats.value.size > limit)
      return undefined;
    const { buffer, bytesRead } = await file.read(Buffer.allocUnsafeSlow(stats.value.size + 1));
    const start = buffer.subarray(0, bytesRead);
    return bytesRead === stats.value.size ? start : Buffer.concat([start, await file.readFile()]);
  } finally {
    void file.close().catch(() => undefined);
  }
}

/** Only plain calls such as these reach into an asar archive. A pipe or a device might never end. */
export async function readWholeFile(path: string, caller: string): Promise<Buffer> {
  if ((await stat(path)).isFile()) return readFile(path);
  throw new TypeError(`${caller}: ${path} is not a file.`);
}

/** Windows refuses for as long as an editor or a virus scanner has the file open. */
async function renamePatiently(from: string, to: string, retries = 10): Promise<void> {
  try {
    await rename(from, to);
  } catch (error) {
    if (process.platform !== 'win32' || retries === 0) throw error;
    await clock.sleep(100);
    await renamePatiently(from, to, retries - 1);
  }
}

/**
 * The file appears whole or not at all, and of several writers the last wins. The packages that do this
 * either share one draft between writers, or install signal handlers.
 */
export async function replaceFile(
  path: string,
  content: string | Uint8Array,
  suffix = `${crypto.randomUUID().slice(0, 8)}.tmp`,
): Promise<void> {
  const draft = join(dirname(path), `.${basename(path)}.${suffix}`);
  await mkdir(dirname(path), { recursive: true });
  try {
    await writeFile(draft, content);
    await renamePatiently(draft, path);
  } catch (error) {
    await rm(draft, { force: true }).catch(() => undefined);
    throw error;
  }
}

/**
 * For a folder that has one writer: the draft of one that was killed is overwritten by the next. The files
 * appear in order. Scripts, which end in `.cmd`, are executable.
 */
export async function writeFiles(folder: string, files: Files): Promise<void> {
  for (const [name, content] of Object.entries(files)) {
    await replaceFile(join(folder, name), content, 'tmp');
    if (name.endsWith('.cmd')) await chmod(join(folder, name), 0o755);
  }
}

/** The folder is deleted, with all that it holds, when `use` has ended. */
export async function withTemporaryFolder<Result>(
  use: (folder: string) => Promise<Result>,
): Promise<Result> {
  // The package tmp would wait forever where fake timers replace `process.nextTick`.
  const folder = await mkdtemp(join(await realpath(tmpdir()), 'clhost-'));
  try {
    return await use(folder);
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}
