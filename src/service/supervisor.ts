/** Keeps a service supplied with a process: one at a time, and each only when it is asked for. */
import { clock, realProcess } from '../../ffi/internal.js';
import { ServiceError } from './api.js';
import { Session, within, type Plan } from './session.js';

/** In milliseconds. */
const [firstPause, longestPause] = [100, 5000];
const timeToFinish = 2000;

/** Those that are at work. An idle process exits by itself when its parent does. */
const busy = new Set<Supervisor>();
const killBusy = (): void => busy.forEach((supervisor) => supervisor.kill());

export class Supervisor {
  /** What calls reject with once it is closed. */
  readonly closedError = new ServiceError('CLHOST_SERVICE_CLOSED', 'The service is closed.');
  readonly #closer = new AbortController();
  readonly #stops = new Set<Promise<void>>();
  #session: Session | undefined;
  #starting: Promise<Session> | undefined;
  /** How many processes in a row have died with no call served between. */
  #deaths = 0;
  #notBefore = 0;

  constructor(
    private readonly plan: Plan,
    private readonly onEnd?: (reason: Error) => void,
  ) {}

  get pid(): number | undefined {
    return this.#session?.pid;
  }

  /** Gives a session whose module has loaded, and that no call is about to end. */
  async open(): Promise<Session> {
    while (this.#stops.size > 0) await Promise.all(this.#stops);
    let session = this.#session;
    if (!session || session.connection.ending)
      session = await (this.#starting ??= this.#start().finally(
        () => (this.#starting = undefined),
      ));
    await session.ready;
    return session;
  }

  async #start(): Promise<Session> {
    const { signal } = this.#closer;
    await this.#session?.gone;
    const pause = this.#notBefore - clock.now();
    if (pause > 0) await clock.sleep(pause, { signal }).catch(() => undefined);
    signal.throwIfAborted();
    const session = (this.#session = await Session.start(this.plan));
    session.keepAlive(busy.has(this));
    session.onEnd((reason) => this.#noteEnd(session, reason));
    if (signal.aborted) session.kill(this.closedError);
    return session;
  }

  #noteEnd({ record }: Session, reason: Error): void {
    this.#deaths = (record.served ? 0 : this.#deaths) + Number(record.died);
    const pause = Math.min(firstPause * 2 ** (this.#deaths - 2), longestPause);
    this.#notBefore = record.died && this.#deaths > 1 ? clock.now() + pause : 0;
    if (reason !== this.closedError) clock.queueMicrotask(() => this.onEnd?.(reason));
  }

  /** As `Session.stop`. Until it is settled, no other page is connected to the process. */
  stop(session: Session, caller: number, id?: number): Promise<void> {
    const stop = session.stop(caller, id).finally(() => this.#stops.delete(stop));
    this.#stops.add(stop);
    return stop;
  }

  setBusy(isBusy: boolean): void {
    if (!realProcess.listeners('exit').includes(killBusy)) realProcess.on('exit', killBusy);
    if (isBusy) busy.add(this);
    else busy.delete(this);
    this.#session?.keepAlive(isBusy);
  }

  kill(): void {
    this.#session?.kill(this.closedError);
  }

  /** `calls` resolves when the parent's own calls have settled. */
  async close(calls: Promise<void>): Promise<void> {
    const deadline = clock.now() + timeToFinish;
    await within(timeToFinish, calls);
    this.#closer.abort(this.closedError);
    await this.#starting?.catch(() => undefined);
    await this.#session?.close(this.closedError, deadline - clock.now());
  }
}
