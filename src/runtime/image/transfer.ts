/**
 * The plans that move and set an image's pixels. An image on a buffer is moved as a rectangle of that
 * buffer. Those are the same bytes, and on the calls for images PoCL 3.1 crashes and rusticl 22.3 does nothing.
 */
import { fillsNeedEvents } from '../../base/quirks.js';
import type { Memory, MemoryAccess } from '../memory/index.js';
import { copyRectPlan, rectMover } from '../memory/rectangle.js';
import { sizesOf, type DevicePart } from '../memory/region-transfer.js';
import { accessOf, packedLike, pitchesOf, type Region } from '../memory/region.js';
import { devicePlan, handleOf } from '../memory/transfer.js';
import type { Plan, Route } from '../queue/index.js';
import type { ImageMemory } from './memory.js';

export interface ImagePart {
  readonly image: ImageMemory;
  readonly region: Region;
}

const boxOf = ({ origin, size }: Region): [BigUint64Array, BigUint64Array] => [
  sizesOf(origin),
  sizesOf(size),
];

const directions = {
  fetch: { image: 'clEnqueueReadImage', rectangle: 'clEnqueueReadBufferRect' },
  overwrite: { image: 'clEnqueueWriteImage', rectangle: 'clEnqueueWriteBufferRect' },
} as const;

/** For a transfer to or from the host. */
export function devicePart(
  kind: keyof typeof directions,
  { image, region }: ImagePart,
): DevicePart {
  const calls = directions[kind];
  const mover = image.isOnBuffer
    ? rectMover(calls.rectangle, image.reading)
    : imageMover(calls.image, image);
  return { access: accessOf(image, kind, region), region, mover };
}

function imageMover(
  call: 'clEnqueueReadImage' | 'clEnqueueWriteImage',
  image: ImageMemory,
): DevicePart['mover'] {
  return (region, host) => {
    const [row, slice] = pitchesOf(host);
    // To OpenCL, a layer is a slice even when it is one row; and a flat image has no slices.
    const next = {
      '1d': 0,
      '1d-buffer': 0,
      '2d': 0,
      '3d': slice,
      '1d-array': row,
      '2d-array': slice,
    };
    const pitches = [row, next[image.layout.kind]] as const;
    return (cl, queue, blocking, pointer, event) =>
      cl[call](
        queue,
        image.handle,
        blocking,
        ...boxOf(region),
        ...pitches,
        pointer,
        0,
        null,
        event,
      );
  };
}

export function fillPlan(
  name: string,
  { image, region }: ImagePart,
  color: ArrayBufferView,
): Plan<void> {
  const to = accessOf(image, 'overwrite', region);
  const fill: Route['go'] = (queue, event) =>
    image.owner.cl.clEnqueueFillImage(queue, image.handle, color, ...boxOf(region), 0, null, event);
  return devicePlan(name, [to], fill, fillsNeedEvents);
}

export function copyPlan(source: ImagePart, target: ImagePart): Plan<void> {
  const from = accessOf(source.image, 'read', source.region);
  const to = accessOf(target.image, 'overwrite', target.region);
  return devicePlan('copyTo', [from, to], (queue, event) =>
    source.image.owner.cl.clEnqueueCopyImage(
      queue,
      source.image.handle,
      target.image.handle,
      sizesOf(source.region.origin),
      ...boxOf(target.region),
      0,
      null,
      event,
    ),
  );
}

/** Where the packed pixels of `region` are in a buffer. */
function packedAt({ memory, start }: MemoryAccess, region: Region): [Memory, Region] {
  return [memory, { ...packedLike(region), origin: [(start - memory.origin) / region.unit, 0, 0] }];
}

export function toBufferPlan({ image, region }: ImagePart, to: MemoryAccess): Plan<void> {
  if (image.isOnBuffer) return copyRectPlan(image, region, ...packedAt(to, region));
  const from = accessOf(image, 'read', region);
  const copy = image.owner.cl.clEnqueueCopyImageToBuffer;
  return devicePlan('copyTo', [from, to], (queue, event) =>
    copy(queue, image.handle, handleOf(to), ...boxOf(region), to.start, 0, null, event),
  );
}

export function fromBufferPlan(
  name: string,
  from: MemoryAccess,
  { image, region }: ImagePart,
): Plan<void> {
  if (image.isOnBuffer) return copyRectPlan(...packedAt(from, region), image, region);
  const to = accessOf(image, 'overwrite', region);
  const copy = image.owner.cl.clEnqueueCopyBufferToImage;
  return devicePlan(name, [from, to], (queue, event) =>
    copy(queue, handleOf(from), image.handle, from.start, ...boxOf(region), 0, null, event),
  );
}
