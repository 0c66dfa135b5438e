/** For each parameter, a check and a setter that are prepared once. */
import { types } from 'node:util';
import { addressOf, failure, unchecked, type cl_kernel } from '../../../ffi/internal.js';
import type { MemoryOwner } from '../memory/owner.js';
import type { Device } from '../device/device.js';
import { imageBinder, samplerBinder } from './image-binders.js';
import { pipeBinder } from './pipe-binder.js';
import type { AnyPipe } from '../pipe/index.js';
import type { DeviceImage } from '../image/image.js';
import type { Sampler } from '../image/sampler.js';
import { mismatch } from '../../base/input.js';
import { internal } from '../../base/internal.js';
import { DeviceBuffer, element } from '../memory/buffer.js';
import { builtInTypes, sharesArray, spelling, type ElementType } from '../../language/element.js';
import { LocalMemory } from '../memory/local.js';
import { Memory, type MemoryAccess } from '../memory/memory.js';
import { encodeBytes, encodeElement, scalarChecker, type Value } from '../../language/value.js';
import { hugeSize, type Footprint } from './footprint.js';
import { subjectOf, type Parameter } from '../../language/signature.js';

export type Argument = Value | DeviceBuffer | DeviceImage | Sampler | AnyPipe | LocalMemory | null;

export interface Binder<Checked = unknown> {
  /** Returns a value that the user can no longer change. Equal values need setting only once. */
  check(value: unknown, footprint: Footprint): Checked;
  set(kernel: cl_kernel, checked: Checked): void;
}

export interface Site {
  readonly owner: MemoryOwner;
  readonly device: Device;
  readonly kernelName: string;
}

export interface Slot extends Site {
  readonly parameter: Parameter;
  readonly index: number;
  /** The parameter's type, if it is a scalar or a vector. */
  readonly type: ElementType | undefined;
  readonly subject: string;
}

/** Drivers take more than the `maxParameterSize` that they report, but crash on megabytes. */
const largestStruct = 64 * 1024;

/** The driver copies a value during the call, so one place serves them all. */
const scratch = new BigUint64Array(1);
const scratchAddress = addressOf(scratch);

/** Sets an argument to the first `size` bytes of `scratch`. */
function scratchSetter({ owner: { cl }, index }: Slot, size: number): (kernel: cl_kernel) => void {
  const direct = unchecked(cl, 'clSetKernelArg');
  if (!direct) return (kernel) => cl.clSetKernelArg(kernel, index, size, scratchAddress);
  return (kernel) => {
    const status = direct(kernel, index, size, scratchAddress);
    if (status) throw failure('clSetKernelArg', status);
  };
}

/**
 * clhost's own kernels take an access in place of a buffer. They get the whole allocation and add their own
 * offset, and the launch counts as touching just those bytes, in just that way.
 */
const isAccess = (value: unknown): value is MemoryAccess =>
  (value as Partial<MemoryAccess> | undefined)?.memory instanceof Memory;

/** Whether memory of `given` elements may stand behind the pointer. Structs take any bytes. */
function suits({ type, parameter }: Slot, given: ElementType): boolean {
  if (!type) return !!given.scalar || given.size === (parameter.size ?? given.size);
  const sameShape = given.lanes === 1 || type.lanes === 1 || given.size === type.size;
  return (
    sameShape &&
    sharesArray(given, type) &&
    (given.scalar?.name !== 'half' || type.scalar === given.scalar)
  );
}

function assertWholeElements(
  { parameter: { size, typeName }, subject }: Slot,
  bytes: number,
): void {
  if (size === undefined || bytes % size === 0) return;
  throw new RangeError(
    `${subject} needs a whole number of ${typeName}, which take ${size} bytes each with any ` +
      `padding, but got ${bytes} bytes.`,
  );
}

function elementsOf({ type, parameter: { typeName, size } }: Slot): string {
  if (type) return ` of ${spelling(type)}`;
  return size === undefined ? '' : ` of ${typeName} (${size} bytes each)`;
}

function bufferBinder(slot: Slot): Binder<Memory | null> {
  const { owner, parameter, subject } = slot;
  const setScratch = scratchSetter(slot, 8);
  const limit =
    parameter.addressSpace === 'constant' ? slot.device.info.maxConstantBufferSize : Infinity;
  const refuse = (value: unknown): TypeError => {
    const advice = types.isTypedArray(value)
      ? ` Pass \`await context.upload(${parameter.name || 'array'})\`.`
      : value instanceof DeviceBuffer
        ? ' If the bytes are right, `as` gives a buffer another type.'
        : '';
    return mismatch(subject, `a buffer${elementsOf(slot)}`, value, advice);
  };
  const { readOnly } = parameter;
  let acceptedType: ElementType | undefined;
  let acceptedSize = 0;
  const accept = (buffer: DeviceBuffer): void => {
    if (!suits(slot, buffer[element])) throw refuse(buffer);
    const { size } = buffer[internal];
    assertWholeElements(slot, size);
    if (size > limit) {
      throw new RangeError(
        `${subject} can hold ${limit} bytes on this device, but got ${size}. ` +
          'Declare it `global const`.',
      );
    }
    acceptedType = buffer[element];
    acceptedSize = size;
  };
  return {
    check(value, footprint) {
      if (value === null) return null;
      if (!(value instanceof DeviceBuffer)) {
        if (!isAccess(value)) throw refuse(value);
        footprint.add(value);
        footprint.keepsToArguments = true;
        footprint.isHuge ||= value.memory.root.size >= hugeSize;
        return value.memory.root;
      }
      const memory = value[internal];
      if (value[element] !== acceptedType || memory.size !== acceptedSize)
        accept(value as DeviceBuffer);
      if (memory.disposed || memory.owner !== owner) memory.assertUsable(subject, owner);
      if (memory.misaligned) {
        // A twin gets the whole allocation, and skips the bytes ahead of the part.
        const { origin, root } = memory;
        const size = parameter.size ?? 1;
        const fits = footprint.takesOffsets && origin % (size & -size) === 0 && root.size <= limit;
        if (!fits) memory.assertAligned(subject);
        footprint.isOffset = true;
      }
      footprint.isHuge ||= memory.size >= hugeSize;
      footprint.add(readOnly ? memory.reading : memory.updating);
      return memory;
    },
    set(kernel, memory) {
      scratch[0] = memory?.handle ?? 0n;
      setScratch(kernel);
    },
  };
}

function localBinder(slot: Slot): Binder<number> {
  return {
    check(value, footprint) {
      if (!(value instanceof LocalMemory) || !suits(slot, value[internal].type)) {
        const advice = ' Pass `local(type, length)`.';
        throw mismatch(slot.subject, `local memory${elementsOf(slot)}`, value, advice);
      }
      assertWholeElements(slot, value[internal].size);
      // OpenCL refuses a size of zero.
      const size = value[internal].size || 1;
      footprint.localBytes += size;
      return size;
    },
    set: (kernel, size) => slot.owner.cl.clSetKernelArg(kernel, slot.index, size, null),
  };
}

function valueBinder(slot: Slot): Binder {
  const { owner, device, index, type, parameter, subject } = slot;
  const { clSetKernelArg } = owner.cl;
  const setBytes = (kernel: cl_kernel, bytes: Uint8Array): void =>
    clSetKernelArg(kernel, index, bytes.length, bytes);
  if (!type?.scalar) {
    const limit = Math.max(device.info.maxParameterSize, largestStruct);
    const check = (value: unknown): Uint8Array => {
      const bytes = encodeBytes(value, parameter.size, subject);
      if (bytes.length <= limit) return bytes;
      throw new RangeError(
        `${subject} is over the ${limit} bytes that a value can have. Pass it in a buffer.`,
      );
    };
    return { check, set: setBytes };
  }
  const encode = (value: unknown): Uint8Array => encodeElement(type, value, subject);
  if (type.lanes > 1) return { check: encode, set: setBytes };
  const checkScalar = scalarChecker(type.scalar, subject);
  const setScratch = scratchSetter(slot, type.size);
  const stored: Record<number, unknown> = new type.scalar.array(scratch.buffer);
  return {
    check: (value) => (typeof value === 'object' ? encode(value) : checkScalar(value)),
    set(kernel, value) {
      if (typeof value === 'object') {
        setBytes(kernel, value as Uint8Array);
        return;
      }
      stored[0] = value;
      setScratch(kernel);
    },
  };
}

function unsupportedBinder({ subject, parameter }: Slot): Binder {
  const refuse = (): never => {
    const kind = parameter.resolvedType ?? '';
    throw new TypeError(`${subject}: clhost cannot pass ${kind}s. Have the kernel take buffers.`);
  };
  return { check: refuse, set: refuse };
}

/** Both signs have the same bits, so the signed type's binder can set either. */
function signlessBinder(site: Site, parameter: Parameter, index: number): Binder {
  const [signed, unsigned] = ['', 'u'].map((sign) => {
    const resolvedType = `${sign}${parameter.resolvedType ?? ''}`;
    return createBinder(site, { ...parameter, resolvedType, signless: false }, index);
  }) as [Binder, Binder];
  let [likely, other] = [signed, unsigned];
  const check: Binder['check'] = (value, footprint) => {
    try {
      return likely.check(value, footprint);
    } catch {
      const checked = other.check(value, footprint);
      [likely, other] = [other, likely];
      return checked;
    }
  };
  return { ...signed, check };
}

export function createBinder(site: Site, parameter: Parameter, index: number): Binder {
  if (parameter.signless) return signlessBinder(site, parameter, index);
  const { addressSpace, resolvedType } = parameter;
  const type = builtInTypes.get(resolvedType ?? '');
  const subject = subjectOf(site.kernelName, parameter, index);
  const slot = { ...site, parameter, index, type, subject };
  if (resolvedType === 'image') return imageBinder(slot);
  if (resolvedType === 'pipe') return pipeBinder(slot);
  if (resolvedType === 'sampler') return samplerBinder(slot);
  if (addressSpace === 'local') return localBinder(slot);
  if (addressSpace !== 'private') return bufferBinder(slot);
  return resolvedType && !type ? unsupportedBinder(slot) : valueBinder(slot);
}
