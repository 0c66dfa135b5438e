/** One process of a service, from its start to its end, as its parent sees it. */
import { basename } from 'node:path';
import { clock, electronMain, type ElectronPort } from '../../ffi/internal.js';
import { loadChild, type Child } from '../../icd/internal.js';
import { ServiceError, type ErrorClass } from './api.js';
import { Connection } from './connection.js';
import { Codec } from './crossing.js';
import { Lanes } from './lanes.js';
import { rpcOver } from './protocol.js';
import type { ChildRequests, NewCaller, ParentRequests, Rpc } from './protocol.js';

export interface Plan {
  /** The module's URL. */
  readonly module: string;
  readonly env: NodeJS.ProcessEnv;
  readonly grace: number;
  readonly errors: Readonly<Record<string, ErrorClass>>;
}

/** In milliseconds. */
const timeForApp = 10_000;
const timeToExit = 3000;
const timeToDie = 5000;

/**
 * Each call makes new arrays. glibc would give their pages back to the system after every collection,
 * and taking them again costs several times as much as the copy.
 */
const keepFreedFrames = {
  MALLOC_MMAP_THRESHOLD_: String(32 * 2 ** 20),
  MALLOC_TRIM_THRESHOLD_: String(256 * 2 ** 20),
};

/** Node's flags that say what the parent is to run, or that would clash with it. */
const notForChild = /^(-[ep]|-pe|--(eval|print|input-type|inspect|test|watch|run)\b.*)$/s;

/** The parent's flags, such as a loader of TypeScript. A flag's value may be the next word. */
function inheritedFlags(): string[] {
  let keeps = true;
  return process.execArgv.filter((word) =>
    word.startsWith('-') ? (keeps = !notForChild.test(word)) : keeps,
  );
}

/** Whether `promise` resolved in time. */
export async function within(milliseconds: number, promise: Promise<unknown>): Promise<boolean> {
  let timer: clock.Timer | undefined;
  const late = new Promise((resolve) => (timer = clock.setTimeout(() => resolve(0), milliseconds)));
  // If this process was held up, the answer may have come, and only be unread.
  const expired = late.then(clock.nextTurn).then(() => false);
  return Promise.race([promise.then(() => true), expired]).finally(() => timer?.clear());
}

async function launch({ module, env }: Plan): Promise<Child> {
  const children = await loadChild();
  await children.assertChildrenAllowed();
  const common = {
    script: 'src/service/service-process.js',
    env: { ...keepFreedFrames, ...children.environmentWithoutParameters(), ...env },
    name: `clhost service ${basename(module)}`,
  };
  if (electronMain()) {
    if (await children.isAppReady(timeForApp)) return children.launchUtility(common);
    throw new Error(
      'A service cannot start before the app is ready, and Electron is not while its main module awaits. Call the service inside `app.whenReady().then(…)`.',
    );
  }
  // Ctrl+C is for the application, which may want to finish its calls.
  const node = { execArgv: inheritedFlags(), detached: process.platform !== 'win32' };
  return children.launchNode({ ...common, node });
}

function died(how: string, options?: ErrorOptions): ServiceError {
  const message = `The service's process ${how}. The next call starts a new one.`;
  return new ServiceError('CLHOST_SERVICE_DIED', message, options);
}

const memoryFaults = /^SIG(SEGV|BUS)$/;

function diedOf(cause: string): ServiceError {
  const hint = memoryFaults.test(cause) ? ', as when a kernel writes out of bounds' : '';
  const signal = cause.startsWith('SIG') ? cause : undefined;
  return Object.assign(died(`ended with ${cause}${hint}`), { signal });
}

export class Session {
  /** The parent's own. */
  readonly connection: Connection;
  /** Resolves when the module has loaded, or rejects with the ending. */
  readonly ready: Promise<void>;
  /** Resolves when the process is gone, and so its kernels and its memory. */
  readonly gone: Promise<unknown>;
  /** Whether it ended without being told to, and whether any call had succeeded. */
  readonly record = { died: false, served: false };
  readonly #plan: Plan;
  readonly #child: Child;
  readonly #rpc: Rpc<ParentRequests>;
  readonly #jobs = new Map<number, AbortController>();
  readonly #listeners = new Set<(reason: Error) => void>();
  #lastCaller = 0;

  static async start(plan: Plan): Promise<Session> {
    return new Session(plan, await launch(plan));
  }

  private constructor(plan: Plan, child: Child) {
    this.#plan = plan;
    this.#child = child;
    const codec = new Codec(plan.errors);
    const lanes = Lanes.create();
    this.#rpc = rpcOver(child, this.#requests(codec));
    this.connection = new Connection(this.#rpc, codec, (id) => this.stop(0, id));
    const ended = new Promise<Error>((resolve) => this.onEnd(resolve));
    const exited = child.ended.then(async (cause) => {
      this.#die(diedOf(cause));
      // The last answers are unpacked first.
      await clock.nextTurn();
      codec.bypass = undefined;
      lanes?.close();
    });
    // A process that is stuck in a driver's part of the system may not die at all.
    const givenUp = ended.then(() => clock.sleep(timeToDie, { ref: false }));
    this.gone = Promise.race([exited, givenUp]);
    const loaded = new Promise((resolve) => child.listen(resolve)).then(async () => {
      if (await this.#rpc.load(plan.module, lanes?.path)) codec.bypass = lanes;
    });
    this.ready = Promise.race([loaded, ended.then((reason) => Promise.reject(reason))]);
  }

  get pid(): number | undefined {
    return this.connection.ending ? undefined : this.#child.pid;
  }

  #requests(codec: Codec): ChildRequests {
    return {
      served: () => (this.record.served = true),
      fail: (when, packed) => {
        const { cause } = codec.unpack(packed) as Error;
        const isReason = when !== 'running' && cause instanceof Error;
        this.#die(isReason ? cause : died(`threw ${String(cause)}`, { cause }));
      },
      runJob: async (id, job) => {
        const controller = new AbortController();
        this.#jobs.set(id, controller);
        const { runJob } = await loadChild();
        return runJob(job, controller.signal).finally(() => this.#jobs.delete(id));
      },
      abortJob: (id) => this.#jobs.get(id)?.abort(),
    };
  }

  /** Hears what the calls under way reject with, as soon as that is known. Returns the way to stop. */
  onEnd(listener: (reason: Error) => void): () => void {
    if (this.connection.ending) listener(this.connection.ending);
    else this.#listeners.add(listener);
    return () => this.#listeners.delete(listener);
  }

  keepAlive(wanted: boolean): void {
    if (!this.connection.ending) this.#child.keepAlive(wanted);
  }

  /** Lets a page call through `port`, and returns its number. */
  addCaller(port: ElectronPort): number {
    const caller = ++this.#lastCaller;
    this.#child.send({ caller } satisfies NewCaller, [port]);
    return caller;
  }

  #end(reason: Error): void {
    // Whoever goes on from here waits for the process to be gone.
    this.#child.keepAlive(true);
    this.connection.end(reason);
    for (const listener of this.#listeners) listener(reason);
    this.#listeners.clear();
    for (const job of this.#jobs.values()) job.abort();
  }

  #die(reason: Error): void {
    if (!this.connection.ending) this.record.died = true;
    this.kill(reason);
  }

  kill(reason: Error): void {
    this.#end(reason);
    this.#child.kill();
  }

  /** Whether the process answers in time. */
  async #answers(milliseconds: number, ask: () => Promise<void>): Promise<boolean> {
    return !this.connection.ending && within(milliseconds, ask()).catch(() => false);
  }

  /** Stops a call, or all of a caller's. OpenCL cannot stop a kernel, so that may take the process. */
  async stop(caller: number, id?: number): Promise<void> {
    const { grace } = this.#plan;
    if (await this.#answers(grace, () => this.#rpc.stop(caller, id))) return;
    const message = `The service's process was killed, because an aborted call had not stopped after ${grace} ms. Any other call was not at fault, and may be made again.`;
    this.kill(new ServiceError('CLHOST_SERVICE_KILLED', message));
    await this.gone;
  }

  /** Gives the calls under way `milliseconds` to end. After that the process exits, or is killed. */
  async close(reason: Error, milliseconds: number): Promise<void> {
    if (milliseconds > 0 && (await this.#answers(milliseconds, () => this.#rpc.finish()))) {
      // The last answers were sent before that one, but take more steps to arrive.
      await clock.nextTurn();
      this.#end(reason);
      void this.#rpc.exit.asEvent();
      await within(timeToExit, this.#child.ended);
    }
    this.kill(reason);
    await this.gone;
  }
}
