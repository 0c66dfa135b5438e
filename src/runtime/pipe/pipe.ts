import { Writable } from 'node:stream';
import { types } from 'node:util';
import { bytesOf, checkTransferSize } from '../../base/host-array.js';
import {
  checkCount,
  checkOptions,
  checkSignal,
  description,
  mismatch,
  withArticle,
} from '../../base/input.js';
import { internal, showAs } from '../../base/internal.js';
import { sharesArray, typeOfArray, type TypedArray } from '../../language/element.js';
import { Owned, type Parent } from '../lifetime/index.js';
import { clearFailure, type Completion } from '../queue/index.js';
import type { HostSide, PipeState } from './state.js';
import type { Transfers } from './transfers.js';
import { noteProgress } from './waiting.js';

export interface PipeTransferOptions {
  /** Packets that were sent by then stay sent. Those that a read had got go to the next read. */
  readonly signal?: AbortSignal;
}

export type AnyPipe = Pipe;

declare const holds: unique symbol;

/** What a kernel's parameter takes: a pipe of its packets, with the host at the other end or at none. */
export type PipeArgument<Data extends TypedArray, Host extends HostSide> = AnyPipe & {
  readonly [holds]?: Data;
  readonly host: Host | undefined;
};

/** The most bytes that iteration gives at once. */
const chunkBytes = 2 ** 18;
const nothing = (): void => undefined;

/**
 * A queue of packets, and a kernel's argument. One that the host reads is an async iterable, and one
 * that it writes has a writable stream, so that either can stand in `stream.pipeline`.
 */
export class Pipe<
  Data extends TypedArray = TypedArray,
  Host extends HostSide = HostSide,
> extends Owned<PipeState> {
  declare readonly [holds]?: Data;
  readonly #transfers: Transfers | undefined;

  constructor(context: Parent, state: PipeState, transfers?: Transfers) {
    super(context, state);
    this.#transfers = transfers;
  }

  /** The type of a packet, in OpenCL C. */
  get type(): string {
    return this[internal].layout.type.name;
  }

  get host(): Host {
    return this[internal].layout.host as Host;
  }

  /** In packets. None for a named pipe, whose program decides it. */
  get capacity(): number | undefined {
    return this[internal].layout.capacity;
  }

  /** The packets that the host's settled calls have sent or given. It tells how far an aborted write got. */
  get transferred(): number {
    return (this.#transfers?.moved ?? 0) / this[internal].layout.type.size;
  }

  /** Sends what `data` holds now. It completes when the pipe has taken the last packet. */
  write(
    this: { readonly host: 'write' } & Pipe<Data, Host>,
    data: Data,
    options?: PipeTransferOptions,
  ): Completion {
    const transfers = this.#end('write', 'write');
    const signal = checkSignal(checkOptions(options, ['signal'], 'write').signal, 'write');
    const bytes = this.#bytesIn(data).slice();
    const { size, name } = this[internal].layout.type;
    if (bytes.length % size === 0)
      return transfers.add({ name: 'write', bytes, signal, result: nothing });
    throw new RangeError(
      `write: a ${name} takes ${size} bytes, and ${bytes.length} are no whole number of them.`,
    );
  }

  /** The next `count` packets, once they have all come. */
  read(
    this: { readonly host: 'read' } & Pipe<Data, Host>,
    count: number,
    options?: PipeTransferOptions,
  ): Completion<Data> {
    const signal = checkSignal(checkOptions(options, ['signal'], 'read').signal, 'read');
    return this.#read(checkCount(count, 'read: the count'), signal, false);
  }

  /** Gives packets as they come, until the pipe is empty and the launches that it was passed to have ended. */
  async *chunks(
    this: { readonly host: 'read' } & Pipe<Data, Host>,
    options?: PipeTransferOptions,
  ): AsyncGenerator<Data, void> {
    const signal = checkSignal(checkOptions(options, ['signal'], 'chunks').signal, 'chunks');
    const count = Math.ceil(chunkBytes / this[internal].layout.type.size);
    for (let chunk; (chunk = await this.#read(count, signal, true)).length > 0;) yield chunk;
  }

  [Symbol.asyncIterator](
    this: { readonly host: 'read' } & Pipe<Data, Host>,
  ): AsyncGenerator<Data, void> {
    return this.chunks();
  }

  /** A new stream into the pipe. It takes arrays of the pipe's type, or bytes that are cut anywhere. */
  get writable(): Writable {
    const transfers = this.#end('write', 'writable');
    const { size, name } = this[internal].layout.type;
    const destroyed = new AbortController();
    let rest: Uint8Array = new Uint8Array();
    const send = async (chunk: unknown): Promise<void> => {
      const all = Buffer.concat([rest, types.isUint8Array(chunk) ? chunk : this.#bytesIn(chunk)]);
      const bytes = all.subarray(0, all.length - (all.length % size));
      rest = all.subarray(bytes.length);
      await transfers.add({ name: 'write', bytes, signal: destroyed.signal, result: nothing });
    };
    return new Writable({
      objectMode: true,
      highWaterMark: 1,
      write: (chunk, _encoding, done) => void send(chunk).then(() => done(), done),
      final(done) {
        const message = `The stream ended ${rest.length} bytes into a packet of ${name}, which has ${size}.`;
        done(rest.length > 0 ? new RangeError(message) : null);
      },
      destroy(error, done) {
        destroyed.abort(error);
        done(error);
      },
    });
  }

  /** With `abort`, this lets `stream.pipeline` take the pipe itself for its `writable`. */
  getWriter(): WritableStreamDefaultWriter {
    return Writable.toWeb(this.writable).getWriter();
  }

  /** Disposes of the pipe. */
  abort(): void {
    this.dispose();
  }

  /** After a launch that used the pipe has failed: takes the packets in it as they are. */
  clearFailure(): void {
    const state = this[internal];
    clearFailure(state.owner, { ...state.updating, kind: 'overwrite' });
  }

  /** Transfers and launches that wait on the pipe are given up, once nothing has moved for a while. */
  override dispose(): void {
    const state = this[internal];
    if (!state.disposed) noteProgress(state.owner, [state]);
    state.dismissed = true;
    super.dispose();
  }

  get [description](): string {
    return `a pipe of ${this.type}${this.host ? ` that the host ${this.host}s` : ''}`;
  }

  #end(side: 'read' | 'write', caller: string): Transfers {
    if (this.host === side) return this.#transfers as Transfers;
    throw mismatch(caller, `a pipe that was created with \`host: '${side}'\``, this);
  }

  #bytesIn(data: unknown): Uint8Array {
    const { type } = this[internal].layout;
    if (types.isTypedArray(data) && (!type.scalar || sharesArray(typeOfArray(data), type)))
      return bytesOf(data, 'write');
    throw mismatch(
      'write',
      `packets of ${type.name} in ${withArticle(type.scalar?.array.name ?? 'Uint8Array')}`,
      data,
    );
  }

  #read(count: number, signal: AbortSignal | undefined, isPartial: boolean): Completion<Data> {
    const transfers = this.#end('read', 'read');
    const { size, scalar } = this[internal].layout.type;
    const bytes = new Uint8Array(checkTransferSize(count * size, 'read'));
    const result = (moved: number): Data =>
      new (scalar?.array ?? Uint8Array)(
        moved < bytes.length ? bytes.buffer.slice(0, moved) : bytes.buffer,
      ) as Data;
    return transfers.add({ name: 'read', bytes, signal, isPartial, result });
  }
}

showAs(Pipe.prototype, 'Pipe', ['type', 'host', 'capacity', 'disposed']);
