/** Calls that a driver may not survive, each in a process of its own. Both sides are here. */
import { spawn, type ChildProcess, type SpawnOptions } from 'node:child_process';
import { clock, OpenCLError } from '../ffi/internal.js';
import { nodeExecutable } from './executable.js';
import { packageFile } from './package-file.js';
import { environmentWithoutParameters } from './parameters.js';
import { reasonOf } from './vendors.js';

/** Tells the parent that one step of a task is done. The next step has the whole timeout again. */
export type StepDone = () => Promise<void>;

/** What a script serves. Inputs and results are plain data. */
type Tasks = Readonly<Record<string, (input: never, stepDone: StepDone) => Promise<unknown>>>;

interface ChildOptions {
  /** Kills the child. The call then rejects with the signal's reason. */
  readonly signal?: AbortSignal | undefined;
  /** In milliseconds, from when Node has started. */
  readonly timeout?: number;
  readonly env?: NodeJS.ProcessEnv;
}

/** How a child ended without an answer. */
export interface Death {
  /** A signal's name, `exit status N` or `timeout`. */
  readonly cause: string;
  /** The end of what it printed on standard error. */
  readonly log: string;
  /** How many steps of its task it had finished. */
  readonly steps: number;
}

export type Outcome<Result> = { readonly result: Result } | Death;

/** No child got as far as its task, which therefore says nothing about a driver. */
export class NoChildError extends Error {}

type Reply =
  { readonly result: unknown } | { readonly error: Error; readonly fields: Partial<OpenCLError> };

const maxLog = 4096;
/** In milliseconds. */
const timeToStart = 30_000;

/** A child ends itself when it loses its parent, unless a driver blocks its main thread. */
const running = new Set<() => void>();
process.on('exit', () => running.forEach((kill) => kill()));

function noChild(why: string): NoChildError {
  return new NoChildError(
    `clhost cannot start a child process: ${why}\nIt needs its package on disk (mark clhost as external in a bundler), and an executable that runs as Node.`,
  );
}

/** `script` is relative to `dist/`, and calls `serve`. The child is gone when this settles. */
export async function callInChild<Served extends Tasks, Name extends keyof Served & string>(
  script: string,
  task: Name,
  input: Parameters<Served[Name]>[0],
  { signal, timeout, env }: ChildOptions = {},
): Promise<Outcome<Awaited<ReturnType<Served[Name]>>>> {
  const start = await starterOf(script);
  return new Promise((resolve, reject) => {
    signal?.throwIfAborted();
    const child = start(env);
    let [ready, late, log, steps] = [false, false, '', 0];
    let reply: Reply | undefined;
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
    child.on('message', (message: 'ready' | 'step' | Reply) => {
      clock.clearTimeout(timer);
      if (late) return;
      if (typeof message === 'object') {
        reply = message;
        kill();
        return;
      }
      if (message === 'step') steps++;
      else child.send({ task, input }, () => undefined);
      ready = true;
      if (timeout !== undefined) timer = clock.setTimeout(expire, timeout);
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
      else if (!reply) resolve({ cause, log: log.trim(), steps });
      else if ('error' in reply) reject(revive(reply.error, reply.fields));
      else resolve(reply as { result: never });
    });
  });
}

export type ChildStarter = (env?: NodeJS.ProcessEnv, options?: SpawnOptions) => ChildProcess;

function refuse(error: unknown): never {
  throw noChild(reasonOf(error).replace(/\n.*/s, ''));
}

/** The way to run a script of `dist/` in a child. Both calls fail with `NoChildError`. */
export async function starterOf(script: string): Promise<ChildStarter> {
  if (process.env.CLHOST_NO_CHILD) throw noChild('CLHOST_NO_CHILD is set.');
  await clock.assertTicks().catch((error: unknown) => {
    throw new NoChildError(`clhost cannot start a child process: ${reasonOf(error)}`);
  });
  const executable = await nodeExecutable().catch(refuse);
  return (env, options) => {
    try {
      return spawn(executable, [packageFile(script)], {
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
      return refuse(error);
    }
  };
}

/** Cloning keeps only an error's message and stack. */
function revive(error: Error, { code, status, call }: Partial<OpenCLError>): Error {
  if (status === undefined) return Object.assign(error, code && { code });
  return Object.assign(new OpenCLError(status, '', { call }), { message: error.message });
}

let serving = false;

/** Whether this process is such a child, which has no need of another. */
export const isChild = (): boolean => serving;

/** The child's side: runs the one task that it is sent. */
export function serve(tasks: Tasks): void {
  serving = true;
  const send = (message: 'ready' | 'step' | Reply): Promise<void> =>
    new Promise((resolve) => process.send?.(message, () => resolve()));
  // An ordinary exit would wait for a thread that hangs in the driver.
  process.on('disconnect', () => process.kill(process.pid, 'SIGKILL'));
  process.once('message', ({ task, input }: { task: string; input: never }) => {
    tasks[task]?.(input, () => send('step')).then(
      (result) => send({ result }),
      (error: unknown) => {
        const { code, status, call } = error as Partial<OpenCLError>;
        return send({ error: error as Error, fields: { code, status, call } });
      },
    );
  });
  void send('ready');
}
