/**
 * What a kernel module holds: a bundle of one program, and its kernels and structs as a compiler sees
 * them. Reading the sources needs no device, and gives the same checksum in every checkout.
 */
export { replaceFile } from '../../base/files.js';
export { compileModule, type CompiledModule } from './compile.js';
export { readSources, SourceError, type ModuleSources } from './sources.js';
export type { FieldSpelling, StructDefinition } from './structs.js';
