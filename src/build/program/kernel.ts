import { checkOptions } from '../../base/input.js';
import { internal } from '../../base/internal.js';
import { withoutRecord, type Parameter, type Signature } from '../../language/signature.js';
import { checking, inOrder, rangeOptions, recordHook } from '../../runtime/kernel/index.js';
import type {
  Argument,
  CoveringRange,
  DeviceKernel,
  LaunchHook,
  LaunchHooks,
  Range,
  Sources,
} from '../../runtime/kernel/index.js';
import { structHook, type Structs } from '../../runtime/kernel/structs.js';
import type { Owned } from '../../runtime/lifetime/index.js';
import { place, submit, type Completion } from '../../runtime/queue/index.js';
import type { Guard } from '../../settings/index.js';
import { guardedOf } from './guarding.js';
import { kernelInfo, type KernelInfo, type KernelInfoOptions } from './kernel-info.js';
import type { Loaded } from './load.js';
import type { LoadedProgram } from './program.js';

/** Checks the arguments, enqueues the launch, and returns at once. */
export interface Kernel {
  (range: Range | CoveringRange, ...args: Argument[]): Completion;
  /** The same launch, with each argument under the name of its parameter. */
  named(range: Range | CoveringRange, args: Readonly<Record<string, Argument>>): Completion;
  readonly name: string;
  /** As built for the program's first device. */
  readonly parameters: readonly Parameter[];
  /** `true` if no launch of it can leave its memory. Otherwise the reason, such as `'it comes from SPIR-V'`. */
  readonly guarded: true | string;
  /** What the driver says about it: the limits of its work-groups, and the memory that it takes. */
  info(options?: KernelInfoOptions): KernelInfo;
}

/** `variants` has the kernel for each of the context's devices that the program was built for. */
export function createKernel(
  program: Owned<LoadedProgram>,
  signature: Signature,
  variants: readonly (DeviceKernel | undefined)[],
  structs: Structs,
  sources: Sources,
  guard: Guard,
): Kernel {
  const { name } = signature;
  const parameters = withoutRecord(signature.parameters);
  const {
    owner: { settings },
    parts,
  } = program[internal];
  const { checker } = program[internal].owner.slot(checking);
  const described = { name, parameters, sources };
  const [first, last] = [
    structHook({ ...signature, parameters }, structs),
    checker?.hookFor(described),
  ];
  const hooks = variants.map((kernel): LaunchHooks => {
    const all = kernel?.signature.parameters ?? parameters;
    const around = (record: LaunchHook | false): LaunchHook[] =>
      [first, record, ...(kernel?.hooks ?? []), last].filter((hook) => !!hook);
    const shop = parts.find((part) => part.kernels.get(name) === kernel)?.twinShop;
    return {
      plain: around(withoutRecord(all) !== all && recordHook(described, {}, false)),
      twin: (twin) => around(recordHook(described, twin, guard === true)),
      guards: guard !== false && !checker,
      orderTwin: shop && ((order) => shop.order(order)),
    };
  });
  const verdictOf = (part: Loaded): true | string => {
    const own = part.kernels.get(name);
    return own ? (own.twins?.refusal ?? guardedOf(own.signature, part, settings, guard)) : true;
  };
  const launch = (range: unknown, ...args: unknown[]): Completion => {
    // Reading this through `program` keeps it reachable for as long as one of its kernels is.
    const resource = program[internal];
    const { owner } = resource;
    const options = checkOptions(range, rangeOptions, name);
    const placement = place(owner, options, name);
    if (resource.disposed) resource.assertUsable(name, owner);
    if (placement.queue.owner !== owner) placement.queue.assertUsable(name, owner);
    const { deviceIndex } = placement.queue;
    const kernel = variants[deviceIndex];
    if (!kernel) {
      throw new TypeError(
        `${name}: it was not built for ${placement.queue.device.name}, the device of this queue. ` +
          'Pass `queue: context.createQueue({ device })` with one of `program.devices`.',
      );
    }
    const own = hooks[deviceIndex] as LaunchHooks;
    return submit(owner, placement, kernel.plan(resource, options, args, own));
  };
  return Object.defineProperties(launch, {
    named: {
      value: (range: unknown, args: unknown) => launch(range, ...inOrder(name, parameters, args)),
    },
    name: { value: name },
    parameters: {
      value: Object.freeze(parameters.map((item) => Object.freeze({ ...item }))),
    },
    guarded: { get: () => parts.map(verdictOf).find((verdict) => verdict !== true) ?? true },
    info: { value: (options: unknown) => kernelInfo(program[internal], name, options) },
    [internal]: { value: program[internal] },
  }) as Kernel;
}
