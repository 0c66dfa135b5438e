/** The layout of a library, and the two ways in which its files are touched. */
import { chmod, constants, mkdir, open, readdir, rename, stat, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';

export const names = {
  source: 'kernels.cl',
  manifest: 'manifest.json',
  log: 'build.log',
  script: 'build.cmd',
  stubScript: 'build.stub.cmd',
  stub: 'kernels.aocr',
  /** Where `build.cmd` notes the checksum of what it built. Empty while it runs. */
  receipt: 'kernels.sha256',
  /** The sound entry that a rebuild is to replace. */
  previous: 'previous',
  lock: '.lock',
} as const;

/** As `aoc` calls its output, and as everything else does. */
export const binaryNames = ['kernels.aocx', 'kernels.bin'] as const;

export type Files = Readonly<Record<string, string | Uint8Array>>;

export function entryFolder(root: string, key: string): string {
  return join(root, key.slice(0, 2), key.slice(2, 4), key.slice(4));
}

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

/** Each file appears whole or not at all, in order. Only the holder of the entry's lock may write. */
export async function writeFiles(folder: string, files: Files): Promise<void> {
  const draft = join(folder, '.draft');
  for (const [name, content] of Object.entries(files)) {
    const path = join(folder, name);
    if (name.includes('/')) await mkdir(dirname(path), { recursive: true });
    await writeFile(draft, content);
    if (name.endsWith('.cmd')) await chmod(draft, 0o755);
    await rename(draft, path);
  }
}

/** The keys of all folders that are named like entries. Links are not followed. */
export async function keysIn(root: string, prefix = ''): Promise<string[]> {
  if (prefix.length === 40) return [prefix];
  const pattern = prefix.length < 4 ? /^[\da-f]{2}$/ : /^[\da-f]{36}$/;
  const children = await readdir(entryFolder(root, prefix), { withFileTypes: true }).catch(
    () => [],
  );
  const folders = children.filter((child) => child.isDirectory() && pattern.test(child.name));
  return (await Promise.all(folders.map(({ name }) => keysIn(root, prefix + name)))).flat().sort();
}
