/** `context.stream`: while one frame is computed, the next goes up and the last comes down. */
import type { Context } from './context.js';
import {
  checkBoolean,
  checkCount,
  checkFunction,
  checkOptions,
  isThenable,
  mismatch,
} from '../base/input.js';
import { internal } from '../base/internal.js';
import type { TypedArray } from '../language/element.js';
import { FrameQueues } from './frame-queues.js';
import {
  checkFormats,
  downloadResult,
  uploadFrame,
  type Download,
  type FrameFormats,
  type Uploaded,
} from './frames.js';

export interface StreamOptions {
  /** How many frames may be under way, the one that the consumer holds included. By default 3. */
  readonly depth?: number;
  /** Gives the same few arrays over and over, which is faster. Each lasts until the next is asked for. */
  readonly reuse?: boolean;
  /** Of the images that pictures become: one for all, or one for each in the shape of the frame. By default, as for `uploadImage`. */
  readonly format?: FrameFormats;
}

export type Frames<Input> = Iterable<Input> | AsyncIterable<Input>;

/** Launches kernels on a frame, and returns the buffers and images to read. They may include the input's. */
export type FrameProcessor<Input, Output> = (
  input: Uploaded<Input>,
  index: number,
) => Output | PromiseLike<Output>;

const maxDepth = 64;

function readOptions(options: unknown): StreamOptions & { readonly depth: number } {
  const checked = checkOptions(options, ['depth', 'reuse', 'format'], 'stream');
  const depth = checkCount(checked.depth ?? 3, "stream: 'depth'");
  if (depth < 1 || depth > maxDepth) {
    throw new RangeError(`stream: 'depth' must be from 1 to ${maxDepth}, but got ${depth}.`);
  }
  return {
    depth,
    reuse: checkBoolean(checked.reuse, "stream: 'reuse'"),
    format: checkFormats(checked.format),
  };
}

export async function* stream(
  context: Context,
  frames: Frames<unknown>,
  process: FrameProcessor<never, unknown>,
  options: unknown,
): AsyncGenerator<unknown, void> {
  const { depth, reuse, format } = readOptions(options);
  checkFunction(process, 'stream');
  const source: unknown = Object(frames);
  if (!(Symbol.iterator in (source as object) || Symbol.asyncIterator in (source as object))) {
    throw mismatch('stream', 'an iterable of typed arrays or pictures', frames);
  }
  if (ArrayBuffer.isView(frames)) {
    throw mismatch('stream', 'an iterable of typed arrays', frames, ' For one, pass `[array]`.');
  }
  const queues = new FrameQueues(context);
  const arrays: TypedArray[][] = [];
  const underWay = new Set<Download>();
  let left = false;
  let hasThrown = false;
  let starting: Promise<unknown> | undefined;

  /** The scope disposes of the frame's buffers and images. They last until its commands have settled. */
  async function start(frame: unknown, index: number): Promise<Download> {
    const download = (output: unknown): Download => {
      const started = downloadResult(output, arrays[index % depth] ?? [], queues);
      underWay.add(started);
      return started;
    };
    return context.scope(() => {
      const { input, borrowed } = uploadFrame(context, frame, queues, format);
      const run = (): Download | PromiseLike<Download> => {
        const output = process(input as never, index);
        return isThenable(output) ? output.then(download) : download(output);
      };
      return borrowed.length > 0 ? Promise.all(borrowed).then(run) : run();
    });
  }

  async function* startEach(): AsyncGenerator<Download, void> {
    let index = 0;
    for await (const frame of frames) {
      if (left) return;
      yield await (starting = start(frame, index++));
    }
  }

  // A generator serves its requests in turn, so asking ahead is all that it takes to work ahead.
  const started = startEach();
  const request = (): Promise<IteratorResult<Download, void>> => {
    const next = started.next();
    next.catch(() => undefined); // It is reported in its turn.
    return next;
  };
  const requests = Array.from({ length: depth }, request);
  try {
    for (let index = 0; ; index++) {
      const { done, value } = await (requests[index % depth] as ReturnType<typeof request>);
      if (done) return;
      const result = [];
      for (const read of value.reads) result.push(await read);
      underWay.delete(value);
      if (reuse) arrays[index % depth] = result;
      yield value.present(result);
      requests[index % depth] = request();
    }
  } catch (error) {
    hasThrown = true;
    throw error;
  } finally {
    left = true;
    // The source may be slow to give its next frame, so only the one that is borrowed is waited for.
    started.return().catch(() => undefined);
    await starting?.catch(() => undefined);
    const reads = [...underWay].flatMap((download) => download.reads);
    // After an error, these frames are lost to that, and nobody else can hear of their failures.
    await Promise.allSettled(hasThrown ? reads : reads.map((read) => read[internal].done()));
    queues.dispose();
  }
}
