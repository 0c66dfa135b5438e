/**
 * `clhost/service/page`: a service, as a sandboxed page of an Electron app calls it. It needs nothing
 * of Node, and is built into one file, which a page can import with or without a bundler.
 */
import { ServiceError, type AnyModule, type ErrorClass, type ServiceCaller } from './api.js';
import { Client } from './client.js';
import { Connection } from './connection.js';
import { Codec } from './crossing.js';
import { pageEvent, rpcOver, type CallRequests, type FromPage, type ToPage } from './protocol.js';

export { ServiceError } from './api.js';
export type {
  AnyModule,
  CallOptions,
  ErrorClass,
  ServiceApi,
  ServiceCaller,
  ServiceErrorCode,
} from './api.js';

export interface PageOptions {
  /** The name that the main process gave to `service.connect`, if any. */
  readonly name?: string;
  /** Your own classes of error, which are matched by name. */
  readonly errors?: readonly ErrorClass[];
}

interface Port {
  onmessage: (event: { readonly data: unknown }) => void;
  postMessage(message: unknown): void;
  close(): void;
}

/** The browser's globals. */
const page = globalThis as unknown as {
  MessageChannel: new () => { port1: Port; port2: Port };
  MessageEvent: new (type: string, init: object) => object;
  dispatchEvent(event: object): boolean;
};

const refused = (why: string): Error => new ServiceError('CLHOST_SERVICE_REFUSED', why);

/** One port leads to the main process, which passes the other on to the service's process. */
function open(name: string, codec: Codec): Promise<Connection> {
  const [toMain, toService] = [new page.MessageChannel(), new page.MessageChannel()];
  const [control, data] = [toMain.port1, toService.port1];
  const rpc = rpcOver<CallRequests>(
    {
      send: (message) => data.postMessage(message),
      listen: (listener) => (data.onmessage = (event) => listener(event.data)),
    },
    {},
  );
  const stops = new Map<number, () => void>();
  const connection: Connection = new Connection(rpc, codec, async (id) => {
    if (connection.ending) return;
    control.postMessage({ stop: id } satisfies FromPage);
    await new Promise<void>((resolve) => stops.set(id, resolve));
    stops.delete(id);
  });
  return new Promise((resolve, reject) => {
    const end = (reason: Error): void => {
      connection.end(reason);
      reject(reason);
      for (const stopped of stops.values()) stopped();
      for (const port of [control, data]) port.close();
    };
    control.onmessage = (event) => {
      const message = event.data as ToPage;
      if (message === 'ready') resolve(connection);
      else if (message === 'unconnected')
        end(refused('This page has no such service. Call `service.connect` in the main process.'));
      else if ('stopped' in message) stops.get(message.stopped)?.();
      else end(codec.unpack(message.ended) as Error);
    };
    const request = { data: name, ports: [toMain.port2, toService.port2], cancelable: true };
    // The preload cancels the event that it takes.
    if (page.dispatchEvent(new page.MessageEvent(pageEvent, request)))
      end(
        refused("This page cannot reach a service. Load 'clhost/service/preload' in its preload."),
      );
  });
}

/** The service that the main process has connected this page to. It follows the service's restarts. */
export function connectService<Module = AnyModule>({
  name = '',
  errors = [],
}: PageOptions = {}): ServiceCaller<Module> {
  const codec = new Codec(Object.fromEntries(errors.map((Class) => [Class.name, Class])));
  return new Client<Module>({ open: () => open(name, codec) }, codec);
}
