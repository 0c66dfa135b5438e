/** `context.stream`: while one frame is computed, the next goes up and the last comes down. */
import type { Context } from './context.js';
import { checkBoolean, checkCount, checkFunction, checkOptions, mismatch } from '../base/input.js';
import { internal } from '../base/internal.js';
import { outsideScopes } from '../runtime/lifetime/index.js';
import { hearUnreported, type CommandEvent } from '../runtime/queue/index.js';
import { DeviceBuffer, element } from '../runtime/memory/index.js';
import type { Plain, TypedArray } from '../language/element.js';

export interface StreamOptions {
  /** How many frames may be under way, the one that the consumer holds included. By default 3. */
  readonly depth?: number;
  /** Gives the same few arrays over and over, which is faster. Each lasts until the next is asked for. */
  readonly reuse?: boolean;
}

export type Frames<Input> = Iterable<Input> | AsyncIterable<Input>;

/** Launches kernels on a frame, and returns the buffer with the result, which may be `input`. */
export type FrameProcessor<Input extends TypedArray, Output extends TypedArray> = (
  input: DeviceBuffer<Plain<Input>>,
  index: number,
) => DeviceBuffer<Output> | PromiseLike<DeviceBuffer<Output>>;

const maxDepth = 64;

function readOptions(options: unknown): Required<StreamOptions> {
  const checked = checkOptions(options, ['depth', 'reuse'], 'stream');
  const depth = checkCount(checked.depth ?? 3, "stream: 'depth'");
  if (depth < 1 || depth > maxDepth) {
    throw new RangeError(`stream: 'depth' must be from 1 to ${maxDepth}, but got ${depth}.`);
  }
  return { depth, reuse: checkBoolean(checked.reuse, "stream: 'reuse'") ?? false };
}

function fits(array: TypedArray | undefined, buffer: DeviceBuffer): array is TypedArray {
  const Kind = buffer[element].scalar?.array ?? Uint8Array;
  return array instanceof Kind && array.byteLength === buffer.byteLength;
}

export async function* stream(
  context: Context,
  frames: Frames<TypedArray>,
  process: FrameProcessor<TypedArray, TypedArray>,
  options: unknown,
): AsyncGenerator<TypedArray, void> {
  const { depth, reuse } = readOptions(options);
  checkFunction(process, 'stream');
  const source: unknown = Object(frames);
  if (!(Symbol.iterator in (source as object) || Symbol.asyncIterator in (source as object))) {
    throw mismatch('stream', 'an iterable of typed arrays', frames);
  }
  if (ArrayBuffer.isView(frames)) {
    throw mismatch('stream', 'an iterable of typed arrays', frames, ' For one, pass `[array]`.');
  }
  // A stream may go on after the scope in which its first result was asked for.
  const uploads = outsideScopes(() => context.createQueue());
  const downloads = outsideScopes(() => context.createQueue());
  const arrays: TypedArray[] = [];
  let left = false;
  let hasThrown = false;
  let starting: Promise<unknown> | undefined;

  /** The scope disposes of the frame's buffers. They last until its commands have settled. */
  const start = (frame: TypedArray, index: number): Promise<CommandEvent<TypedArray>> =>
    context.scope(async () => {
      const output = await process(
        await context.upload(frame, { queue: uploads, borrow: true }),
        index,
      );
      if (!(output instanceof DeviceBuffer)) {
        throw mismatch("stream: the function's result", 'to be a buffer', output);
      }
      const [into, queue] = [arrays[index % depth], downloads];
      return (fits(into, output) ? output.read(into, { queue }) : output.read({ queue })).event;
    });

  async function* startEach(): AsyncGenerator<CommandEvent<TypedArray>, void> {
    let index = 0;
    for await (const frame of frames) {
      if (left) return;
      yield await (starting = start(frame, index++));
    }
  }

  // A generator serves its requests in turn, so asking ahead is all that it takes to work ahead.
  const started = startEach();
  const request = (): Promise<IteratorResult<CommandEvent<TypedArray>, void>> => {
    const next = started.next();
    next.catch(() => undefined); // It is reported in its turn.
    return next;
  };
  const requests = Array.from({ length: depth }, request);
  try {
    for (let index = 0; ; index++) {
      const { done, value } = await (requests[index % depth] as ReturnType<typeof request>);
      if (done) return;
      const result = await value.completion;
      if (reuse) arrays[index % depth] = result;
      yield result;
      requests[index % depth] = request();
    }
  } catch (error) {
    hasThrown = true;
    throw error;
  } finally {
    left = true;
    uploads.dispose();
    // The source may be slow to give its next frame, so only the one that is borrowed is waited for.
    started.return().catch(() => undefined);
    await starting?.catch(() => undefined);
    await downloads[internal].drained();
    // The frames that were under way are lost to that error, and nobody can await them.
    if (hasThrown) hearUnreported((queue) => queue === downloads[internal]);
    downloads.dispose();
  }
}
