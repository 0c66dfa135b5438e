/** Launches a kernel's twin, which takes the size of each pointer's memory if it guards. */
import {
  OpenCLError,
  type cl_command_queue,
  type cl_kernel,
  type FunctionTable,
  type Pointer,
} from '../../../ffi/internal.js';
import { warnOnce } from '../../base/warning.js';
import { numberOf } from '../../language/bounds/launch.js';
import { withoutRecord, type Signature } from '../../language/signature.js';
import { Memory } from '../memory/memory.js';
import type { Binder } from './argument.js';
import type { Dispatch } from './dispatch.js';
import type { Launcher } from './launch-plan.js';
import { product, type Part } from './shape.js';

const extent = new BigUint64Array(2);
const isTooLarge = /^CL_(OUT_OF_RESOURCES|INVALID_WORK_GROUP_SIZE)$/;

export class TwinKernel implements Launcher {
  readonly signature: Signature;
  readonly mayPrint: boolean;
  readonly #current: unknown[];
  /** For each parameter that is a pointer, the index of its size. */
  readonly #extents: (number | undefined)[];

  constructor(
    private readonly cl: FunctionTable,
    private readonly plain: Launcher & { readonly signature: Signature },
    readonly handles: { readonly kernel: cl_kernel; readonly largestGroup: number },
    private readonly binders: readonly Binder[],
    private readonly dispatch: Dispatch,
  ) {
    ({ signature: this.signature, mayPrint: this.mayPrint } = plain);
    const parameters = withoutRecord(this.signature.parameters);
    let next = parameters.length + 1;
    const isGuarded = !!this.signature.twin?.sites;
    this.#extents = parameters.map(({ addressSpace }) =>
      isGuarded && addressSpace !== 'private' ? next++ : undefined,
    );
    this.#current = binders.map(() => undefined);
  }

  enqueue(queue: cl_command_queue, part: Part, args: readonly unknown[], event: Pointer): void {
    const { kernel } = this.handles;
    const current = this.#current;
    for (let index = 0; index < current.length; index++) {
      const value = args[index];
      if (Object.is(value, current[index])) continue;
      current[index] = undefined;
      const isOffset = value instanceof Memory && value.misaligned;
      (this.binders[index] as Binder).set(kernel, isOffset ? value.root : value);
      const at = this.#extents[index];
      if (at !== undefined) {
        extent[0] = BigInt(numberOf(value));
        extent[1] = isOffset ? BigInt(value.origin) : 0n;
        this.cl.clSetKernelArg(kernel, at, extent.byteLength, extent);
      }
      current[index] = value;
    }
    try {
      this.dispatch(queue, kernel, part, event);
    } catch (error) {
      if (!this.#mayGiveWay(error, part, args)) throw error;
      this.plain.enqueue(queue, part, args, event);
      const { name } = this.signature;
      const message = `${name} runs without its guard, since a group of ${product(part.local ?? [1])} leaves the device no registers for that. Use smaller groups.`;
      warnOnce('CLHOST_GUARD', name, message);
    }
  }

  /** Guards take registers, so a GPU may refuse the twin a group that the kernel itself can have. */
  #mayGiveWay(error: unknown, { local }: Part, args: readonly unknown[]): boolean {
    const { parameters } = this.signature;
    return (
      error instanceof OpenCLError &&
      isTooLarge.test(error.code) &&
      product(local ?? [1]) > this.handles.largestGroup &&
      withoutRecord(parameters) === parameters &&
      !args.some((value) => value instanceof Memory && value.misaligned)
    );
  }
}
