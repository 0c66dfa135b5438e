/** What a caller sees of a service, in Node and in a page alike. */

/** What a function of the module gives when it is called from another process. */
export type Remote<Result> =
  Result extends AsyncIterable<infer Item, infer Return, infer Next>
    ? AsyncGenerator<Item, Return, Next>
    : Result extends PromiseLike<AsyncIterable<infer Item, infer Return, infer Next>>
      ? Promise<AsyncGenerator<Item, Return, Next>>
      : never;

/** The functions that a module exports. Async generators stay so, and the others give promises. */
export type ServiceApi<Module> = {
  readonly [
    Name in keyof Module as Module[Name] extends (...args: never) => unknown ? Name : never
  ]: Module[Name] extends (...args: infer Args) => infer Result
    ? (...args: Args) => RemoteResult<Result>
    : never;
};

/** The first test is for `any` and `never`. */
export type RemoteResult<Result> = 0 extends 1 & Result
  ? Promise<Result>
  : [Remote<Result>] extends [never]
    ? Promise<Awaited<Result>>
    : Remote<Result>;

/** A module whose type was not given. */
// eslint-disable-next-line @typescript-eslint/no-explicit-any
export type AnyModule = Record<string, (...args: any[]) => any>;

export interface CallOptions {
  /** Rejects the call with the signal's reason, and stops its kernels. */
  readonly signal?: AbortSignal | undefined;
}

export interface ServiceCaller<Module> {
  /** The module's functions. Each copies its arguments at the call. */
  readonly api: ServiceApi<Module>;
  /** The same functions, with options for each call. */
  with(options: CallOptions): ServiceApi<Module>;
}

export type ErrorClass = abstract new (...args: never) => Error;

export type ServiceErrorCode =
  | 'CLHOST_SERVICE_DIED'
  | 'CLHOST_SERVICE_KILLED'
  | 'CLHOST_SERVICE_CLOSED'
  | 'CLHOST_SERVICE_REFUSED';

/** A call failed for a reason outside the function that it called. */
export class ServiceError extends Error {
  override name = 'ServiceError';
  /** The signal that ended the process, such as `'SIGSEGV'`, if one did. */
  declare readonly signal: string | undefined;

  /** @internal */
  constructor(
    /** The process died, was killed to stop another call, or was closed; or a page may not call. */
    readonly code: ServiceErrorCode,
    message: string,
    options?: ErrorOptions,
  ) {
    super(message, options);
  }
}
