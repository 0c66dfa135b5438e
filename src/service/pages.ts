/** In Electron's main process: lets pages reach a service. Their calls then go straight to its process. */
import type { ElectronPort } from '../../ffi/internal.js';
import { ServiceError } from './api.js';
import { Codec } from './crossing.js';
import { pageEvent, type FromPage, type ToPage } from './protocol.js';
import type { Supervisor } from './supervisor.js';

/** Electron's `WebContents`, as far as a service needs it. */
export interface PageContents {
  readonly mainFrame: unknown;
  readonly ipc: object;
  getURL(): string;
  once(event: 'did-navigate', listener: (event: unknown, url: string) => void): unknown;
}

export interface ConnectOptions {
  /** Tells the services of one page apart. The page passes it to `connectService`. */
  readonly name?: string;
  /**
   * Whether the page at this address may call. By default that is a page of the origin that the window
   * shows or loads first. For a file, it is one in the same folder or below.
   */
  readonly allow?: (url: URL) => boolean;
}

interface Request {
  readonly senderFrame: { readonly url: string } | null;
  readonly ports: readonly ElectronPort[];
}

interface Ipc {
  handle(channel: string, handler: () => void): void;
  removeHandler(channel: string): void;
  on(channel: string, listener: (request: Request) => void): void;
  removeAllListeners(channel: string): void;
}

function isBeside(first: URL, url: URL): boolean {
  if (first.protocol === 'file:') return url.href.startsWith(new URL('.', first).href);
  // `origin` would be the same for all of an app's own schemes.
  if (first.host) return url.protocol === first.protocol && url.host === first.host;
  return url.href === first.href;
}

function likeFirstPage(contents: PageContents): (url: URL) => boolean {
  let first = contents.getURL();
  if (!first) contents.once('did-navigate', (_event, url) => (first = url));
  return (url) => !!first && isBeside(new URL(first), url);
}

const refused = (why: string): Error => new ServiceError('CLHOST_SERVICE_REFUSED', why);

/** Serves a page for the life of one process. */
class Link {
  #leave: (() => void) | undefined;
  #isOver = false;

  constructor(
    private readonly control: ElectronPort,
    private readonly links: Set<Link>,
  ) {
    links.add(this);
    control.on('close', () => this.end()).start();
  }

  async serve(supervisor: Supervisor, data: ElectronPort): Promise<void> {
    const session = await supervisor.open();
    if (this.#isOver) return;
    const caller = session.addCaller(data);
    const forget = session.onEnd((reason) => this.end(reason));
    this.#leave = () => {
      forget();
      void supervisor.stop(session, caller);
    };
    this.control.on('message', ({ data }) => {
      const id = Number((data as Partial<FromPage> | null)?.stop);
      void supervisor.stop(session, caller, id).then(() => this.#tell({ stopped: id }));
    });
    this.#tell('ready');
  }

  #tell(message: ToPage): void {
    if (!this.#isOver) this.control.postMessage(message);
  }

  /** Stops the page's calls, and if the page is still there, tells it why. */
  end(reason?: unknown): void {
    if (this.#isOver) return;
    if (reason) this.#tell({ ended: new Codec().pack(reason, 'the error') });
    this.#isOver = true;
    this.links.delete(this);
    this.control.close();
    this.#leave?.();
  }
}

/** Returns the way to disconnect the page. */
export function connectPage(
  supervisor: Supervisor,
  contents: PageContents,
  { name = '', allow = likeFirstPage(contents) }: ConnectOptions,
): () => void {
  const ipc = contents.ipc as Ipc;
  const channel = `${pageEvent}:${name}`;
  const links = new Set<Link>();
  const unlisten = (): void => {
    ipc.removeHandler(channel);
    ipc.removeAllListeners(channel);
  };
  unlisten();
  // By this the preload learns whether anyone listens.
  ipc.handle(channel, () => undefined);
  ipc.on(channel, ({ senderFrame: frame, ports: [control, data] }) => {
    if (!control || !data) return;
    const link = new Link(control, links);
    const serve = async (): Promise<void> => {
      if (!frame || frame !== contents.mainFrame)
        throw refused("Only a window's top frame may call the service.");
      if (!allow(new URL(frame.url)))
        throw refused(
          `${frame.url} may not call the service. See the option \`allow\` of \`connect\`.`,
        );
      await link.serve(supervisor, data);
    };
    serve().catch((error: unknown) => link.end(error));
  });
  return () => {
    unlisten();
    for (const link of links) link.end(refused('The app has disconnected this page.'));
  };
}
