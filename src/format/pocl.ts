/** PoCL's own format: a header, the program's files, then a record for each kernel. */
import { CL } from '../../ffi/index.js';
import { originalName } from '../base/quirks.js';
import { factsOf, normalTypeName, type Parameter, type Signature } from '../language/signature.js';
import { Cursor } from './cursor.js';
import { Unreadable } from './unreadable.js';

const knownVersions = [9, 10, 11, 12];
const hasVariables = 2;
const longestName = 64 * 1024;
const addressSpaces = new Map<number, Parameter['addressSpace']>([
  [CL.KERNEL_ARG_ADDRESS_GLOBAL, 'global'],
  [CL.KERNEL_ARG_ADDRESS_CONSTANT, 'constant'],
  [CL.KERNEL_ARG_ADDRESS_LOCAL, 'local'],
]);

function text(cursor: Cursor): string {
  const bytes = cursor.take(cursor.uint32());
  if (bytes.length > longestName) throw new Unreadable('is damaged: a name is over 64 KiB');
  return bytes.toString();
}

function readParameter(cursor: Cursor): Parameter {
  const isImageOrPipe = cursor.uint32() !== CL.KERNEL_ARG_ACCESS_NONE;
  const space = addressSpaces.get(cursor.uint32());
  const addressSpace = isImageOrPipe ? 'private' : (space ?? 'private');
  const qualifiers = cursor.uint64();
  cursor.take(8); // Its kind and size.
  const name = text(cursor);
  const typeName = normalTypeName(text(cursor));
  const readOnly = addressSpace === 'constant' || (qualifiers & CL.KERNEL_ARG_TYPE_CONST) !== 0;
  return { name, addressSpace, typeName, readOnly, ...factsOf(typeName) };
}

function readKernel(file: Cursor): Signature {
  const record = new Cursor(file.take(file.uint64() - 8));
  const [codeSize, parametersSize] = [record.uint64(), record.uint32()];
  const name = originalName(text(record));
  const count = record.uint32();
  // What differs between the versions lies here.
  record.take(record.left - parametersSize - codeSize);
  return { name, parameters: record.repeat(count, () => readParameter(record)) };
}

export function readPocl(bytes: Buffer): { version: string; kernels: Signature[] } {
  const file = new Cursor(bytes);
  file.take(16); // The magic number and the device.
  const version = file.uint32();
  if (!knownVersions.includes(version))
    throw new Unreadable(`has version ${version}, and clhost reads ${knownVersions.join(', ')}`);
  const [kernelCount, flags, fileCount] = [file.uint32(), file.uint64(), file.uint32()];
  file.take(41); // The build's hash.
  if (flags & hasVariables) file.take(8);
  for (let index = 0; index < fileCount; index++) file.take(file.uint64());
  return { version: String(version), kernels: file.repeat(kernelCount, () => readKernel(file)) };
}
