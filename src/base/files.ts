/** Reading files that may be missing, writing files whole, and temporary folders. */
import { chmod, constants, mkdir, open, readFile, stat } from 'node:fs/promises';
import { dirname, join } from 'node:path';

export type Files = Readonly<Record<string, string | Uint8Array>>;

export function isSystemError(error: unknown): error is NodeJS.ErrnoException {
  return error instanceof Error && 'syscall' in error;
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

/** Each file appears whole or not at all, in order, if there is one writer. Scripts, which end in `.cmd`, are executable. */
export async function writeFiles(folder: string, files: Files): Promise<void> {
  const { Writer } = await import('steno');
  for (const [name, content] of Object.entries(files)) {
    const path = join(folder, name);
    if (name.includes('/')) await mkdir(dirname(path), { recursive: true });
    await new Writer(path).write(content);
    if (name.endsWith('.cmd')) await chmod(path, 0o755);
  }
}

/** The folder is deleted, with all that it holds, when `use` has ended. */
export async function withTemporaryFolder<Result>(
  use: (folder: string) => Promise<Result>,
): Promise<Result> {
  const { withDir } = await import('tmp-promise');
  return withDir(({ path }) => use(path), { prefix: 'clhost', unsafeCleanup: true });
}
