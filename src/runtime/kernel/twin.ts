/** Launches one twin of a kernel. It takes the size of each pointer's memory if it guards. */
import {
  OpenCLError,
  type cl_command_queue,
  type cl_kernel,
  type Pointer,
} from '../../../ffi/internal.js';
import type { GroupLimits } from '../../format/intel/index.js';
import { numberOf } from '../../language/bounds/launch.js';
import { withoutRecord, type Signature, type Twin } from '../../language/signature.js';
import type { Device } from '../device/device.js';
import { Memory } from '../memory/memory.js';
import type { MemoryOwner } from '../memory/owner.js';
import type { Route } from '../queue/index.js';
import type { Binder } from './argument.js';
import { Bindings } from './bindings.js';
import type { Dispatch } from './dispatch.js';
import type { LaunchHook } from './hook.js';
import type { Launcher } from './launch-plan.js';
import { limitsOf } from './limits.js';
import { product, type Part } from './shape.js';

/** A twin as the driver has it. */
export interface TwinCode extends Pick<Twin, 'sites'> {
  readonly kernel: cl_kernel;
}

/** What the record of a launch is to be read by. */
export interface Reporter extends Pick<Twin, 'sites' | 'formats'> {
  /** Whether the launch turns out to take none. */
  readonly lacksRecord?: boolean;
}

/** What all twins of a kernel share with it. */
export interface Original {
  readonly owner: MemoryOwner;
  readonly device: Device;
  readonly plain: Launcher & { readonly signature: Signature; readonly limits?: GroupLimits };
  readonly binders: readonly Binder[];
  readonly dispatch: Dispatch;
  /** Whether it does the same in work-groups of any size. */
  readonly ignoresGroups: boolean;
}

const extent = new BigUint64Array(2);
const isTooLarge = /^CL_(OUT_OF_RESOURCES|INVALID_WORK_GROUP_SIZE)$/;

/** Each pointer also sets its size, and the bytes to skip where the device allows no sub-buffer. */
function withExtents({ owner, plain, binders }: Original): Pick<Binder, 'set'>[] {
  const parameters = withoutRecord(plain.signature.parameters);
  let next = parameters.length + 1;
  return binders.map((binder, index) => {
    if ((parameters[index]?.addressSpace ?? 'private') === 'private') return binder;
    const at = next++;
    return {
      set(kernel, value) {
        const isOffset = value instanceof Memory && value.misaligned;
        binder.set(kernel, isOffset ? value.root : value);
        extent[0] = BigInt(numberOf(value));
        extent[1] = isOffset ? BigInt(value.origin) : 0n;
        owner.cl.clSetKernelArg(kernel, at, extent.byteLength, extent);
      },
    };
  });
}

export class TwinKernel implements Launcher, Reporter {
  readonly signature: Signature;
  readonly mayPrint: boolean;
  readonly formats: Twin['formats'];
  readonly hooks: readonly LaunchHook[];
  /** None until it is built. If that cannot be done, they are those of the kernel itself. */
  handles: Launcher['handles'];
  sites: Twin['sites'];
  lacksRecord = false;
  /** None unless it is a kernel of its own. */
  #bindings: Bindings | undefined;
  #building: Promise<void> | undefined;

  /** A function for `code` is called when the first launch has its turn, and gives nothing if there can be no twin. */
  constructor(
    private readonly original: Original,
    code: TwinCode | (() => Promise<TwinCode | undefined>),
    hooksOf: (reporter: Reporter) => readonly LaunchHook[],
  ) {
    ({ signature: this.signature, mayPrint: this.mayPrint } = original.plain);
    this.formats = this.signature.twin?.formats;
    if (typeof code !== 'function') {
      this.#take(code);
      this.hooks = hooksOf(this);
      return;
    }
    const waiting = { reroute: (route: Route) => this.#onceBuilt(code, route) };
    this.hooks = [{ attach: () => (this.handles ? undefined : waiting) }, ...hooksOf(this)];
  }

  #take(code: TwinCode | undefined): void {
    const { original } = this;
    const { parameters } = this.signature;
    this.handles = code ?? original.plain.handles;
    this.sites = code?.sites;
    this.lacksRecord = !code && withoutRecord(parameters) === parameters;
    if (code) this.#bindings = new Bindings(code.sites ? withExtents(original) : original.binders);
  }

  /** If the build fails, so do the launches that wait for it, and the next one tries again. */
  #onceBuilt(build: () => Promise<TwinCode | undefined>, route: Route): Route {
    const isBuilt = (): boolean => !!this.handles;
    return {
      get waits() {
        return isBuilt() ? route.waits : 'aside';
      },
      go: (queue, event) => {
        if (isBuilt()) return route.go(queue, event);
        this.#building ??= build()
          .then((code) => this.#take(code))
          .finally(() => (this.#building = undefined));
        return this.#building.then(() => route.go(queue, event));
      },
    };
  }

  enqueue(queue: cl_command_queue, part: Part, args: readonly unknown[], event: Pointer): void {
    const { plain, dispatch, ignoresGroups } = this.original;
    if (!this.#bindings) {
      plain.enqueue(queue, part, args, event);
      return;
    }
    const { kernel } = this.handles as TwinCode;
    this.#bindings.update(kernel, args);
    try {
      dispatch(queue, kernel, part, event);
    } catch (error) {
      const largest = this.#limitBehind(error, kernel);
      if (product(part.local ?? [1]) <= largest) throw error;
      if (ignoresGroups) {
        dispatch(queue, kernel, { ...part, local: undefined }, event);
        return;
      }
      const message = `${this.signature.name}: its guards leave the device too few registers for a group of ${product(part.local ?? [1])}. Use groups of at most ${largest}, give the kernel a reqd_work_group_size, or build it with guard: false`;
      throw new OpenCLError((error as OpenCLError).status, message, { cause: error });
    }
  }

  /** Guards take registers, so a GPU may refuse a twin a group that the kernel itself can have. */
  #limitBehind(error: unknown, kernel: cl_kernel): number {
    const { owner, device } = this.original;
    if (!(error instanceof OpenCLError && isTooLarge.test(error.code))) return Infinity;
    return limitsOf(owner.cl, device, kernel).largestGroup;
  }
}
