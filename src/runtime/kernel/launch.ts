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
import { assertCacheRoom } from '../device/cache-room.js';
import { backingOf, type Device } from '../device/device.js';
import { overrunCheck, type OverrunCheck } from '../../language/bounds/overruns.js';
import type { Resource } from '../lifetime/resource.js';
import type { Access } from '../queue/history.js';
import { none, PlainPlan, type Plan } from '../queue/plan.js';
import { createBinder, type Binder } from './argument.js';
import { dispatcher, type Dispatch } from './dispatch.js';
import { Footprint } from './footprint.js';
import { indirectBinder } from './indirect.js';
import type { LaunchHook } from './hook.js';
import { Launch } from './launch-plan.js';
import { printingHook } from './printf.js';
import { sizeChecker, type WorkSizes } from './range.js';
import { freedomOf, stackLimitOf, type Part } from './shape.js';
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
  /** The hooks that a kernel's hidden parameters need. */
  readonly hooksFor: (signature: Signature) => LaunchHook[];
}

interface Handles {
  readonly program: cl_program;
  readonly kernel: cl_kernel;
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
  readonly #dispatch: Dispatch;
  readonly #addressed: ReadonlySet<unknown>;
  #lastAccesses: readonly Access[] = [];
  /** On a driver that compiles for each shape of work-group: those that it has seen. */
  readonly #compiledShapes: Set<string> | undefined;
  #lastPart: Part | undefined;

  /** Given limits, it gets its handles from `adopt`. Given nothing, launches are checked and do nothing. */
  constructor(
    private readonly home: KernelHome,
    readonly signature: Signature,
    found?: Handles | GroupLimits,
  ) {
    const { owner, device, nonUniform } = home;
    const { name, facts } = signature;
    const parameters = (this.#parameters = withoutRecord(signature.parameters));
    const backing = backingOf(device);
    if (found && 'kernel' in found) [this.handles, this.limits] = [found, limitsOf(home, found)];
    else this.limits = found;
    const site = { owner, device, kernelName: name };
    this.#addressed = addressedBuffers(owner);
    this.#dispatch = dispatcher(owner.cl);
    this.mayPrint = !facts || facts.uses.includes('printf');
    const printing = this.mayPrint ? printingHook(owner, device, facts) : undefined;
    this.hooks = [...home.hooksFor(signature), ...(printing ? [printing] : none)];
    const { info, platform } = backing.host ?? device;
    if (compilesEachShape(platform.name, info.type)) this.#compiledShapes = new Set();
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
      freedom: freedomOf(info, signature, owner.settings.check),
      largestOffset: largestOffset(platform.name),
      compilesEachShape: !!this.#compiledShapes,
    });
    this.#checkOverruns = overrunCheck(signature, info.addressBits);
    this.#ownLocalBytes = this.limits?.localBytes ?? 0;
    this.#binders = [
      ...parameters.map((parameter, index) => createBinder(site, parameter, index)),
      indirectBinder(site, facts),
    ];
    this.#current = this.#binders.map(() => undefined);
  }

  /** Checks a launch. Replaces each of `args` with its checked form. */
  plan(
    program: Resource,
    range: Readonly<Record<string, unknown>>,
    args: unknown[],
    hooks: readonly LaunchHook[],
  ): Plan<void> {
    const { name } = this.signature;
    const parameters = this.#parameters;
    if (args.length !== parameters.length) {
      const count = `${parameters.length} argument${parameters.length === 1 ? '' : 's'}`;
      const list = parameters.map(declarationOf).join(', ');
      throw new TypeError(
        `${name}: takes ${count} after the range (${list}), but got ${args.length}.`,
      );
    }
    let isBare = true;
    for (const hook of hooks) {
      hook.prepare?.(args);
      if (hook.attach) isBare = false;
    }
    const workSizes = this.#checkSizes(range);
    const footprint = new Footprint(this.#lastAccesses, this.#ownLocalBytes);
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
    this.#checkOverruns?.(workSizes, args);
    const accesses = (this.#lastAccesses = footprint.accesses);
    if (!this.signature.facts?.keepsToArguments) exposeShared(accesses);
    return new Launch(this, program, accesses, workSizes, args, isBare ? none : hooks);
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
    if (this.#compiledShapes && part !== this.#lastPart) this.#expectCompiling(part);
    this.#dispatch(queue, kernel, part, event);
  }

  #expectCompiling(part: Part): void {
    const shape = [part.local, !part.offset].join();
    if (!this.#compiledShapes?.has(shape)) assertCacheRoom(this.home.device);
    this.#compiledShapes?.add(shape);
    this.#lastPart = part;
  }
}
