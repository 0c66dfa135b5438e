/** What an image is on the driver's side, and which images a context can have. */
import { CL, OpenCLError, type cl_mem } from '../../../ffi/index.js';
import type { DeviceInfo } from '../../../icd/index.js';
import type { MemoryOwner } from '../memory/index.js';
import type { ImageAccess, ImageKind } from '../../language/signature.js';
import { assertFitsHeap } from '../memory/electron-heap.js';
import { makeRoom, Memory } from '../memory/memory.js';
import { padded, volume, type Grid } from '../memory/region.js';
import { retryingNow } from '../lifetime/index.js';
import { supportedFormats, type Format, type ImageFormat } from './format.js';

export type Dimension = 'width' | 'height' | 'depth' | 'layers';

interface KindFacts {
  readonly type: number;
  /** Its dimensions in order, each with the query that limits it. */
  readonly limits: Readonly<Partial<Record<Dimension, keyof DeviceInfo>>>;
}

const [row, plane] = [
  { width: 'image2dMaxWidth' },
  { width: 'image2dMaxWidth', height: 'image2dMaxHeight' },
] as const;

export const kinds: Readonly<Record<ImageKind, KindFacts>> = {
  '1d': { type: CL.MEM_OBJECT_IMAGE1D, limits: row },
  '2d': { type: CL.MEM_OBJECT_IMAGE2D, limits: plane },
  '3d': {
    type: CL.MEM_OBJECT_IMAGE3D,
    limits: { width: 'image3dMaxWidth', height: 'image3dMaxHeight', depth: 'image3dMaxDepth' },
  },
  '1d-array': {
    type: CL.MEM_OBJECT_IMAGE1D_ARRAY,
    limits: { ...row, layers: 'imageMaxArraySize' },
  },
  '2d-array': {
    type: CL.MEM_OBJECT_IMAGE2D_ARRAY,
    limits: { ...plane, layers: 'imageMaxArraySize' },
  },
  '1d-buffer': { type: CL.MEM_OBJECT_IMAGE1D_BUFFER, limits: { width: 'imageMaxBufferSize' } },
};

export const accessFlags: Readonly<Record<ImageAccess, number>> = {
  read_only: CL.MEM_READ_ONLY,
  write_only: CL.MEM_WRITE_ONLY,
  read_write: CL.MEM_READ_WRITE,
};

export interface ImageLayout {
  readonly kind: ImageKind;
  readonly format: Format;
  readonly access: ImageAccess;
  /** In the order of the kind's dimensions. */
  readonly extents: Readonly<Partial<Record<Dimension, number>>>;
}

export function formatsFor(
  owner: MemoryOwner,
  { kind, access }: Pick<ImageLayout, 'kind' | 'access'>,
): readonly ImageFormat[] {
  return supportedFormats(owner, kinds[kind].type, accessFlags[access]);
}

function assertPossible(owner: MemoryOwner, layout: ImageLayout, caller: string): void {
  const { kind, format, access, extents } = layout;
  const without = owner.devices.find(({ info }) => !info.imageSupport);
  if (without) {
    const message = `${caller}: ${without.name} has no images. Use buffers, or another device`;
    throw new OpenCLError('CL_INVALID_OPERATION', message);
  }
  for (const [dimension, query] of Object.entries(kinds[kind].limits)) {
    const extent = extents[dimension as Dimension] as number;
    const limit = Math.min(...owner.devices.map(({ info }) => info[query] as number));
    if (extent >= 1 && extent <= limit) continue;
    const message = `${caller}: the ${dimension} of a ${kind} image must be from 1 to ${limit} here, but got ${extent}.`;
    throw Object.assign(new RangeError(message), { code: 'CL_INVALID_IMAGE_SIZE' });
  }
  const names = formatsFor(owner, layout);
  if (names.includes(format.name)) return;
  throw new OpenCLError(
    'CL_IMAGE_FORMAT_NOT_SUPPORTED',
    `${caller}: this context has no ${access} ${kind} images of ${format.name}. It has: ${names.join(', ') || 'none'}`,
  );
}

/** Throws unless the `size` bytes of an image's packed rows can be the first of `buffer`. */
function assertCanLieOn(buffer: Memory, layout: ImageLayout, size: number, caller: string): void {
  const { kind, format, extents } = layout;
  buffer.assertAligned(`${caller}: 'buffer'`);
  if (size > buffer.size) {
    const pixels = Object.values(extents).join(' x ');
    throw new RangeError(
      `${caller}: ${pixels} pixels of ${format.name} take ${size} bytes, but the buffer has ${buffer.size}.`,
    );
  }
  for (const { name, info } of kind === '2d' ? buffer.owner.devices : []) {
    const { imagePitchAlignment: row, imageBaseAddressAlignment: first } = info;
    if (!row) {
      const message = `${caller}: ${name} has no 2D images on a buffer. Leave out 'height', or copy the pixels with \`image.copyFrom\``;
      throw new OpenCLError('CL_INVALID_OPERATION', message);
    }
    if (
      Number(extents.width) % row !== 0 ||
      buffer.origin % ((first || 1) * format.pixel.size) !== 0
    ) {
      throw new RangeError(
        `${caller}: on ${name}, a 2D image on a buffer must be a multiple of ${row} pixels wide, and ` +
          `start at a multiple of ${first || 1} pixels. Pad the rows.`,
      );
    }
  }
}

function createOn(buffer: Memory, create: (on: cl_mem | null) => cl_mem, caller: string): cl_mem {
  const storage = (buffer.origin ? buffer : buffer.root).handle;
  try {
    return create(storage);
  } catch (cause) {
    if (!buffer.origin || (cause as OpenCLError).code !== 'CL_INVALID_MEM_OBJECT') throw cause;
    const message = `${caller}: this driver has no images on sub-buffers. Use the whole buffer, and pass the kernel an offset`;
    throw new OpenCLError('CL_INVALID_MEM_OBJECT', message, { cause });
  }
}

/** For the order of commands, its pixels count as packed rows, whatever the driver does with them. */
export class ImageMemory extends Memory {
  override readonly noun = 'image';

  /** Given a `buffer`, the image is a part of that: the two share their bytes and their order of commands. */
  static create(
    owner: MemoryOwner,
    layout: ImageLayout,
    caller: string,
    buffer?: Memory,
  ): ImageMemory {
    assertPossible(owner, layout, caller);
    const { kind, format, access, extents } = layout;
    const { width = 0, height = 0, depth = 0, layers = 0 } = extents;
    const shape = Object.freeze(Object.values(extents));
    const grid = { unit: format.pixel.size, shape, noun: 'the image' };
    const size = volume(padded(shape)) * grid.unit;
    const create = (storage: cl_mem | null): cl_mem => {
      // A `cl_image_desc`, as words: see `Memory.part`. The zeros are the pitches, mip levels and samples.
      const words = [kinds[kind].type, width, height, depth, layers, 0, 0, 0, storage ?? 0];
      const descriptor = BigUint64Array.from(words, BigInt);
      return retryingNow(owner, () =>
        owner.cl.clCreateImage(owner.handle, accessFlags[access], format.codes, descriptor, null),
      );
    };
    if (buffer) {
      assertCanLieOn(buffer, layout, size, caller);
      return new ImageMemory(owner, createOn(buffer, create, caller), size, layout, grid, buffer);
    }
    assertFitsHeap(owner, size, 'an image');
    makeRoom(owner, size);
    const key = `${kind} ${format.name} ${access} ${shape.join()}`;
    let block = owner.pool.takeExact(key);
    if (!block) {
      const handle = create(null);
      block = { handle, size, layout: key, release: owner.releaser.adoptMemory(handle, size) };
    }
    const image = new ImageMemory(owner, undefined, size, layout, grid);
    image.recyclable = !owner.gate;
    image.own(block);
    return image;
  }

  override get handle(): cl_mem {
    return super.handle as cl_mem;
  }

  get isOnBuffer(): boolean {
    return this.root !== this;
  }

  private constructor(
    owner: MemoryOwner,
    handle: cl_mem | undefined,
    size: number,
    readonly layout: ImageLayout,
    readonly grid: Grid,
    buffer?: Memory,
  ) {
    super(owner, handle, buffer?.origin ?? 0, size, buffer?.root);
  }
}
