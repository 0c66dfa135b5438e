/** From a user's code or objects, and options, to what the pipeline builds. */
import { basename, dirname } from 'node:path';
import { OpenCLError } from '../../../ffi/index.js';
import { checkFunction, checkList, mismatch } from '../../base/input.js';
import { internal } from '../../base/internal.js';
import { readSpirv } from '../../format/spirv.js';
import { embed } from '../../language/embedded.js';
import { sourceName, type CompileRequest } from '../../language/toolchain.js';
import { modeOf } from '../../settings/index.js';
import type { OpenSource } from './assemble.js';
import { assertUsedInSource, readConstants, specialize } from './constants.js';
import { readGuard } from './guarding.js';
import { ProgramObject } from './object.js';
import { readCompileOptions, readEmbeddedHeaders, readSignatures } from './options.js';
import type { BuildOptions } from './options.js';
import type { ProgramOwner } from './owner.js';
import { buildForDevice } from './pipeline.js';
import { captureSource, readCode, type Code } from './source.js';

type Options = Partial<Record<keyof BuildOptions, unknown>>;

/** Code, or the absolute path of its file. */
export type Input = { readonly code: Code; readonly file?: undefined } | { readonly file: string };

/** Checks the options now, and reads the file later. */
export function fromCode(
  owner: ProgramOwner,
  caller: string,
  input: Input,
  options: Options,
  output?: 'object',
): OpenSource {
  const given = readCompileOptions(options, caller);
  const headers = readEmbeddedHeaders(options.headers, caller);
  const values = readConstants(options.constants, caller);
  const declared = readSignatures(options.signatures, caller);
  const guard = readGuard(options.guard, owner.settings, caller);
  const { onLog, signal } = options as BuildOptions;
  if (onLog !== undefined) checkFunction(onLog, `${caller}: 'onLog'`);

  const calledFrom = input.file === undefined ? String(new Error().stack) : undefined;

  async function fromSource(source: string, file: string): Promise<CompileRequest> {
    const { captureSources } = owner.settings;
    if (captureSources) await captureSource(captureSources, source);
    const includePaths = [...(input.file ? [dirname(input.file)] : []), ...given.includePaths];
    const request = embed({ ...given, source, includePaths, output }, headers);
    // An application that never compiles need not ship the headers that use its constants.
    if (modeOf(owner.settings).compiles) await assertUsedInSource(request, values, file);
    return specialize(request, values, []);
  }

  function fromSpirv(spirv: Uint8Array, file: string): CompileRequest {
    if (given.defines.length > 0)
      throw new TypeError(`${caller}: SPIR-V has no macros to define. Use 'constants'.`);
    if (given.includePaths.length + Object.keys(headers).length > 0)
      throw new TypeError(`${caller}: SPIR-V includes no headers. Leave them and their paths out.`);
    const { constants } = readSpirv(spirv, file);
    return specialize({ ...given, source: '', spirv, output }, values, constants);
  }

  return async (devices) => {
    const code = input.file === undefined ? input.code : await readCode(input.file, caller);
    const source = typeof code === 'string' ? code : undefined;
    const file = input.file ?? (source === undefined ? '<module>' : sourceName);
    const request = typeof code === 'string' ? await fromSource(code, file) : fromSpirv(code, file);
    const build = { owner, devices, request, file, declared, guard, onLog, signal, calledFrom };
    return {
      name: basename(file),
      file,
      source,
      calledFrom,
      headers,
      includePaths: request.includePaths,
      options: request.options,
      forDevice: (device) => buildForDevice({ ...build, device }),
    };
  };
}

export function fromObjects(
  owner: ProgramOwner,
  caller: string,
  inputs: unknown,
  options: Options,
  output?: 'library',
): OpenSource {
  const compiled = [...new Set(checkList(inputs, caller))].map((item) => {
    if (item instanceof ProgramObject) return item[internal];
    throw mismatch(caller, 'what `compile` or `linkLibrary` gave', item);
  });
  if (compiled.length === 0) throw mismatch(caller, 'at least one object', inputs);
  const { words: linkFlags, includePaths, options: text } = readCompileOptions(options, caller);
  if (linkFlags.includes('-create-library'))
    throw new TypeError(
      `${caller}: -create-library is no flag to give. \`linkLibrary\` makes one.`,
    );
  if (includePaths.length > 0)
    throw new TypeError(`${caller}: a linker reads no headers. Give -I to \`compile\`.`);
  const declared = readSignatures(options.signatures, caller);
  const guard = readGuard(options.guard, owner.settings, caller);
  const { signal } = options as BuildOptions;
  const file = output ? 'The library' : 'The program';
  return (devices) => ({
    options: text,
    async forDevice(device) {
      const objects = compiled.map((object, index) => {
        const code = object.get(device);
        if (code) return code;
        const message = `${caller}: object ${index + 1} was not compiled for ${device.name}. Compile it for that, or choose 'devices'`;
        throw new OpenCLError('CL_INVALID_OPERATION', message);
      });
      const request = { ...readCompileOptions({}, caller), source: '', objects, linkFlags, output };
      return buildForDevice({ owner, device, devices, request, file, declared, guard, signal });
    },
  });
}
