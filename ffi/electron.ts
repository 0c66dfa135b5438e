/** The parts of Electron's API that clhost uses. Its own types would be a dependency of every user. */
import type { EventEmitter } from 'node:events';
import type { Readable } from 'node:stream';
import { isMainThread } from 'node:worker_threads';

/** A `MessagePortMain`. */
export interface ElectronPort {
  postMessage(message: unknown): void;
  on(event: 'message', listener: (event: PortEvent) => void): this;
  on(event: 'close', listener: () => void): this;
  start(): void;
  close(): void;
}

interface PortEvent {
  readonly data: unknown;
  readonly ports: readonly ElectronPort[];
}

interface UtilityProcess extends EventEmitter {
  readonly pid: number | undefined;
  readonly stderr: Readable | null;
  postMessage(message: unknown, ports?: readonly ElectronPort[]): void;
}

interface Electron {
  readonly app: EventEmitter & {
    isReady(): boolean;
    whenReady(): Promise<void>;
    exit: (code?: number) => void;
  };
  readonly utilityProcess: {
    fork(script: string, args: readonly string[], options: object): UtilityProcess;
  };
}

const { type, parentPort } = process as { type?: string; parentPort?: ElectronPort };

if (type === 'renderer' || type === 'worker') {
  throw new Error(
    "clhost cannot run in Electron's renderer, which has none of Node's threads. Run it as a service, in a utility process, and call that from the page: see docs/service.md.",
  );
}

/** In a utility process, the way to the main process. */
export const portToMain = type === 'utility' ? parentPort : undefined;

/** Electron's API, on the main thread of its main process. */
export function electronMain(): Electron | undefined {
  if (type !== 'browser' || !isMainThread) return undefined;
  // In this form no bundler tries to find the module.
  const load = process.getBuiltinModule('node:module').createRequire(process.execPath);
  return load('electron') as Electron;
}
