/** Calls that a driver may not survive, each in a process of its own. Both sides are here. */
import { spawn, type ChildProcess, type SpawnOptions } from 'node:child_process';
import { clock, OpenCLError } from '../ffi/internal.js';
import { packageFile } from './package-file.js';
import { environmentWithoutParameters } from './parameters.js';
import { reasonOf } from './vendors.js';

/** What a script serves. Inputs and results are plain data. */
type Tasks = Readonly<Record<string, (input: never) => Promise<unknown>>>;

interface ChildOptions {
  /** Kills the child. The call then rejects with the signal's reason. */
  readonly signal?: AbortSignal | undefined;
  /** In milliseconds, from when Node has started. */
  readonly timeout?: number;
  readonly env?: NodeJS.ProcessEnv;
}

/** How a child ended without an answer. */
interface Death {
  /** A signal's name, `exit status N` or `timeout`. */
  readonly cause: string;
  /** The end of what it printed on standard error. */
  readonly log: string;
}

export type Outcome<Result> = { readonly result: Result } | Death;

/** No child got as far as its task, which therefore says nothing about a driver. */
export class NoChildError extends Error {}

type Reply =
  | 'ready'
  | { readonly result: unknown }
  | { readonly error: Error; readonly fields: Partial<OpenCLError> };

const maxLog = 4096;
/** In milliseconds. With Electron's runAsNode fuse off, the child is the application, and never answers. */
const timeToStart = 30_000;

/** A child ends itself when it loses its parent, unless a driver blocks its main thread. */
const running = new Set<() => void>();
process.on('exit', () => running.forEach((kill) => kill()));

function noChild(why: string): NoChildError {
  return new NoChildError(
    `clhost cannot start a child process: ${why}\nIt needs its package on disk (mark clhost as external in a bundler), and Electron's runAsNode fuse on.`,
  );
}

/** `script` is relative to `dist/`, and calls `serve`. The child is gone when this settles. */
export function callInChild<Served extends Tasks, Name extends keyof Served & string>(
  script: string,
  task: Name,
  input: Parameters<Served[Name]>[0],
  { signal, timeout, env }: ChildOptions = {},
): Promise<Outcome<Awaited<ReturnType<Served[Name]>>>> {
  return new Promise((resolve, reject) => {
    signal?.throwIfAborted();
    const child = startChild(script, env);
    let [ready, late, log] = [false, false, ''];
    let reply: Exclude<Reply, 'ready'> | undefined;
    // Also after an answer: a driver's destructors can crash or hang as well as its start.
    const kill = (): void => void child.kill('SIGKILL');
    const expire = (): void => {
      late = true;
      kill();
    };
    running.add(kill);
    let timer = clock.setTimeout(expire, timeToStart);
    signal?.addEventListener('abort', kill);
    child.stderr?.setEncoding('utf8').on('data', (text: string) => {
      log = (log + text).slice(-maxLog);
    });
    child.on('message', (message: Reply) => {
      if (message === 'ready') {
        ready = !late;
        clock.clearTimeout(timer);
        child.send({ task, input }, () => undefined);
        if (timeout !== undefined) timer = clock.setTimeout(expire, timeout);
      } else {
        reply = message;
        kill();
      }
    });
    child.on('error', (error) => (log ||= error.message));
    // A process that the driver left behind may hold the output open.
    child.on('exit', () => clock.setTimeout(() => child.stderr?.destroy(), 200).unref());
    child.on('close', (status, killer) => {
      clock.clearTimeout(timer);
      running.delete(kill);
      signal?.removeEventListener('abort', kill);
      const cause = late ? 'timeout' : (killer ?? `exit status ${String(status)}`);
      if (signal?.aborted) reject(signal.reason as Error);
      else if (!ready) reject(noChild(log.trim() || cause));
      else if (!reply) resolve({ cause, log: log.trim() });
      else if ('error' in reply) reject(revive(reply.error, reply.fields));
      else resolve(reply as { result: never });
    });
  });
}

export function startChild(
  script: string,
  env: NodeJS.ProcessEnv = {},
  options?: SpawnOptions,
): ChildProcess {
  if (process.env.CLHOST_NO_CHILD) throw noChild('CLHOST_NO_CHILD is set.');
  try {
    return spawn(process.execPath, [packageFile(script)], {
      env: {
        ...environmentWithoutParameters(),
        // The application's preloaded modules, debugger and trace file are not meant for the child.
        NODE_OPTIONS: undefined,
        CLHOST_TRACE: undefined,
        CLHOST_STARTUP_DELAY: undefined,
        CLHOST_SERVERS: undefined,
        ELECTRON_RUN_AS_NODE: '1',
        CLHOST_NO_CHILD: '1',
        ...env,
      },
      stdio: ['ignore', 'ignore', 'pipe', 'ipc'],
      serialization: 'advanced',
      windowsHide: true,
      ...options,
    });
  } catch (error) {
    throw noChild(reasonOf(error).replace(/\n.*/s, ''));
  }
}

/** Cloning keeps only an error's message and stack. */
function revive(error: Error, { status, call }: Partial<OpenCLError>): Error {
  if (status === undefined) return error;
  return Object.assign(new OpenCLError(status, '', { call }), { message: error.message });
}

let serving = false;

/** Whether this process is such a child, which has no need of another. */
export const isChild = (): boolean => serving;

/** The child's side: runs the one task that it is sent. */
export function serve(tasks: Tasks): void {
  serving = true;
  const send = (reply: Reply): unknown => process.send?.(reply);
  // An ordinary exit would wait for a thread that hangs in the driver.
  process.on('disconnect', () => process.kill(process.pid, 'SIGKILL'));
  process.once('message', ({ task, input }: { task: string; input: never }) => {
    tasks[task]?.(input).then(
      (result) => send({ result }),
      (error: unknown) => {
        const { status, call } = error as Partial<OpenCLError>;
        send({ error: error as Error, fields: { status, call } });
      },
    );
  });
  send('ready');
}
