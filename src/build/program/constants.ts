/** Specialization constants: the driver's own for SPIR-V, and defines for source. */
import { OpenCLError } from '../../../ffi/index.js';
import { checkEntries, describe, mismatch } from '../../base/input.js';
import type { SpirvConstant } from '../../format/spirv.js';
import { builtInTypes, type ElementType } from '../../language/element.js';
import { scanHeaders } from '../../language/headers.js';
import { namesIn } from '../../language/reader/tokens.js';
import type { CompileRequest } from '../../language/toolchain.js';
import { encodeElement, realLiteral } from '../../language/value.js';
import { macroText, withDefines } from './options.js';

export type Constant = readonly [name: string, value: number | bigint | boolean];

/** Sorted by name. */
export function readConstants(given: unknown, caller: string): Constant[] {
  return checkEntries(given ?? {}, `${caller}: 'constants'`)
    .map(([name, value]): Constant => {
      if (typeof value === 'number' || typeof value === 'bigint' || typeof value === 'boolean')
        return [name, value];
      throw mismatch(`${caller}: the constant ${name}`, 'a number, a bigint or a boolean', value);
    })
    .sort(([a], [b]) => (a < b ? -1 : 1));
}

export function unknownConstant(
  name: string,
  where: string,
  known: readonly SpirvConstant[],
): OpenCLError {
  const list = [...new Set(known.map((constant) => constant.name))].join(', ');
  return new OpenCLError(
    'CL_INVALID_SPEC_ID',
    `${where} has no specialization constant ${describe(name)}. ${list ? `It has: ${list}` : 'Check its spelling'}`,
  );
}

function encode([name, value]: Constant, { type }: SpirvConstant): Uint8Array {
  const subject = `The constant ${name}`;
  if (type === 'bool' && typeof value !== 'boolean')
    throw mismatch(subject, 'true or false', value);
  // Source has no bool constant, so a module that is made from source holds a flag in an integer.
  const number = typeof value === 'boolean' ? Number(value) : value;
  const unsigned =
    number >= 0 ? builtInTypes.get(type === 'bool' ? 'uchar' : `u${type}`) : undefined;
  return encodeElement((unsigned ?? builtInTypes.get(type)) as ElementType, number, subject);
}

/** With the type that SPIR-V gives it, so that both forms of a program compute the same. */
function literal(constant: Constant, known: SpirvConstant | undefined): string {
  const [name, value] = constant;
  if (known) encode(constant, known);
  if (known?.type === 'double') return realLiteral(Number(value), 'double');
  if (known?.type === 'float') return realLiteral(Math.fround(Number(value)), 'float');
  if (known?.type === 'half') return realLiteral(Number(value), 'float');
  const text = `${macroText(value, name)}${known?.type === 'long' ? 'L' : ''}`;
  return text.startsWith('-') ? `(${text})` : text;
}

/** `known` are the constants of the request's module, or for source those of its twin in SPIR-V. */
export function specialize(
  request: CompileRequest,
  values: readonly Constant[],
  known: readonly SpirvConstant[],
): CompileRequest {
  if (values.length === 0) return request;
  const find = (wanted: string): SpirvConstant | undefined =>
    known.find(({ name }) => name === wanted);
  if (!request.spirv)
    return withDefines(
      request,
      values.map((value) => [value[0], literal(value, find(value[0]))]),
    );
  const constants = values.map((value) => {
    const constant = find(value[0]);
    if (!constant) throw unknownConstant(value[0], 'The module', known);
    return { id: constant.id, value: encode(value, constant) };
  });
  return { ...request, constants };
}

export async function assertUsedInSource(
  request: CompileRequest,
  values: readonly Constant[],
  file: string,
): Promise<void> {
  if (values.length === 0) return;
  const { files } = await scanHeaders(request, { specializable: true });
  const headers = [...files.values()].map((bytes) => Buffer.from(bytes).toString());
  const used = namesIn([request.source, ...headers, ...request.defines.map(([, text]) => text)]);
  const unknown = values.find(([name]) => !used.has(name));
  if (unknown) throw unknownConstant(unknown[0], file, []);
}
