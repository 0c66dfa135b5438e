/** PoCL compiles through files in its cache, and its compiler ends the process if it cannot write one. */
import { closeSync, ftruncateSync, openSync, rmSync, statfsSync } from 'node:fs';
import { join } from 'node:path';
import { threadId } from 'node:worker_threads';
import { OpenCLError } from '../../../ffi/index.js';
import { compilerCacheOf } from '../../base/quirks.js';
import { backingOf, type Device } from './device.js';

/** Several times what a large kernel takes there. */
const needed = 8 * 2 ** 20;

/** The file takes no room, but shows a limit on the size or the number of files. */
function tryWriting(folder: string): void {
  const { bavail, bfree, blocks, bsize } = statfsSync(folder);
  // Some file systems have no size.
  if (blocks > 0 && (process.getuid?.() === 0 ? bfree : bavail) * bsize < needed) {
    throw Object.assign(new Error('the disk is full'), { code: 'ENOSPC' });
  }
  const path = join(folder, `.room-${process.pid}-${threadId}`);
  const file = openSync(path, 'w');
  try {
    ftruncateSync(file, needed);
  } finally {
    closeSync(file);
    rmSync(path);
  }
}

/** Call it before whatever may have the driver compile or unpack a program. */
export function assertCacheRoom(device: Device): void {
  const backing = backingOf(device);
  const folder =
    backing.traits.inProcess && compilerCacheOf((backing.host ?? device).platform.name);
  try {
    if (folder) tryWriting(folder);
  } catch (cause) {
    const { code = '', message } = cause as NodeJS.ErrnoException;
    if (!['ENOSPC', 'EDQUOT', 'EFBIG'].includes(code)) return;
    throw new OpenCLError(
      'CL_OUT_OF_HOST_MEMORY',
      `The driver cannot write ${needed / 2 ** 20} MiB to its cache, ${String(folder)}: ${message}. Make room there, or set POCL_CACHE_DIR to another folder`,
      { cause },
    );
  }
}
