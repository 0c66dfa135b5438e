/** Which queues carry a stream's frames. */
import type { Context } from './context.js';
import { internal } from '../base/internal.js';
import { outsideScopes } from '../runtime/lifetime/index.js';
import type { Memory } from '../runtime/memory/index.js';
import { Queue } from '../runtime/queue/index.js';

/** Up to this many bytes, a wait between two queues costs more than the overlap of a transfer saves. */
const mostInLine = 256 * 1024;

/** Large transfers have a queue for each direction. Small ones go in line with the kernels. */
export class FrameQueues {
  readonly #own: { up?: Queue; down?: Queue } = {};
  /** Where the kernels of the latest frame ran. */
  #kernels: Queue | undefined;

  constructor(private readonly context: Context) {}

  forUpload(size: number): Queue {
    return this.#choose('up', size, this.#kernels);
  }

  forDownload({ history, size }: Memory): Queue {
    const writer = history.writingQueue;
    if (writer !== this.#kernels?.[internal])
      this.#kernels = writer && new Queue(this.context.queue, writer);
    return this.#choose('down', size, this.#kernels);
  }

  dispose(): void {
    for (const queue of Object.values(this.#own)) queue.dispose();
  }

  #choose(way: 'up' | 'down', size: number, kernels: Queue | undefined): Queue {
    // A command that is held back may be waiting for this very transfer.
    if (size <= mostInLine && kernels && !kernels.disposed && !kernels[internal].hasBacklog)
      return kernels;
    // A stream may go on after the scope in which its first result was asked for.
    return (this.#own[way] ??= outsideScopes(() => this.context.createQueue()));
  }
}
