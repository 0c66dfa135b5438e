/**
 * `clhost/service`: runs a module of the user's in a process that may die. It promises that no kernel
 * or driver can crash or hang the caller, that an aborted call really stops, that no call is made twice,
 * and that the process ends with its parent.
 */
import { isAbsolute } from 'node:path';
import { pathToFileURL } from 'node:url';
import {
  checkCount,
  checkEntries,
  checkFunction,
  checkList,
  checkOptions,
  checkText,
  mismatch,
} from '../base/input.js';
import type { AnyModule, ErrorClass, ServiceCaller } from './api.js';
import { serviceState } from './call-signal.js';
import { Client } from './client.js';
import { Codec } from './crossing.js';
import { errorClasses, isErrorClass } from './error-classes.js';
import { connectPage, type ConnectOptions, type PageContents } from './pages.js';
import type { Plan } from './session.js';
import { Supervisor } from './supervisor.js';

export { ServiceError } from './api.js';
export type {
  AnyModule,
  CallOptions,
  ErrorClass,
  ServiceApi,
  ServiceCaller,
  ServiceErrorCode,
} from './api.js';
export { callSignal } from './call-signal.js';
export type { ConnectOptions, PageContents } from './pages.js';

export interface ServiceOptions {
  /** Variables for the process, on top of its parent's. `undefined` removes one. */
  readonly env?: Readonly<Record<string, string | undefined>>;
  /** How many milliseconds an aborted call has to stop, before its process is killed. By default 500. */
  readonly grace?: number;
  /** Your own classes of error, which are matched by name. clhost's and JavaScript's need no mention. */
  readonly errors?: readonly ErrorClass[];
  /** Hears why a process has ended, except by `close`. The module's state has gone with it. */
  readonly onEnd?: (reason: Error) => void;
}

export interface Service<Module = AnyModule> extends ServiceCaller<Module>, AsyncDisposable {
  /** The id of the process, while there is one. */
  readonly pid: number | undefined;
  /** In Electron's main process, lets a window's page call the service. Returns the way to undo that. */
  connect(webContents: PageContents, options?: ConnectOptions): () => void;
  /** Gives the calls under way two seconds to end, and resolves when the process is gone. */
  close(): Promise<void>;
}

const defaultGrace = 500;
const longestTimer = 2 ** 31 - 1;

function urlOf(module: unknown): string {
  if (typeof module === 'string' && isAbsolute(module)) return pathToFileURL(module).href;
  const url = typeof module === 'string' ? module : (module as Partial<URL> | undefined)?.href;
  if (url?.startsWith('file:')) return new URL(url).href;
  const advice = " Write `new URL('./gpu.js', import.meta.url)`.";
  throw mismatch('startService', "a module's file URL or absolute path", url ?? module, advice);
}

function planOf(module: unknown, options: Partial<Record<keyof ServiceOptions, unknown>>): Plan {
  const { env = {}, grace = defaultGrace, errors = [] } = options;
  const variables = checkEntries(env, "startService: 'env'");
  for (const [name, value] of variables)
    if (value !== undefined) checkText(value, `startService: the variable ${name}`);
  const classes = checkList(errors, "startService: 'errors'").map((Class) => {
    if (isErrorClass(Class)) return Class;
    throw mismatch("startService: 'errors'", 'classes that extend Error', Class);
  });
  return {
    module: urlOf(module),
    env: Object.fromEntries(variables) as NodeJS.ProcessEnv,
    grace: Math.min(checkCount(grace, "startService: 'grace'"), longestTimer),
    errors: errorClasses(classes),
  };
}

function checkConnection(contents: unknown, options: unknown): void {
  const { name, allow } = checkOptions(options, ['name', 'allow'], 'connect');
  if (name !== undefined) checkText(name, "connect: 'name'");
  if (allow !== undefined) checkFunction(allow, "connect: 'allow'");
  if (!(contents as Partial<PageContents> | undefined)?.ipc)
    throw mismatch('connect', "the `webContents` of one of Electron's windows", contents);
}

/**
 * Starts a process that loads `module`: a child of Node, or in Electron's main process, a utility
 * process. Give the module's type, as in `startService<typeof import('./gpu.js')>(url)`.
 */
export function startService<Module = AnyModule>(
  module: URL | string,
  options?: ServiceOptions,
): Service<Module> {
  const checked = checkOptions(options, ['env', 'grace', 'errors', 'onEnd'], 'startService');
  if (checked.onEnd !== undefined) checkFunction(checked.onEnd, "startService: 'onEnd'");
  const plan = planOf(module, checked);
  if (plan.module === serviceState()?.module)
    throw new Error('startService: a module cannot start itself. Move its functions to another.');
  const supervisor = new Supervisor(plan, options?.onEnd);
  const client = new Client<Module>(
    {
      open: async () => (await supervisor.open()).connection,
      setBusy: (busy) => supervisor.setBusy(busy),
    },
    new Codec(plan.errors),
  );
  // Whatever goes wrong here goes wrong again for the first call, which reports it.
  supervisor.open().catch(() => undefined);
  let closing: Promise<void> | undefined;
  const close = (): Promise<void> =>
    (closing ??= supervisor.close(client.close(supervisor.closedError)));
  return {
    api: client.api,
    with: (callOptions) => client.with(callOptions),
    get pid() {
      return supervisor.pid;
    },
    connect(contents, connectOptions = {}) {
      checkConnection(contents, connectOptions);
      return connectPage(supervisor, contents, connectOptions);
    },
    close,
    [Symbol.asyncDispose]: close,
  };
}
