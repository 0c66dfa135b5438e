/** One kernel on one device, and the plans of its launches. */
import type { cl_command_queue, cl_kernel, cl_program, Pointer } from '../../../ffi/internal.js';
import type { GroupLimits } from '../../format/intel/index.js';
import type { MemoryOwner } from '../memory/owner.js';
import { addressedBuffers, exposeShared } from '../memory/shared.js';
import { backingOf, type Device } from '../device/device.js';
import { safetyCheck, type SafetyCheck } from '../../language/bounds/launch.js';
import { overrunCheck, type OverrunCheck } from '../../language/bounds/overruns.js';
import type { Resource } from '../lifetime/resource.js';
import type { Access } from '../queue/history.js';
import { none, PlainPlan, type Plan } from '../queue/plan.js';
import { createBinder, type Binder } from './argument.js';
import { Bindings } from './bindings.js';
import { dispatcher, withCacheRoom, type Dispatch } from './dispatch.js';
import { Footprint } from './footprint.js';
import { indirectBinder } from './indirect.js';
import type { LaunchHook } from './hook.js';
import { Launch } from './launch-plan.js';
import { limitsOf } from './limits.js';
import { printingHook } from './printf.js';
import { sizeChecker, type WorkSizes } from './range.js';
import { freedomOf, stackLimitOf, type Part } from './shape.js';
import { Twins, type TwinSource } from './twins.js';
import {
  compilesEachShape,
  groupStackBytes,
  largestOffset,
  ownLocalMemory,
} from '../../base/quirks.js';
import {
  declarationOf,
  withoutRecord,
  type Parameter,
  type Signature,
} from '../../language/signature.js';

export interface KernelHome {
  readonly owner: MemoryOwner;
  readonly device: Device;
  readonly nonUniform: boolean;
}

/** How a program has its kernel launched. */
export interface LaunchHooks extends TwinSource {
  readonly plain: readonly LaunchHook[];
  /** Whether a launch that is not proven safe goes to the twin. */
  readonly guards: boolean;
}

interface Handles {
  readonly program: cl_program;
  readonly kernel: cl_kernel;
  readonly twin?: cl_kernel;
}

export class DeviceKernel {
  /** What all its launches do besides running it. */
  readonly hooks: LaunchHook[];
  readonly mayPrint: boolean;
  readonly limits: GroupLimits | undefined;
  readonly twins: Twins | undefined;
  handles: Handles | undefined;
  /** Those that the caller passes: a kernel that asserts has one more. */
  readonly #parameters: readonly Parameter[];
  /** One for each parameter, and one for `indirect`. */
  readonly #binders: readonly Binder[];
  readonly #bindings: Bindings;
  readonly #ownLocalBytes: number;
  readonly #checkSizes: (range: object) => WorkSizes;
  readonly #checkOverruns: OverrunCheck | undefined;
  readonly #doubtsOf: SafetyCheck | undefined;
  readonly #dispatch: Dispatch;
  readonly #addressed: ReadonlySet<unknown>;
  #lastAccesses: readonly Access[] = [];

  /** Given limits, it gets its handles from `adopt`. Given nothing, launches are checked and do nothing. */
  constructor(
    private readonly home: KernelHome,
    readonly signature: Signature,
    found?: Handles | GroupLimits,
  ) {
    const { owner, device, nonUniform } = home;
    const { name, facts, twin, proof } = signature;
    const parameters = (this.#parameters = withoutRecord(signature.parameters));
    const backing = backingOf(device);
    if (found && 'kernel' in found)
      [this.handles, this.limits] = [found, limitsOf(owner.cl, device, found.kernel)];
    else this.limits = found;
    const { handles } = this;
    const site = { owner, device, kernelName: name };
    this.#addressed = addressedBuffers(owner);
    this.mayPrint = !facts || facts.uses.includes('printf');
    const printing =
      this.mayPrint && !(handles?.twin && twin?.formats) && printingHook(owner, device, facts);
    this.hooks = printing ? [printing] : [];
    const { info, platform } = backing.host ?? device;
    const compilesAtLaunch = compilesEachShape(platform.name, info.type);
    const dispatch = dispatcher(owner.cl);
    this.#dispatch = compilesAtLaunch ? withCacheRoom(device, dispatch) : dispatch;
    const freedom = freedomOf(info, signature, owner.settings.check);
    this.#checkSizes = sizeChecker({
      name,
      info,
      nonUniform,
      requiredLocal: this.limits?.requiredLocal,
      largestGroup: this.limits?.largestGroup ?? 1,
      stackLimit: stackLimitOf(info, facts),
      crashLimit: Math.floor(
        groupStackBytes(platform.name, info.type) / (facts?.privateBytes ?? 0),
      ),
      freedom,
      largestOffset: largestOffset(platform.name),
      compilesEachShape: compilesAtLaunch,
    });
    this.#checkOverruns = overrunCheck(signature, info.addressBits);
    // In the checked mode, the driver's figure includes our marks.
    this.#ownLocalBytes = owner.settings.check ? 0 : (this.limits?.localBytes ?? 0);
    this.#binders = [
      ...parameters.map((parameter, index) => createBinder(site, parameter, index)),
      indirectBinder(site),
    ];
    this.#bindings = new Bindings(this.#binders);
    this.#doubtsOf = proof && safetyCheck(proof, info.maxWorkGroupSize);
    if (twin && handles) {
      const shared = {
        owner,
        device,
        plain: this,
        binders: this.#binders,
        dispatch: this.#dispatch,
      };
      this.twins = new Twins({ ...shared, ignoresGroups: freedom.endsWith('parts') }, handles.twin);
    }
  }

  /** Checks a launch. Replaces each of `args` with its checked form. */
  plan(
    program: Resource,
    range: Readonly<Record<string, unknown>>,
    args: unknown[],
    hooks: LaunchHooks,
  ): Plan<void> {
    const { name, twin } = this.signature;
    const parameters = this.#parameters;
    if (args.length !== parameters.length) {
      const count = `${parameters.length} argument${parameters.length === 1 ? '' : 's'}`;
      const list = parameters.map(declarationOf).join(', ');
      throw new TypeError(
        `${name}: takes ${count} after the range (${list}), but got ${args.length}.`,
      );
    }
    let isBare = true;
    for (const hook of hooks.plain) {
      hook.prepare?.(args);
      if (hook.attach) isBare = false;
    }
    const workSizes = this.#checkSizes(range);
    const { twins } = this;
    const guards = hooks.guards && !!twins?.canGuard(hooks);
    // A whole allocation cannot be on several devices at once, as its parts can.
    const takesOffsets = guards && this.home.owner.devices.length === 1;
    const footprint = new Footprint(this.#lastAccesses, this.#ownLocalBytes, takesOffsets);
    footprint.keepsToArguments = !!this.signature.facts?.keepsToArguments;
    if (range.indirect !== undefined || this.#addressed.size > 0) args.push(range.indirect);
    for (let index = 0; index < args.length; index++) {
      args[index] = (this.#binders[index] as Binder).check(args[index], footprint);
    }
    const { info } = this.home.device;
    const { localMemSize } = info;
    const { localBytes } = footprint;
    if (
      localBytes > localMemSize &&
      (localBytes > this.#ownLocalBytes || localBytes > ownLocalMemory(info))
    ) {
      const locals = parameters.filter(({ addressSpace }) => addressSpace === 'local');
      const users = [...locals.map(declarationOf), 'its own variables'].join(', ');
      throw new RangeError(
        `${name}: needs ${footprint.localBytes} bytes of local memory (${users}), but the device has ${localMemSize}.`,
      );
    }
    if (!this.limits || workSizes.parts.length === 0) {
      return Object.assign(new PlainPlan(name, none), { uses: program });
    }
    const doubts = this.#doubtsOf?.(workSizes, args);
    const isSafe = doubts?.length === 0;
    if (!isSafe) this.#checkOverruns?.(workSizes, args);
    const accesses = (this.#lastAccesses = footprint.accesses);
    if (!footprint.keepsToArguments) exposeShared(accesses);
    const needsTwin = (guards && !isSafe) || footprint.isOffset || twin?.formats;
    const isSimple = !footprint.isOffset && !footprint.isHuge;
    const chosen = needsTwin && twins?.choose(hooks, doubts, workSizes, isSimple);
    if (chosen) return new Launch(chosen, program, accesses, workSizes, args, chosen.hooks);
    return new Launch(this, program, accesses, workSizes, args, isBare ? none : hooks.plain);
  }

  /** This kernel's program was unloaded, and `other` is the same kernel loaded again. */
  adopt(other: DeviceKernel): void {
    this.handles = other.handles;
    this.#bindings.forget();
  }

  enqueue(queue: cl_command_queue, part: Part, args: readonly unknown[], event: Pointer): void {
    const { kernel } = this.handles as Handles;
    this.#bindings.update(kernel, args);
    this.#dispatch(queue, kernel, part, event);
  }
}
