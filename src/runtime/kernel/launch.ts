/** One kernel on one device, and the plans of its launches. */
import {
  CL,
  queryIntegers,
  type cl_command_queue,
  type cl_kernel,
  type cl_program,
  type Pointer,
} from '../../../ffi/internal.js';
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
import { dispatcher, withCacheRoom, type Dispatch } from './dispatch.js';
import { Footprint } from './footprint.js';
import { indirectBinder } from './indirect.js';
import type { LaunchHook } from './hook.js';
import { Launch } from './launch-plan.js';
import { printingHook } from './printf.js';
import { sizeChecker, type WorkSizes } from './range.js';
import { freedomOf, stackLimitOf, type Part } from './shape.js';
import { TwinKernel } from './twin.js';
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
export interface LaunchHooks {
  readonly plain: readonly LaunchHook[];
  readonly twin: readonly LaunchHook[];
  /** Whether a launch that is not proven safe goes to the twin. */
  readonly guards: boolean;
}

interface Handles {
  readonly program: cl_program;
  readonly kernel: cl_kernel;
  readonly twin?: cl_kernel;
}

function limitsOf({ owner, device }: KernelHome, { kernel }: Handles): GroupLimits {
  const { handle } = backingOf(device);
  const ask = (query: number): number[] =>
    queryIntegers(owner.cl.clGetKernelWorkGroupInfo.bind(null, kernel, handle, query), 8);
  const required = ask(CL.KERNEL_COMPILE_WORK_GROUP_SIZE);
  return {
    requiredLocal: required[0] ? required : undefined,
    largestGroup: ask(CL.KERNEL_WORK_GROUP_SIZE)[0] || 1,
    localBytes: ask(CL.KERNEL_LOCAL_MEM_SIZE)[0] ?? 0,
  };
}

export class DeviceKernel {
  /** What all its launches do besides running it. */
  readonly hooks: LaunchHook[];
  readonly mayPrint: boolean;
  readonly limits: GroupLimits | undefined;
  handles: Handles | undefined;
  /** Those that the caller passes: a kernel that asserts has one more. */
  readonly #parameters: readonly Parameter[];
  /** One for each parameter, and one for `indirect`. */
  readonly #binders: readonly Binder[];
  /** What the driver holds now. Memory is compared as an object, since handles are recycled. */
  readonly #current: unknown[];
  readonly #ownLocalBytes: number;
  readonly #checkSizes: (range: object) => WorkSizes;
  readonly #checkOverruns: OverrunCheck | undefined;
  readonly #isSafe: SafetyCheck | undefined;
  readonly #twin: TwinKernel | undefined;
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
    if (found && 'kernel' in found) [this.handles, this.limits] = [found, limitsOf(home, found)];
    else this.limits = found;
    const { handles } = this;
    const ofTwin =
      handles?.twin && limitsOf(home, { ...handles, kernel: handles.twin }).largestGroup;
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
    this.#checkSizes = sizeChecker({
      name,
      info,
      nonUniform,
      requiredLocal: this.limits?.requiredLocal,
      largestGroup: Math.min(this.limits?.largestGroup ?? 1, ofTwin ?? Infinity),
      stackLimit: stackLimitOf(info, facts),
      crashLimit: Math.floor(
        groupStackBytes(platform.name, info.type) / (facts?.privateBytes ?? 0),
      ),
      freedom: freedomOf(info, signature, owner.settings.check),
      largestOffset: largestOffset(platform.name),
      compilesEachShape: compilesAtLaunch,
    });
    this.#checkOverruns = overrunCheck(signature, info.addressBits);
    this.#ownLocalBytes = this.limits?.localBytes ?? 0;
    this.#binders = [
      ...parameters.map((parameter, index) => createBinder(site, parameter, index)),
      indirectBinder(site, facts),
    ];
    this.#current = this.#binders.map(() => undefined);
    this.#isSafe = proof && safetyCheck(proof, info.maxWorkGroupSize);
    if (twin && handles?.twin) {
      const own = { kernel: handles.twin, largestGroup: ofTwin ?? 1 };
      this.#twin = new TwinKernel(owner.cl, this, own, this.#binders, this.#dispatch);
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
    const guards = hooks.guards && !!this.#twin && !!twin?.sites;
    // A whole allocation cannot be on several devices at once, as its parts can.
    const takesOffsets = guards && this.home.owner.devices.length === 1;
    const footprint = new Footprint(this.#lastAccesses, this.#ownLocalBytes, takesOffsets);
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
    const isSafe = this.#isSafe?.(workSizes, args);
    if (!isSafe) this.#checkOverruns?.(workSizes, args);
    const accesses = (this.#lastAccesses = footprint.accesses);
    if (!this.signature.facts?.keepsToArguments) exposeShared(accesses);
    if (this.#twin && ((guards && !isSafe) || footprint.isOffset || twin?.formats))
      return new Launch(this.#twin, program, accesses, workSizes, args, hooks.twin);
    return new Launch(this, program, accesses, workSizes, args, isBare ? none : hooks.plain);
  }

  /** This kernel's program was unloaded, and `other` is the same kernel loaded again. */
  adopt(other: DeviceKernel): void {
    this.handles = other.handles;
    this.#current.fill(undefined);
  }

  enqueue(queue: cl_command_queue, part: Part, args: readonly unknown[], event: Pointer): void {
    const { kernel } = this.handles as Handles;
    const current = this.#current;
    for (let index = 0; index < current.length; index++) {
      const value = args[index];
      if (Object.is(value, current[index])) continue;
      current[index] = undefined;
      (this.#binders[index] as Binder).set(kernel, value);
      current[index] = value;
    }
    this.#dispatch(queue, kernel, part, event);
  }
}
