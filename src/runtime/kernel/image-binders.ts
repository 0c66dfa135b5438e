/** Images and samplers as arguments. Drivers check little of this, and crash on the rest. */
import { CL, type cl_kernel } from '../../../ffi/index.js';
import { mismatch } from '../../base/input.js';
import type { Binder, Slot } from './argument.js';
import { imageKindOf } from '../../language/signature.js';
import { internal } from '../../base/internal.js';
import { supportedFormats } from '../image/format.js';
import { DeviceImage } from '../image/image.js';
import { kinds, ImageMemory } from '../image/memory.js';
import { overlap } from '../memory/memory.js';
import { Sampler, samplerHandle } from '../image/sampler.js';

const handles = new BigUint64Array(1);

function setHandle({ owner, index }: Slot, kernel: cl_kernel, handle: bigint | null): void {
  handles[0] = handle ?? 0n;
  owner.cl.clSetKernelArg(kernel, index, 8, handles);
}

/** A typedef hides an image's kind, and PoCL takes such a parameter for a buffer. */
function assertPassable({ subject, parameter, device }: Slot): void {
  if (!device.info.imageSupport) throw new TypeError(`${subject}: ${device.name} has no images.`);
  if (parameter.typeName === 'sampler_t' || imageKindOf(parameter)) return;
  throw new TypeError(
    `${subject}: clhost cannot pass this type. Declare it as image1d_t, image2d_t, image3d_t, ` +
      'one of their arrays, image1d_buffer_t or sampler_t, by that name or by a macro.',
  );
}

/** Why the parameter's access qualifier rules out an image, if it does. */
function accessProblem({ owner, parameter }: Slot, { layout }: ImageMemory): string | undefined {
  const { kind, format, access } = layout;
  if (access !== 'read_write' && access !== parameter.access) {
    return parameter.access
      ? `the image is ${access}. Create it without 'access'`
      : `the image is ${access}, and this program does not say how it uses it. Give the build 'signatures'`;
  }
  if (parameter.access !== 'read_write') return undefined;
  const formats = supportedFormats(owner, kinds[kind].type, CL.MEM_KERNEL_READ_AND_WRITE);
  return formats.includes(format.name)
    ? undefined
    : `a kernel cannot both read and write ${format.name} here. Use two images`;
}

export function imageBinder(slot: Slot): Binder<ImageMemory> {
  const { owner, parameter, subject } = slot;
  const kind = imageKindOf(parameter);
  const depth = parameter.typeName.includes('_depth');
  return {
    check(value, footprint) {
      assertPassable(slot);
      if (
        !(value instanceof DeviceImage) ||
        value.kind !== kind ||
        value.format.startsWith('depth') !== depth
      ) {
        const needs = `a ${String(kind)} image of ${depth ? 'depths' : 'colours'}`;
        const advice =
          value instanceof DeviceImage
            ? ''
            : kind === '1d-buffer'
              ? ' Pass `context.createImage({ buffer, width, format })`.'
              : ' Pass `context.createImage(...)` or `await context.uploadImage(...)`.';
        throw mismatch(subject, needs, value, advice);
      }
      const image = value[internal];
      image.assertUsable(subject, owner);
      const problem = accessProblem(slot, image);
      if (problem) throw new TypeError(`${subject}: ${problem}.`);
      const access = parameter.access === 'read_only' ? image.reading : image.updating;
      if (
        footprint.accesses.some(
          (other) =>
            other.memory instanceof ImageMemory &&
            overlap({ ...other, memory: other.memory }, access) &&
            (other.kind !== access.kind || !parameter.access),
        )
      ) {
        throw new TypeError(
          `${subject}: a launch cannot read an image through one parameter and write it through another. Use two images.`,
        );
      }
      footprint.add(access);
      return image;
    },
    set: (kernel, image) => setHandle(slot, kernel, image.handle),
  };
}

export function samplerBinder(slot: Slot): Binder<Sampler> {
  return {
    check(value) {
      assertPassable(slot);
      if (value instanceof Sampler) return value;
      throw mismatch(slot.subject, 'a sampler', value, " Pass `sampler({ filter: 'linear' })`.");
    },
    set: (kernel, value) => setHandle(slot, kernel, samplerHandle(slot.owner, value)),
  };
}
