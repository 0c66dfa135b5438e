/** Calls that a driver may not survive, each in a process of its own. Both sides are here. */
import { clock, electronMain, OpenCLError } from '../ffi/internal.js';
import {
  assertChildrenAllowed,
  channelToParent,
  helperEnvironment,
  isAppReady,
  launchNode,
  launchUtility,
  noChild,
  NoChildError,
  type Child,
  type Launch,
} from './launch.js';

export * from './launch.js';
export { environmentWithoutParameters } from './parameters.js';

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

type Reply =
  { readonly result: unknown } | { readonly error: Error; readonly fields: Partial<OpenCLError> };

/** A call and what came of it, as plain data, so that another process can start the child. */
export interface Job extends Pick<Launch, 'script' | 'env'> {
  readonly task: string;
  readonly input: unknown;
  readonly timeout: number | undefined;
}
export type Report = Reply | Death | { readonly noChild: string };
type Runner = (job: Job, signal?: AbortSignal) => Promise<Report>;

const maxLog = 4096;
/** In milliseconds. */
const timeToStart = 30_000;
const timeForApp = 2000;

/** A child ends itself when it loses its parent, unless a driver blocks its main thread. */
const running = new Set<Child>();
process.on('exit', () => running.forEach((child) => child.kill()));

async function launchHelper({ script, env }: Job): Promise<Child> {
  const launch = { script, env, name: 'clhost helper', quiet: true };
  if (electronMain()?.app.isReady()) return launchUtility(launch);
  return launchNode(launch).catch(async (error: unknown) => {
    if (await isAppReady(timeForApp)) return launchUtility(launch);
    throw error;
  });
}

async function watch(child: Child, job: Job, signal?: AbortSignal): Promise<Report> {
  const { task, input, timeout } = job;
  const seen = { ready: false, late: false, log: '', steps: 0 };
  let reply: Reply | undefined;
  // Also after an answer: a driver's destructors can crash or hang as well as its start.
  const kill = (): void => child.kill();
  const expire = (): void => {
    seen.late = true;
    kill();
  };
  running.add(child);
  let timer = clock.setTimeout(expire, timeToStart);
  signal?.addEventListener('abort', kill);
  if (signal?.aborted) kill();
  child.stderr?.setEncoding('utf8').on('data', (text: string) => {
    seen.log = (seen.log + text).slice(-maxLog);
  });
  child.listen((message) => {
    clock.clearTimeout(timer);
    if (seen.late) return;
    if (typeof message === 'object') {
      reply = message as Reply;
      kill();
      return;
    }
    if (message === 'step') seen.steps++;
    child.send(message === 'step' ? 'go on' : { task, input });
    seen.ready = true;
    if (timeout !== undefined) timer = clock.setTimeout(expire, timeout);
  });
  const ending = await child.ended;
  clock.clearTimeout(timer);
  running.delete(child);
  signal?.removeEventListener('abort', kill);
  const [cause, log] = [seen.late ? 'timeout' : ending, seen.log.trim()];
  if (!seen.ready) throw noChild(log || cause);
  return reply ?? { cause, log, steps: seen.steps };
}

/** Runs a job in a child of this process. The child is gone when this settles. */
export const runJob: Runner = async (job, signal) => {
  try {
    return await watch(await launchHelper(job), job, signal);
  } catch (error) {
    if (error instanceof NoChildError) return { noChild: error.message };
    throw error;
  }
};

/** It is global, since a service's module may have a copy of clhost bundled into it. */
const broker = Symbol.for('clhost.broker');
const globals = globalThis as { [broker]?: Runner };

/** Has `runner` run all jobs. A utility process may be unable to start a child itself. */
export function useBroker(runner: Runner): void {
  globals[broker] = runner;
}

/** `script` is relative to `dist/`, and calls `serve`. The child is gone when this settles. */
export async function callInChild<Served extends Tasks, Name extends keyof Served & string>(
  script: string,
  task: Name,
  input: Parameters<Served[Name]>[0],
  { signal, timeout, env }: ChildOptions = {},
): Promise<Outcome<Awaited<ReturnType<Served[Name]>>>> {
  await assertChildrenAllowed();
  signal?.throwIfAborted();
  const job = { script, task, input, timeout, env: helperEnvironment(env) };
  const report = await (globals[broker] ?? runJob)(job, signal);
  signal?.throwIfAborted();
  if ('noChild' in report) throw new NoChildError(report.noChild);
  if ('error' in report) throw revive(report.error, report.fields);
  return report as Outcome<never>;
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
  const parent = channelToParent();
  let goOn: (() => void) | undefined;
  // The next step may crash, so it waits until the parent has heard of this one.
  const stepDone: StepDone = () =>
    new Promise((resolve) => {
      goOn = resolve;
      parent.send('step');
    });
  // An ordinary exit would wait for a thread that hangs in the driver.
  process.on('disconnect', () => process.kill(process.pid, 'SIGKILL'));
  parent.listen((message) => {
    if (message === 'go on') return goOn?.();
    const { task, input } = message as { task: string; input: never };
    tasks[task]?.(input, stepDone).then(
      (result) => parent.send({ result }),
      (error: unknown) => {
        const { code, status, call } = error as Partial<OpenCLError>;
        parent.send({ error, fields: { code, status, call } });
      },
    );
  });
  parent.send('ready');
}
