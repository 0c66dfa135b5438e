/// <reference types="node" preserve="true" />
/**
 * `clhost/ffi`: the C API as it is. It promises that every status is checked and that no call goes
 * through null. It checks no argument: a wrong handle or a short array crashes here as it does in C.
 */
export { CL } from './generated/constants.js';
export type * from './generated/handles.js';
export type { Functions } from './generated/functions.js';
export { OpenCLError } from './error.js';
export { openLibrary, type Library } from './library.js';
export { decodeStructs, encodeStruct, type Struct, type StructName } from './struct.js';
export {
  createFunctionTable,
  type FunctionName,
  type FunctionTable,
  type OffThreadFunctions,
} from './table.js';
export type { Pointer } from './types.js';
