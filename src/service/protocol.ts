/** The messages of a service. birpc pairs each request with its answer. This also runs in pages. */
import { createBirpc, type BirpcReturn } from 'birpc';
import type { Channel, Job, Report } from '../../icd/internal.js';
import type { Packed } from './crossing.js';

export type Step = 'next' | 'return' | 'throw';

/** What came of a call, or of one step of a stream. */
export type Answer =
  | { readonly kind: 'return' | 'yield' | 'throw'; readonly packed: Packed }
  | { readonly kind: 'stream' };

/** All that a caller can ask of the process. It numbers its calls from 1 up. */
export interface CallRequests {
  call(id: number, name: string, args: Packed): Promise<Answer>;
  step(id: number, step: Step, value: Packed): Promise<Answer>;
}

/** What only the parent can ask. The parent is caller 0, and pages have the numbers above. */
export interface ParentRequests extends CallRequests {
  /** Gives whether the process could open the lanes. A module that fails to load is a `fail`. */
  load(module: string, lanes: string | undefined): Promise<boolean>;
  /** Resolves once that call, or with no `id` all of that caller's, has left nothing running. */
  stop(caller: number, id?: number): Promise<void>;
  /** Resolves once the calls under way have ended. */
  finish(): Promise<void>;
  exit(): void;
}

/** What the process asks of its parent. */
export interface ChildRequests {
  /** A call has succeeded, for the first time. */
  served(): void;
  /** The process is of no more use, and answers no more calls. */
  fail(when: 'loading' | 'running' | 'device lost', error: Packed): void;
  /** Starts a helper for a utility process, which cannot do that itself. */
  runJob(id: number, job: Job): Promise<Report>;
  abortJob(id: number): void;
}

/** A page's port comes with this, past birpc. */
export interface NewCaller {
  readonly caller: number;
}

/** What the main process and a page say on the port between them, which lasts for one process. */
export type ToPage =
  'ready' | 'unconnected' | { readonly stopped: number } | { readonly ended: Packed };
export interface FromPage {
  readonly stop: number;
}

/** The event by which a page reaches its preload, and the start of the name of the preload's channel. */
export const pageEvent = 'clhost:service';

export type Rpc<Theirs extends object> = BirpcReturn<Theirs, object>;

export function rpcOver<Theirs extends object>(channel: Channel, ours: object): Rpc<Theirs> {
  return createBirpc<Theirs, object>(Object.assign(Object.create(null) as object, ours), {
    post: (message) => channel.send(message),
    // A message that is not of this protocol is dropped.
    on(receive) {
      const hear = receive as (message: unknown) => Promise<void>;
      channel.listen((message) => void hear(message).catch(() => undefined));
    },
    timeout: -1,
  });
}
