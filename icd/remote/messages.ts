/** What passes between the application and the process that holds PoCL's client. */
import { readSync, writeSync } from 'node:fs';
import { deserialize, serialize } from 'node:v8';
import type { FunctionName } from '../../ffi/index.js';
import type { DriverPlatform } from '../start.js';

/** That many bytes, for the driver to fill. */
export interface Room {
  readonly room: number;
}

/** What the rooms of a call hold, in order. One that is told at another time is null. */
export type Contents = readonly (Uint8Array | null)[];

export interface Call {
  readonly name: FunctionName;
  /** A pointer is bytes to read, a `Room`, or `{ list }` for an array of pointers to those. */
  readonly args: readonly unknown[];
  /** For a transfer that goes on after the call, the id by which its end is told. */
  readonly transfer?: number;
}

/** `'collect'` asks for the transfers that have ended. */
export type Request = Call | 'collect';

export interface Reply {
  readonly value?: unknown;
  readonly status?: number;
  /** The call told of the end of a command that the server did not run. */
  readonly refused?: boolean;
  readonly contents?: Contents;
  readonly ended?: readonly (readonly [transfer: number, contents: Contents])[];
}

/** The first message: the platform, if PoCL started with that many devices. */
export interface Greeting {
  readonly platform?: Pick<DriverPlatform, 'handle' | 'info' | 'devices'>;
}

/** Requests that must not block go by Node's channel, where replies come in any order. */
export interface Numbered<Body> {
  readonly id: number;
  readonly body: Body;
}

/** The descriptor on which that process takes the requests that block. */
export const blockingDescriptor = 4;
export const headerSize = 4;

export function frame(message: Request | Reply): Buffer {
  const body = serialize(message);
  const header = Buffer.alloc(headerSize);
  header.writeUInt32LE(body.length);
  return Buffer.concat([header, body]);
}

function readExactly(descriptor: number, size: number): Buffer {
  const bytes = Buffer.allocUnsafe(size);
  for (let done = 0; done < size;) {
    const count = readSync(descriptor, bytes, done, size - done, null);
    if (count === 0) throw new Error('The other process has ended.');
    done += count;
  }
  return bytes;
}

/** Blocks until the reply has come. Throws if the other process ends first. */
export function exchange(descriptor: number, request: Request): Reply {
  const bytes = frame(request);
  for (let done = 0; done < bytes.length;) done += writeSync(descriptor, bytes, done);
  const size = readExactly(descriptor, headerSize).readUInt32LE();
  return deserialize(readExactly(descriptor, size)) as Reply;
}
