/** The application's side of a process that holds PoCL's client. */
import type { ChildProcess } from 'node:child_process';
import { closeSync } from 'node:fs';
import { OpenCLError, socketPair } from '../../ffi/internal.js';
import type { Candidate } from '../candidates.js';
import type { ChildStarter } from '../child.js';
import { exchange } from './messages.js';
import type { Call, Greeting, Numbered, Reply, Request } from './messages.js';
import type { Route } from './route.js';
import { nameOf, type Server } from './server.js';

export class Client {
  /** Empty if the process ends before it greets. */
  readonly greeting: Promise<Greeting>;
  /** Resolves when the process has gone. */
  readonly gone: Promise<unknown>;
  readonly #server: Server;
  readonly #child: ChildProcess;
  readonly #waiting = new Map<number, (reply: Reply | undefined) => void>();
  #descriptor: number | undefined;
  #lastId = 0;

  /** Starts that PoCL with the first `count` devices of the server. */
  constructor(start: ChildStarter, route: Route, driver: Candidate, count: number) {
    const variables: NodeJS.ProcessEnv = {
      ...driver.parameters,
      CLHOST_DRIVERS: driver.library,
      CLHOST_PROBE_DRIVERS: '0',
      POCLD_ENDPOINT: JSON.stringify(route.watched),
      POCL_DEVICES: 'remote '.repeat(count).trim(),
    };
    for (let index = 0; index < count; index++) {
      variables[`POCL_REMOTE${index}_PARAMETERS`] = `${route.address}/${index}`;
    }
    const [ours, theirs] = socketPair();
    this.#server = route.server;
    this.#descriptor = ours;
    this.#child = start(variables, {
      // PoCL 7.1 drops the connection if there is anything to read on standard input, even its end.
      stdio: ['pipe', 'ignore', 'inherit', 'ipc', theirs],
      // Ctrl+C is for the application, which may want to finish its work.
      detached: true,
    });
    closeSync(theirs);
    this.#child.on('error', () => this.end()).on('exit', () => this.end());
    this.gone = new Promise((resolve) => this.#child.on('error', resolve).on('exit', resolve));
    this.greeting = new Promise((resolve) => {
      this.#waiting.set(0, () => resolve({}));
      this.#child.once('message', (greeting: Greeting) => {
        resolve(greeting);
        this.#settle(0, undefined);
        this.#child.on('message', ({ id, body }: Numbered<Reply>) => this.#settle(id, body));
      });
    });
  }

  get ended(): boolean {
    return this.#descriptor === undefined;
  }

  ask(request: Request): Reply {
    try {
      if (this.#descriptor !== undefined) return exchange(this.#descriptor, request);
    } catch {
      this.end();
    }
    throw this.#loss();
  }

  async askLater(body: Call): Promise<Reply> {
    if (this.ended) throw this.#loss();
    const id = ++this.#lastId;
    const reply = await new Promise<Reply | undefined>((resolve) => {
      this.#waiting.set(id, resolve);
      this.#keepAlive('ref');
      this.#child.send({ id, body } satisfies Numbered<Call>);
    });
    if (!reply) throw this.#loss();
    return reply;
  }

  end(): void {
    if (this.#descriptor === undefined) return;
    closeSync(this.#descriptor);
    this.#descriptor = undefined;
    this.#child.kill('SIGKILL');
    for (const id of this.#waiting.keys()) this.#settle(id, undefined);
  }

  #settle(id: number, reply: Reply | undefined): void {
    this.#waiting.get(id)?.(reply);
    this.#waiting.delete(id);
    if (this.#waiting.size === 0) this.#keepAlive('unref');
  }

  #keepAlive(method: 'ref' | 'unref'): void {
    this.#child[method]();
    this.#child.channel?.[method]();
  }

  #loss(): OpenCLError {
    const advice = 'When it is back, get its devices again and make a new context';
    const message = `Lost the server ${nameOf(this.#server)}, and all that was on it. ${advice}`;
    return new OpenCLError('CL_DEVICE_NOT_AVAILABLE', message);
  }
}
