/** How code that clhost adds to a kernel, such as `assert`, takes part in a launch. */
import type { cl_kernel } from '../../../ffi/internal.js';
import type { Parameter } from '../../language/signature.js';
import type { MemoryOwner } from '../memory/owner.js';
import type { Work } from '../queue/command.js';

export interface LaunchSite {
  readonly owner: MemoryOwner;
  /** Its handles change when a board loads the program again. */
  readonly kernel: { readonly handles?: { readonly kernel: cl_kernel } };
  /** The position of the first hidden parameter. */
  readonly index: number;
}

export interface Instrumentation {
  /** The parameters that the caller passes. They are the same array if the kernel has no hidden one. */
  visible(parameters: readonly Parameter[]): readonly Parameter[];
  /** Makes the launch of a kernel with hidden parameters pass them, and act on what they bring back. */
  wrap(launch: Work<void>, site: LaunchSite): Work<void>;
}
