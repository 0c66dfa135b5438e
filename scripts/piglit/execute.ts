/** One case, through clhost's public API. */
import type {
  Argument,
  Completion,
  Context,
  DeviceBuffer,
  Kernel,
  Parameter,
  TypeName,
} from 'clhost';
import { local } from 'clhost';
import type { DataArgument, HeaderArgument } from './argument.js';
import { isNear } from './compare.js';
import { dataType, decode } from './data-type.js';
import type { Case } from './header.js';

export interface Outcome {
  /** Why the case failed. None if it passed. */
  readonly failure?: string;
  /** clhost's objection to the header's types, if the kernel's own had to be used instead. */
  readonly refusal?: string;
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

async function mismatchOf(
  output: DataArgument,
  buffer?: DeviceBuffer,
): Promise<string | undefined> {
  const { index, type, data, tolerance } = output;
  if (!buffer || !ArrayBuffer.isView(data)) {
    throw new SyntaxError(`Output ${index} must be a buffer with values.`);
  }
  const actual = decode(type, await buffer.read());
  const expected = decode(type, data);
  const at = expected.findIndex(
    (value, lane) => !isNear(actual[lane] ?? NaN, value, tolerance, type.format),
  );
  if (at < 0) return undefined;
  return `argument ${index}, value ${at}: expected ${String(expected[at])}, got ${String(actual[at])}`;
}

export async function execute(context: Context, kernel: Kernel, test: Case): Promise<Outcome> {
  const outputs = withData(test.outputs);
  const given: DataArgument[] = [];
  for (const output of outputs) given[output.index] = { ...output, data: 'random' };
  for (const input of withData(test.inputs)) given[input.index] = input;
  const buffers: (DeviceBuffer | undefined)[] = [];
  for (const argument of Object.values(given)) {
    const { kind, index, data } = argument;
    if (kind === 'buffer' && data !== null) buffers[index] = await createBuffer(context, argument);
  }

  const launch = (convert: typeof asDeclared): Completion =>
    kernel(test.range, ...given.map((item, i) => convert(item, kernel.parameters[i], buffers[i])));
  let completion: Completion;
  let refusal: string | undefined;
  try {
    completion = launch(asDeclared);
  } catch (error) {
    refusal = String(error);
    completion = launch(asParameter);
  }
  await completion;

  for (const output of outputs) {
    const buffer = buffers[output.index]?.as(output.type.name);
    const mismatch = await mismatchOf(output, buffer);
    if (test.expectsMismatch === (mismatch !== undefined)) continue;
    return { failure: mismatch ?? `argument ${output.index} was meant to differ`, refusal };
  }
  return { refusal };
}
