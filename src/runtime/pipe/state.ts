import type { cl_mem } from '../../../ffi/index.js';
import type { ElementType } from '../../language/element.js';
import { Resource } from '../lifetime/index.js';
import { History, type Access, type Failure, type QueueOwner } from '../queue/index.js';

/** What the host does with a pipe. Nothing, if it is between kernels. */
export type HostSide = 'read' | 'write' | undefined;

export interface PipeLayout {
  readonly type: ElementType;
  readonly host: HostSide;
  /** In packets. Only its program knows that of a named pipe. */
  readonly capacity?: number;
  readonly name?: string;
  /** A named pipe has none. */
  readonly handle?: cl_mem;
}

export class PipeState extends Resource<QueueOwner> {
  override readonly noun = 'pipe';
  readonly history = new History();
  /** A launch that fails leaves the pipe's packets in doubt, whichever end it had. */
  readonly updating: Access = { memory: this, kind: 'update', start: 0, end: 1 };
  /** What to do when it is freed, last first. */
  readonly releases: (() => void)[] = [];
  /** The latest kernel parameter that it was passed for, as messages name it. */
  passedAs: string | undefined;
  /** How many launches have used it, and how many of those have not ended. */
  readonly launches = { ever: 0, pending: 0 };
  /** When a packet last passed the host, or a launch ended. */
  lastProgress = 0;
  /** Whether `dispose` was called on it. The end of a scope and the collector let its work finish. */
  dismissed = false;

  constructor(
    owner: QueueOwner,
    readonly layout: PipeLayout,
  ) {
    super(owner);
  }

  /** What messages call it. */
  get title(): string {
    const { name, type } = this.layout;
    if (name !== undefined) return `the pipe '${name}'`;
    return this.passedAs ?? `the pipe of ${type.name} that no kernel was given`;
  }

  get failure(): Failure | undefined {
    return this.history.failureFor(this.updating);
  }

  protected override free(): void {
    for (const release of this.releases.reverse()) release();
  }
}
