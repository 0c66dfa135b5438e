/** One case, through clhost's public API. */
import { createHash } from 'node:crypto';
import type {
  Argument,
  Completion,
  Context,
  DeviceBuffer,
  DeviceImage,
  ImageOptions,
  Kernel,
  Parameter,
  TypedArray,
  TypeName,
} from 'clhost';
import { local, sampler } from 'clhost';
import type { DataArgument, HeaderArgument } from './argument.js';
import { isNear, isWaived } from './compare.js';
import { dataType, decode, type DataType } from './data-type.js';
import type { Case } from './header.js';

export interface Outcome {
  /** Why the case failed. None if it passed. */
  readonly failure?: string;
  /** clhost's objection to the header's types, if the kernel's own had to be used instead. */
  readonly refusal?: string;
  /** A difference that piglit's tester lets pass. */
  readonly waived?: string;
  /** A hash of the outputs' bytes, but for the padding of vectors of three, which is undefined. */
  readonly digest?: string;
}

/** What a buffer holds that the header gives no input for: not zero, which many cases expect. */
const filler = 0xa5;

const withData = (list: readonly HeaderArgument[]): DataArgument[] =>
  list.filter((argument) => 'data' in argument);

async function createBuffer(
  context: Context,
  { type, length, data }: DataArgument,
): Promise<DeviceBuffer> {
  const buffer: DeviceBuffer = context.allocate(type.name, length);
  await (ArrayBuffer.isView(data) ? buffer.write(data) : buffer.as('uchar').fill(filler));
  return buffer;
}

/** An image's pixels start and end in a buffer, so that both are filled and compared alike. */
async function createImage(
  context: Context,
  options: ImageOptions,
  pixels: DeviceBuffer,
): Promise<DeviceImage> {
  const image: DeviceImage = context.createImage(options);
  await image.write(await pixels.read());
  return image;
}

/** As a user would write it: a number, an array of numbers, a buffer, local memory or null. */
function asDeclared(given: DataArgument, parameter?: Parameter, buffer?: DeviceBuffer): Argument {
  const { type, length, data } = given;
  if (buffer) return buffer;
  if (!ArrayBuffer.isView(data)) {
    return parameter?.addressSpace === 'local' ? local(type.name, length) : null;
  }
  const lanes = decode(type, data);
  return type.lanes > 1 ? lanes : (lanes[0] ?? null);
}

/** The same bytes as the kernel's own type. piglit's tester never looks at that type. */
function asParameter(given: DataArgument, parameter?: Parameter, buffer?: DeviceBuffer): Argument {
  const { type, length, data } = given;
  const wanted = parameter?.resolvedType;
  if (!wanted || wanted === 'void') {
    return !buffer && ArrayBuffer.isView(data) ? data : asDeclared(given, parameter, buffer);
  }
  if (buffer) return buffer.as(wanted as TypeName);
  const target = dataType(wanted);
  if (ArrayBuffer.isView(data)) {
    return asDeclared(
      { ...given, type: target, data: new target.array(data.buffer as ArrayBuffer) },
      parameter,
    );
  }
  const scale = (type.stride * type.array.BYTES_PER_ELEMENT) / (parameter.size ?? 1);
  return asDeclared({ ...given, type: target, length: Math.ceil(length * scale) }, parameter);
}

/** A few headers give less than one element of the kernel's type, or fewer than there are work-items. */
function padded(buffer: DeviceBuffer, elementSize = 1, items = 0): DeviceBuffer {
  const size = Math.max(Math.ceil(buffer.byteLength / elementSize), items) * elementSize;
  if (size === buffer.byteLength) return buffer;
  const larger = buffer.context.allocate('uchar', size);
  void buffer.as('uchar').copyTo(larger);
  return larger;
}

async function bytesOf({ index, data }: DataArgument, buffer?: DeviceBuffer): Promise<Uint8Array> {
  if (!buffer || !ArrayBuffer.isView(data)) {
    throw new SyntaxError(`Output ${index} must be a buffer with values.`);
  }
  return buffer.as('uchar').read(new Uint8Array(data.byteLength));
}

function withoutPadding({ lanes, stride, array }: DataType, bytes: Uint8Array): Uint8Array {
  return bytes.filter((_, at) => Math.floor(at / array.BYTES_PER_ELEMENT) % stride < lanes);
}

function check({ index, type, data, tolerance }: DataArgument, bytes: Uint8Array): Outcome {
  const results = decode(type, new type.array(bytes.buffer as ArrayBuffer));
  let waived: string | undefined;
  for (const [lane, expected] of decode(type, data as TypedArray).entries()) {
    const actual = results[lane] ?? NaN;
    if (isNear(actual, expected, tolerance, type.format)) continue;
    const text = `argument ${index}, value ${lane}: expected ${expected}, got ${actual}`;
    if (!isWaived(actual, expected)) return { failure: text };
    waived ??= text;
  }
  return { waived };
}

export async function execute(context: Context, kernel: Kernel, test: Case): Promise<Outcome> {
  const outputs = withData(test.outputs);
  const given: DataArgument[] = [];
  for (const output of outputs) given[output.index] = { ...output, data: 'random' };
  for (const input of withData(test.inputs)) given[input.index] = input;
  let buffers: (DeviceBuffer | undefined)[] = [];
  const images = new Map<number, DeviceImage>();
  for (const argument of Object.values(given)) {
    const { kind, index, data, image } = argument;
    if (kind === 'value' || data === null) continue;
    const buffer = (buffers[index] = await createBuffer(context, argument));
    if (image) images.set(index, await createImage(context, image, buffer));
  }

  const launch = (convert: typeof asDeclared): Completion => {
    const args = given.map(
      (item, i) => images.get(i) ?? convert(item, kernel.parameters[i], buffers[i]),
    );
    for (const input of test.inputs) {
      if (input.kind === 'sampler') args[input.index] = sampler(input.options);
    }
    return kernel(test.range, ...args);
  };
  let completion: Completion;
  let refusal: string | undefined;
  try {
    completion = launch(asDeclared);
  } catch (error) {
    refusal = String(error);
    const items = [test.range.global].flat().reduce((a, b) => a * b);
    buffers = buffers.map(
      (buffer, i) => buffer && padded(buffer, kernel.parameters[i]?.size, items),
    );
    completion = launch(asParameter);
  }
  await completion;
  for (const [index, image] of images) await buffers[index]?.write(await image.read());

  const hash = createHash('sha256');
  let [failure, waived]: (string | undefined)[] = [];
  for (const output of outputs) {
    const bytes = await bytesOf(output, buffers[output.index]);
    hash.update(withoutPadding(output.type, bytes));
    const result = check(output, bytes);
    if (test.expectsMismatch !== (result.failure !== undefined))
      failure ??= result.failure ?? `argument ${output.index} was meant to differ`;
    waived ??= result.waived;
  }
  return { failure, refusal, waived, digest: hash.digest('hex') };
}
