/** The ways to make a program or an object: each checks what it is given, and plans the work. */
import { basename, dirname, resolve } from 'node:path';
import { OpenCLError } from '../../ffi/index.js';
import { assertProgrammable } from '../board/programming.js';
import type { Context } from '../context/context.js';
import { checkBoolean, checkOptions, mismatch } from '../input.js';
import { internal } from '../lifetime/internal.js';
import { embed } from '../toolchain/embedded.js';
import { sourceName, type CompileRequest } from '../toolchain/toolchain.js';
import { createObject, createProgram, type Planner } from './assemble.js';
import { captureSource } from './capture.js';
import { assertUsedInSource, readConstants, specialize } from './constants.js';
import { loadBuiltInKernels, loadBytes } from './load.js';
import { compileModes } from './modes.js';
import { ProgramObject } from './object.js';
import {
  checkList,
  checkText,
  pathText,
  readCompileOptions,
  readHeaders,
  readSignatures,
} from './options.js';
import { buildForDevice } from './pipeline.js';
import type { Program } from './program.js';
import type { Caller } from './sharing.js';
import { checkCode, copyOfBytes, readCode, type Code } from './source.js';
import { readSpirv } from './spirv.js';

const objectOptions = ['devices', 'signal'] as const;
const loadOptions = ['signatures', 'structs', ...objectOptions] as const;
const codeOptions = ['flags', 'defines', 'includePaths', 'headers', 'constants'] as const;
const compileOptions = [...codeOptions, ...objectOptions] as const;
const buildOptions = [...codeOptions, 'onLog', ...loadOptions] as const;

type Options = Partial<Record<(typeof buildOptions)[number], unknown>>;

/** Code, or the absolute path of its file. */
type Input = { readonly code: Code; readonly file?: undefined } | { readonly file: string };

function fileInput(path: unknown, caller: string): Input {
  return { file: resolve(pathText(path, `${caller}: the path`)) };
}

/** Checks the options now, and reads the file later. */
function planCompiling(
  context: Context,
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
  if (onLog !== undefined && typeof onLog !== 'function')
    throw mismatch(`${caller}: 'onLog'`, 'a function', onLog);

  async function fromSource(source: string, file: string): Promise<CompileRequest> {
    const { captureSources, compilerMode } = context.settings;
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

function build(context: Context, caller: string, input: Input, options: unknown): Promise<Program> {
  const checked = checkOptions(options, buildOptions, caller);
  return createProgram(context, caller, checked, planCompiling(context, caller, input, checked));
}

function compile(
  context: Context,
  caller: string,
  input: Input,
  options: unknown,
): Promise<ProgramObject> {
  const checked = checkOptions(options, compileOptions, caller);
  const planner = planCompiling(context, caller, input, checked, 'object');
  return createObject(context, caller, 'object', checked, planner);
}

export async function buildSource(
  context: Context,
  code: unknown,
  options: unknown,
): Promise<Program> {
  return build(context, 'build', { code: checkCode(code, 'build') }, options);
}

export async function buildFile(
  context: Context,
  path: unknown,
  options: unknown,
): Promise<Program> {
  return build(context, 'buildFile', fileInput(path, 'buildFile'), options);
}

export async function compileSource(
  context: Context,
  code: unknown,
  options: unknown,
): Promise<ProgramObject> {
  return compile(context, 'compile', { code: checkCode(code, 'compile') }, options);
}

export async function compileFile(
  context: Context,
  path: unknown,
  options: unknown,
): Promise<ProgramObject> {
  return compile(context, 'compileFile', fileInput(path, 'compileFile'), options);
}

function planLinking(
  context: Context,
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

export async function link(context: Context, objects: unknown, options: unknown): Promise<Program> {
  const checked = checkOptions(options, ['flags', ...loadOptions], 'link');
  return createProgram(context, 'link', checked, planLinking(context, 'link', objects, checked));
}

export async function linkLibrary(
  context: Context,
  objects: unknown,
  options: unknown,
): Promise<ProgramObject> {
  const checked = checkOptions(options, ['flags', ...objectOptions], 'linkLibrary');
  const planner = planLinking(context, 'linkLibrary', objects, checked, 'library');
  return createObject(context, 'linkLibrary', 'library', checked, planner);
}

export async function loadBinary(
  context: Context,
  input: unknown,
  options: unknown,
): Promise<Program> {
  const checked = checkOptions(options, [...loadOptions, 'program'], 'loadBinary');
  const programNow = checkBoolean(checked.program, "loadBinary: 'program'");
  const declared = readSignatures(checked.signatures, 'loadBinary');
  const binaries = Array.from(Array.isArray(input) ? input : [input], (item: unknown) => {
    const bytes = copyOfBytes(item, 'loadBinary');
    if (bytes) return bytes;
    throw mismatch('loadBinary', 'a Uint8Array, or one for each device', item);
  });
  return createProgram(context, 'loadBinary', checked, async (devices) => {
    if (programNow) assertProgrammable(context[internal], devices);
    if (compileModes[context.settings.compilerMode].programs === 'on-demand')
      return (await import('../board/split.js')).planSplit(context, devices, checked);
    if (Array.isArray(input) && binaries.length !== devices.length) {
      const message = `loadBinary: got ${binaries.length} binaries for ${devices.length} devices. Give one each, or choose 'devices'`;
      throw new OpenCLError('CL_INVALID_VALUE', message);
    }
    return {
      programNow,
      forDevice: (device, index) =>
        loadBytes(
          context[internal],
          device,
          (binaries[index] ?? binaries[0]) as Uint8Array,
          declared,
          programNow,
        ),
    };
  });
}

export async function loadBuiltIn(
  context: Context,
  input: unknown,
  options: unknown,
): Promise<Program> {
  const checked = checkOptions(options, loadOptions, 'builtIn');
  const declared = readSignatures(checked.signatures, 'builtIn');
  const names = [input]
    .flat()
    .flatMap((name) => checkText(name, 'builtIn: a name').match(/[^\s;]+/g) ?? []);
  return createProgram(context, 'builtIn', checked, () => ({
    forDevice: (device) =>
      loadBuiltInKernels(context[internal], device, [...new Set(names)], declared),
  }));
}
