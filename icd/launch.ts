/** Starts one of clhost's scripts in a process of its own: a child of Node, or Electron's utility process. */
import { spawn, type ChildProcess, type SpawnOptions } from 'node:child_process';
import type { Readable } from 'node:stream';
import {
  clock,
  electronMain,
  killAtWorkerEnd,
  portToMain,
  type ElectronPort,
} from '../ffi/internal.js';
import { nodeExecutable } from './executable.js';
import { packageFile } from './package-file.js';
import { environmentWithoutParameters } from './parameters.js';
import { reasonOf } from './vendors.js';

/** One end of the channel between a process and its parent. Only Electron's can carry ports. */
export interface Channel {
  send(message: unknown, ports?: readonly ElectronPort[]): void;
  listen(listener: (message: unknown, ports?: readonly ElectronPort[]) => void): void;
}

export interface Child extends Channel {
  readonly pid: number | undefined;
  /** Only a quiet child's. */
  readonly stderr: Readable | null;
  /** Resolves when it is gone, with a signal's name, `exit status N`, or why it never started. */
  readonly ended: Promise<string>;
  kill(): void;
  /** Whether it keeps this process's event loop alive, as it does at first. */
  keepAlive(wanted: boolean): void;
}

export interface Launch {
  /** Relative to `dist/`. */
  readonly script: string;
  /** The whole environment. */
  readonly env: NodeJS.ProcessEnv;
  /** For Electron's list of processes. */
  readonly name: string;
  /** Its output is not shown. */
  readonly quiet?: boolean;
  /** These are for a child of Node alone. */
  readonly node?: {
    readonly execArgv: readonly string[];
    readonly detached: boolean;
  };
}

/** No child got as far as its task, which therefore says nothing about a driver. */
export class NoChildError extends Error {}

export function noChild(why: string): NoChildError {
  return new NoChildError(
    `clhost cannot start a child process: ${why}\nIt needs its package on disk (mark clhost as external in a bundler), and an executable that runs as Node.`,
  );
}

function refuse(error: unknown): never {
  throw error instanceof NoChildError ? error : noChild(reasonOf(error).replace(/\n.*/s, ''));
}

export async function assertChildrenAllowed(): Promise<void> {
  if (process.env.CLHOST_NO_CHILD) throw noChild('CLHOST_NO_CHILD is set.');
  await clock.assertTicks().catch((error: unknown) => {
    throw new NoChildError(`clhost cannot start a child process: ${reasonOf(error)}`);
  });
}

/** For a child that does a job of clhost's own. */
export function helperEnvironment(env?: NodeJS.ProcessEnv): NodeJS.ProcessEnv {
  return {
    ...environmentWithoutParameters(),
    // The application's preloaded modules, debugger and trace file are not meant for the child.
    NODE_OPTIONS: undefined,
    CLHOST_TRACE: undefined,
    CLHOST_STARTUP_DELAY: undefined,
    CLHOST_SERVERS: undefined,
    CLHOST_NO_CHILD: '1',
    ...env,
  };
}

function spawnNode(
  executable: string,
  script: string,
  options: SpawnOptions,
  execArgv: readonly string[] = [],
): ChildProcess {
  try {
    return spawn(executable, [...execArgv, packageFile(script)], {
      stdio: ['ignore', 'ignore', 'pipe', 'ipc'],
      serialization: 'advanced',
      windowsHide: true,
      ...options,
      env: { ...options.env, ELECTRON_RUN_AS_NODE: '1' },
    });
  } catch (error) {
    return refuse(error);
  }
}

export type ChildStarter = (env?: NodeJS.ProcessEnv, options?: SpawnOptions) => ChildProcess;

/** The way to run a helper that has to be a child of Node. Both calls fail with `NoChildError`. */
export async function starterOf(script: string): Promise<ChildStarter> {
  await assertChildrenAllowed();
  const executable = await nodeExecutable().catch(refuse);
  return (env, options) =>
    spawnNode(executable, script, { env: helperEnvironment(env), ...options });
}

/** Resolves once nothing more can come from a child that has exited. */
function endOf(child: ChildProcess): Promise<string> {
  let failure: string | undefined;
  child.on('error', (error) => (failure ??= error.message));
  // A process that the driver left behind may hold the output open.
  child.on('exit', () => clock.setTimeout(() => child.stderr?.destroy(), 200).unref());
  return new Promise((resolve) => {
    child.on('close', (status, signal) =>
      resolve(signal ?? failure ?? `exit status ${String(status)}`),
    );
  });
}

export async function launchNode({ script, env, quiet, node }: Launch): Promise<Child> {
  const executable = await nodeExecutable().catch(refuse);
  const { execArgv, detached } = node ?? {};
  const output = quiet ? (['ignore', 'pipe'] as const) : (['inherit', 'inherit'] as const);
  const stdio: SpawnOptions['stdio'] = ['ignore', ...output, 'ipc'];
  const child = spawnNode(executable, script, { env, stdio, detached }, execArgv);
  // A worker can end without notice, and a child that is at work may be too stuck to follow it.
  let spare: (() => void) | undefined;
  const killWithWorker = (wanted: boolean): void => {
    spare?.();
    const isAlive = child.exitCode === null && child.signalCode === null;
    spare = wanted && isAlive && child.pid ? killAtWorkerEnd(child.pid) : undefined;
  };
  killWithWorker(true);
  child.on('exit', () => killWithWorker(false));
  return {
    pid: child.pid,
    stderr: child.stderr,
    ended: endOf(child),
    // A message fails only if the child is gone, which `ended` tells.
    send: (message) => child.connected && child.send(message as object, () => undefined),
    listen: (listener) => child.on('message', (message) => listener(message)),
    kill: () => child.kill('SIGKILL'),
    keepAlive(wanted) {
      killWithWorker(wanted);
      const method = wanted ? 'ref' : 'unref';
      child[method]();
      (child.channel as Partial<ChildProcess> | undefined)?.[method]?.();
    },
  };
}

/** Whether Electron's app is ready, or becomes so in time. It never does while its main module awaits. */
export async function isAppReady(milliseconds: number): Promise<boolean> {
  const app = electronMain()?.app;
  if (app?.isReady() === false)
    await Promise.race([app.whenReady(), clock.sleep(milliseconds, { ref: false })]);
  return !!app?.isReady();
}

/** Electron's exit code is a status or the number of a signal. An event of the app then tells which. */
function utilityCause(code: number, name: string): Promise<string> {
  const status = `exit status ${code}`;
  const { signals } = process.getBuiltinModule('node:os').constants;
  const signal = Object.entries(signals).find(([, number]) => number === code % 128)?.[0];
  const app = electronMain()?.app;
  if (!signal || !app || process.platform === 'win32') return Promise.resolve(status);
  return new Promise((resolve) => {
    const settle = (cause: string): void => {
      app.off('child-process-gone', hear);
      resolve(cause);
    };
    const hear = (_event: unknown, gone: { name?: string; exitCode: number }): void => {
      if (gone.name === name && gone.exitCode === code) settle(signal);
    };
    app.on('child-process-gone', hear);
    clock.setTimeout(() => settle(status), 200);
  });
}

/** It needs no fuse, but only the main process of an app that is ready can start one. */
export function launchUtility({ script, env, quiet, name }: Launch): Child {
  const { utilityProcess } = electronMain() as NonNullable<ReturnType<typeof electronMain>>;
  const variables = Object.entries(env).filter(([, value]) => value !== undefined);
  let file: string;
  try {
    file = packageFile(script);
  } catch (error) {
    return refuse(error);
  }
  const child = utilityProcess.fork(file, [], {
    env: Object.fromEntries(variables),
    stdio: quiet ? ['ignore', 'ignore', 'pipe'] : 'inherit',
    serviceName: name,
  });
  // V8's fatal errors come as this event, and then as an exit.
  child.on('error', () => undefined);
  // Electron's own `kill` asks politely, and waits.
  const kill = (): void => {
    try {
      if (child.pid) process.kill(child.pid, 'SIGKILL');
      else child.once('spawn', kill);
    } catch {
      // It has ended already.
    }
  };
  return {
    get pid() {
      return child.pid;
    },
    stderr: child.stderr,
    ended: new Promise((resolve) => {
      child.once('exit', (code: number) => resolve(utilityCause(code, name)));
    }),
    send: (message, ports = []) => child.postMessage(message, ports),
    listen: (listener) => child.on('message', (message) => listener(message)),
    kill,
    keepAlive: () => undefined,
  };
}

export function channelOf(port: ElectronPort): Channel {
  return {
    send: (message) => port.postMessage(message),
    listen: (listener) => port.on('message', ({ data, ports }) => listener(data, ports)).start(),
  };
}

/** The child's side. */
export function channelToParent(): Channel {
  if (portToMain) return channelOf(portToMain);
  return {
    send: (message) => process.connected && process.send?.(message, () => undefined),
    listen: (listener) => process.on('message', (message) => listener(message)),
  };
}
