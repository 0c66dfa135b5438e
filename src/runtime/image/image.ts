import { checkCount, checkOptions, description, isRecord, mismatch } from '../../base/input.js';
import type { ImageAccess, ImageKind } from '../../language/signature.js';
import { internal, showAs } from '../../base/internal.js';
import { Owned } from '../lifetime/index.js';
import { DeviceBuffer, element, type HostArray } from '../memory/buffer.js';
import { sharesArray, type TypedArray } from '../../language/element.js';
import { tenureOf, type BorrowOption } from '../memory/host-transfer.js';
import type { Memory, MemoryAccess } from '../memory/index.js';
import {
  arrayFor,
  copyByDetour,
  hostOptions,
  hostPart,
  readRegion,
  regionOptions,
  writeRegion,
  type HostOptions,
  type HostPart,
  type RegionOptions,
} from '../memory/region-transfer.js';
import { bytesIn, chosenRegion, regionOf, type Given } from '../memory/region.js';
import { copyPlan as copyBytesPlan } from '../memory/transfer.js';
import { misplacesImageCopies } from '../../base/quirks.js';
import { checkArray } from '../../language/value.js';
import { clearFailure, place, submit, type Completion, type Plan } from '../queue/index.js';
import { encodeColor, type ImageFormat } from './format.js';
import type { ImageMemory } from './memory.js';
import {
  copyPlan,
  devicePart,
  fillPlan,
  fromBufferPlan,
  toBufferPlan,
  type ImagePart,
} from './transfer.js';

/** Rows of pixels with their size: an `ImageData`, or anything of its shape. */
export interface Picture<Data = Uint8Array | Uint8ClampedArray> {
  readonly width: number;
  readonly height: number;
  readonly data: Data;
}

export interface PixelOptions extends RegionOptions, HostOptions {}

export interface ImageCopyOptions extends RegionOptions {
  /** Where in the target image to start. */
  readonly targetOrigin?: readonly number[];
}

export interface BufferCopyOptions extends RegionOptions {
  /** Where in the buffer the packed pixels start, in its elements. */
  readonly offset?: number;
}

type Pixels<Data> = HostArray<Data> | Picture<HostArray<Data>>;
type Fresh<Data> = Data & ArrayBufferView<ArrayBuffer>;

/** A browser's `ImageData` is no plain object, and has its fields on its prototype. */
export function isPicture(value: unknown): value is Picture<unknown> {
  return typeof value === 'object' && value !== null && 'data' in value;
}

export function shapeOf({ width, height }: Picture<unknown>, caller: string): [number, number] {
  return [checkCount(width, `${caller}: the width`), checkCount(height, `${caller}: the height`)];
}

/** Pixels on a context's devices. `Data` is the array that reading them gives. */
export class DeviceImage<
  // eslint-disable-next-line @typescript-eslint/no-unnecessary-type-parameters -- typed kernels ask for a kind
  Kind extends ImageKind = ImageKind,
  Data extends TypedArray = TypedArray,
> extends Owned<ImageMemory> {
  get kind(): Kind {
    return this[internal].layout.kind as Kind;
  }

  get format(): ImageFormat {
    return this[internal].layout.format.name;
  }

  /** What kernels may do with it. The host may always read and write it. */
  get access(): ImageAccess {
    return this[internal].layout.access;
  }

  /** Its size in each of its dimensions, layers last: the `global` range that covers it. */
  get shape(): readonly number[] {
    return this[internal].grid.shape;
  }

  get width(): number {
    return this.shape[0] as number;
  }

  /** 1 for an image of one dimension. */
  get height(): number {
    return this[internal].layout.extents.height ?? 1;
  }

  /** Of its pixels, packed. */
  get byteLength(): number {
    return this[internal].size;
  }

  /** Reads into a new array, or into an array or a picture that is borrowed until that settles. */
  read(options?: RegionOptions): Completion<Fresh<Data>>;
  read(into: undefined, options?: RegionOptions): Completion<Fresh<Data>>;
  read<Into extends Pixels<Data>>(into: Into, options?: PixelOptions): Completion<Into>;
  read(first?: unknown, second?: unknown): Completion<unknown> {
    const optionsOnly = second === undefined && isRecord(first) && !isPicture(first);
    const options = checkOptions(optionsOnly ? first : second, hostOptions, 'read');
    if (!optionsOnly && first !== undefined) return this.#read('read', first, options, 'borrowed');
    const { pixel } = this[internal].layout.format;
    const array = arrayFor(pixel, this.#part('read', options).region, 'read');
    return this.#read('read', array, options, 'own');
  }

  /** Reads one plane of 8-bit RGBA, as `new ImageData(data, width, height)` takes it. */
  readImageData(options?: RegionOptions): Completion<Picture<Fresh<Uint8ClampedArray>>> {
    const name = 'readImageData';
    const checked = checkOptions(options, regionOptions, name);
    if (!/^s?rgba8u/.test(this.format)) {
      const needs = 'an image of rgba8unorm, srgba8unorm or rgba8uint';
      throw mismatch(name, needs, this, ' Use `read`.');
    }
    const { region } = this.#part(name, checked);
    const [width, height, depth] = region.size;
    if (depth !== 1) throw new RangeError(`${name}: 'size' must be one deep, but is ${depth}.`);
    const data = new Uint8ClampedArray(bytesIn(region));
    return this.#read(name, { width, height, data }, checked, 'own');
  }

  /** Sends what the array holds now. It is yours again when this returns, unless you pass `borrow`. */
  write(pixels: Pixels<Data>, options?: PixelOptions & BorrowOption): Completion {
    const checked = checkOptions(options, [...hostOptions, 'borrow'], 'write');
    const tenure = tenureOf(checked, 'write');
    const [part, host] = this.#exchange('write', pixels, checked);
    const plan = writeRegion('write', devicePart('overwrite', part), host, tenure);
    return this.#submit('write', checked, plan);
  }

  /** Sets pixels to `[red, green, blue, alpha]` as a kernel would write it. One number sets all four. */
  fill(color: number | readonly number[], options?: RegionOptions): Completion {
    const checked = checkOptions(options, regionOptions, 'fill');
    if (this[internal].isOnBuffer) {
      throw new TypeError(
        'fill: this image lies on a buffer. Fill the buffer with the values of a pixel.',
      );
    }
    const encoded = encodeColor(this[internal].layout.format, color);
    return this.#submit('fill', checked, fillPlan('fill', this.#part('fill', checked), encoded));
  }

  /** Copies on the device: to an image of the same format, even this one, or packed into a buffer. */
  copyTo(target: DeviceImage<ImageKind, Data>, options?: ImageCopyOptions): Completion;
  copyTo(target: DeviceBuffer<Data>, options?: BufferCopyOptions): Completion;
  copyTo(target: unknown, options?: unknown): Completion {
    const name = 'copyTo';
    const toBuffer = target instanceof DeviceBuffer;
    const targetOption = toBuffer ? 'offset' : 'targetOrigin';
    const checked = checkOptions(options, [...regionOptions, targetOption], name);
    const part = this.#part(name, checked);
    if (toBuffer) {
      const to = this.#rangeIn(name, target, 'overwrite', checked.offset, part);
      const { platform } = part.image.owner.devices[0];
      const isDirect =
        to.memory.root !== part.image.root &&
        !(to.start > 0 && misplacesImageCopies(platform.name));
      if (isDirect) return this.#submit(name, checked, toBufferPlan(part, to));
      return this.#copyByDetour(name, checked, part, to.memory, (temporary) => [
        toBufferPlan(part, temporary.updating),
        copyBytesPlan(temporary.reading, to),
      ]);
    }
    if (!(target instanceof DeviceImage) || target.format !== this.format) {
      throw mismatch(`${name}: the target`, `an image of ${this.format}, or a buffer`, target);
    }
    const image = target[internal];
    const origin = ['targetOrigin', checked.targetOrigin] as const;
    const to = { image, region: regionOf(name, image.grid, origin, part.region.size) };
    if (image !== part.image && !image.isOnBuffer && !part.image.isOnBuffer)
      return this.#submit(name, checked, copyPlan(part, to));
    return this.#copyByDetour(name, checked, part, image, (temporary) => [
      toBufferPlan(part, temporary.updating),
      fromBufferPlan(name, temporary.reading, to),
    ]);
  }

  /** Copies packed pixels from a buffer, on the device. */
  copyFrom(source: DeviceBuffer<Data>, options?: BufferCopyOptions): Completion {
    const name = 'copyFrom';
    const checked = checkOptions(options, [...regionOptions, 'offset'], name);
    const part = this.#part(name, checked);
    const from = this.#rangeIn(name, source, 'read', checked.offset, part);
    if (from.memory.root !== part.image.root) {
      return this.#submit(name, checked, fromBufferPlan(name, from, part));
    }
    return this.#copyByDetour(name, checked, part, from.memory, (temporary) => [
      copyBytesPlan(from, temporary.updating),
      fromBufferPlan(name, temporary.reading, part),
    ]);
  }

  /** Accepts what a failed command has left in the image, so that it can be read and used again. */
  clearFailure(): void {
    const image = this[internal];
    clearFailure(image.owner, image.access('overwrite', 0, image.size));
  }

  get [description](): string {
    return `a ${this.kind} image of ${this.format}`;
  }

  #part(caller: string, options: Given, defaultSize?: readonly number[]): ImagePart {
    const image = this[internal];
    return { image, region: chosenRegion(caller, image.grid, options, defaultSize) };
  }

  /** Matches a host array or a picture with a region of this image. */
  #exchange(caller: string, pixels: unknown, options: Given): [ImagePart, HostPart] {
    const [array, shape] = isPicture(pixels) ? [pixels.data, shapeOf(pixels, caller)] : [pixels];
    const { pixel } = this[internal].layout.format;
    const bytes = checkArray(array, pixel, caller, `an image of ${this.format}`, '');
    const part = this.#part(caller, options, shape);
    return [part, hostPart(caller, bytes, options, part.region, shape)];
  }

  #read<Into>(
    caller: string,
    into: Into,
    options: Given,
    tenure: 'borrowed' | 'own',
  ): Completion<Into> {
    const [part, host] = this.#exchange(caller, into, options);
    const plan = readRegion(caller, devicePart('fetch', part), host, into, tenure);
    return this.#submit(caller, options, plan);
  }

  /** The bytes of a buffer that hold the pixels of `part`. */
  #rangeIn(
    caller: string,
    buffer: unknown,
    kind: MemoryAccess['kind'],
    offset: unknown = 0,
    { image, region }: ImagePart,
  ): MemoryAccess {
    const { pixel } = image.layout.format;
    if (!(buffer instanceof DeviceBuffer) || !sharesArray(buffer[element], pixel)) {
      const needs = `a buffer of ${String(pixel.scalar?.array.name)}`;
      const advice = ' `as` gives a buffer another type.';
      throw mismatch(`${caller}: an image of ${this.format}`, needs, buffer, advice);
    }
    const start = checkCount(offset, `${caller}: offset`) * buffer[element].size;
    const size = bytesIn(region);
    if (start + size <= buffer.byteLength) return buffer[internal].access(kind, start, size);
    throw new RangeError(
      `${caller}: ${size} bytes of pixels from byte ${start} run past the end of a buffer of ${buffer.byteLength} bytes.`,
    );
  }

  #copyByDetour(
    caller: string,
    options: Given,
    { image, region }: ImagePart,
    other: Memory,
    steps: (temporary: Memory) => [Plan<void>, Plan<void>],
  ): Completion {
    const placement = place(image.owner, options, caller);
    for (const memory of [image, other]) memory.assertUsable(caller, image.owner);
    return copyByDetour(image.owner, placement, bytesIn(region), steps);
  }

  #submit<Result>(caller: string, options: Given, plan: Plan<Result>): Completion<Result> {
    const { owner } = this[internal];
    return submit(owner, place(owner, options, caller), plan);
  }
}

showAs(DeviceImage.prototype, 'DeviceImage', ['kind', 'format', 'shape', 'disposed']);
