/** The hook by which `assert` adds its own steps to the launches of a kernel that uses it. */
import type { cl_kernel } from '../../../ffi/internal.js';
import type { Signature } from '../../language/signature.js';
import type { MemoryOwner } from '../memory/owner.js';
import type { Work } from '../queue/command.js';

export interface LaunchSite {
  readonly owner: MemoryOwner;
  /** Its handles change when a board loads the program again. */
  readonly kernel: { readonly handles?: { readonly kernel: cl_kernel } };
}

/** Makes a launch pass the kernel's hidden arguments, and act on what they bring back. */
export type Wrapper = (launch: Work<void>) => Work<void>;

/** It is called once for each kernel that is loaded. Undefined if its launches need nothing more. */
export type Instrumentation = (signature: Signature, site: LaunchSite) => Wrapper | undefined;
