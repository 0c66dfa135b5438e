/** From a user's code or objects, and options, to a job for the pipeline. */
import { basename, dirname } from 'node:path';
import { OpenCLError } from '../../../ffi/index.js';
import type { Parent } from '../../runtime/lifetime/owner.js';
import type { ProgramOwner } from './owner.js';
import { checkFunction, checkList, mismatch } from '../../base/input.js';
import { internal } from '../../base/internal.js';
import { embed } from '../../language/embedded.js';
import { sourceName, type CompileRequest } from '../../language/toolchain.js';
import type { Planner } from './assemble.js';
import { captureSource } from './capture.js';
import { assertUsedInSource, readConstants, specialize } from './constants.js';
import { compileModes } from '../../settings/modes.js';
import { ProgramObject } from './object.js';
import { readCompileOptions, readHeaders, readSignatures, type BuildOptions } from './options.js';
import { buildForDevice } from './pipeline.js';
import type { Caller } from './sharing.js';
import { readCode, type Code } from './source.js';
import { readSpirv } from '../../format/spirv.js';

type Options = Partial<Record<keyof BuildOptions, unknown>>;

/** Code, or the absolute path of its file. */
export type Input = { readonly code: Code; readonly file?: undefined } | { readonly file: string };

/** Checks the options now, and reads the file later. */
export function planCompiling(
  context: Parent<ProgramOwner>,
  caller: string,
  input: Input,
  options: Options,
  output?: 'object',
): Planner {
  const given = readCompileOptions(options, caller);
  const headers = readHeaders(options.headers, caller);
  const values = readConstants(options.constants, caller);
  const declared = readSignatures(options.signatures, caller);
  const { onLog, signal } = options as Caller;
  if (onLog !== undefined) checkFunction(onLog, `${caller}: 'onLog'`);

  async function fromSource(source: string, file: string): Promise<CompileRequest> {
    const { captureSources, compilerMode } = context[internal].settings;
    if (captureSources) await captureSource(captureSources, source);
    const includePaths = [...(input.file ? [dirname(input.file)] : []), ...given.includePaths];
    const request = embed({ ...given, source, includePaths, output }, headers);
    // An application that never compiles need not ship the headers that use its constants.
    if (compileModes[compilerMode].compiles) await assertUsedInSource(request, values, file);
    return specialize(request, values, []);
  }

  function fromSpirv(spirv: Uint8Array, file: string): CompileRequest {
    if (given.defines.length > 0)
      throw new TypeError(`${caller}: SPIR-V has no macros to define. Use 'constants'.`);
    return specialize(
      { ...given, source: '', spirv, output },
      values,
      readSpirv(spirv, file).constants,
    );
  }

  return async (devices) => {
    const code = input.file === undefined ? input.code : await readCode(input.file, caller);
    const source = typeof code === 'string' ? code : undefined;
    const file = input.file ?? (source === undefined ? '<module>' : sourceName);
    const request = typeof code === 'string' ? await fromSource(code, file) : fromSpirv(code, file);
    const job = { request, file, declared, devices, onLog, signal };
    return {
      name: basename(file),
      source,
      options: request.options,
      forDevice: (device) => buildForDevice(context[internal], device, job),
    };
  };
}

export function planLinking(
  context: Parent<ProgramOwner>,
  caller: string,
  inputs: unknown,
  options: Options,
  output?: 'library',
): Planner {
  const objects = [...new Set(checkList(inputs, caller))].map((item) => {
    if (item instanceof ProgramObject) return item[internal];
    throw mismatch(caller, 'what `compile` or `linkLibrary` gave', item);
  });
  if (objects.length === 0) throw mismatch(caller, 'at least one object', inputs);
  const { words: linkFlags, options: text } = readCompileOptions(options, caller);
  if (linkFlags.includes('-create-library'))
    throw new TypeError(
      `${caller}: -create-library is no flag to give. \`linkLibrary\` makes one.`,
    );
  const declared = readSignatures(options.signatures, caller);
  const { signal } = options as Caller;
  return (devices) => ({
    options: text,
    async forDevice(device) {
      const codes = objects.map((object, index) => {
        const code = object.get(device);
        if (code) return code;
        const message = `${caller}: object ${index + 1} was not compiled for ${device.name}. Compile it for that, or choose 'devices'`;
        throw new OpenCLError('CL_INVALID_OPERATION', message);
      });
      const request = {
        ...readCompileOptions({}, caller),
        source: '',
        objects: codes,
        linkFlags,
        output,
      };
      const job = {
        request,
        file: output ? 'The library' : 'The program',
        declared,
        devices,
        signal,
      };
      return buildForDevice(context[internal], device, job);
    },
  });
}
