import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { clock } from '../../../ffi/internal.js';
import type { Compilation } from './toolchain.js';

/**
 * Runs the command in a process group that lives only as long as its standard input is open. So it
 * ends, children and all, when we cancel it and when this process dies in any way.
 */
const supervisor = `exec 3<&0 </dev/null 2>&1
(read -r _ <&3; kill -s KILL 0) >/dev/null 2>&1 &
sh -c "$1" 3<&-`;

/** Returns how the command failed, if it did. Its output goes to `onLog` as it comes. */
export async function runShell(
  command: string,
  cwd: string,
  { signal, onLog }: Compilation,
): Promise<string | undefined> {
  signal?.throwIfAborted();
  const child = spawn('sh', ['-c', supervisor, 'sh', command], {
    cwd,
    detached: true,
    stdio: ['pipe', 'pipe', 'ignore'],
    windowsHide: true,
  });
  const stop = (): void => void child.stdin.destroy();
  signal?.addEventListener('abort', stop);
  child.stdout.setEncoding('utf8').on('data', (text: string) => onLog?.(text));
  // A daemon that the compiler left behind may hold the output open.
  child.on('exit', () => clock.setTimeout(() => child.stdout.destroy(), 1000).unref());
  try {
    const [code, killer] = (await once(child, 'close')) as [number | null, string | null];
    signal?.throwIfAborted();
    return killer ? `was killed by ${killer}` : code ? `ended with status ${code}` : undefined;
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== 'ENOENT') throw error;
    return 'needs a POSIX shell, but `sh` is not on the PATH. On Windows, Git has one';
  } finally {
    signal?.removeEventListener('abort', stop);
    stop();
  }
}
