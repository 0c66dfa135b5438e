/** The ways to make a program or an object: each checks what it is given, and has it assembled. */
import { resolve } from 'node:path';
import { OpenCLError } from '../../../ffi/index.js';
import { assertProgrammable } from '../../board/programming.js';
import type { Parent } from '../../runtime/lifetime/owner.js';
import type { ProgramOwner } from './owner.js';
import { checkBoolean, checkOptions, checkText, mismatch } from '../../base/input.js';
import { internal } from '../../base/internal.js';
import { createObject, createProgram } from './assemble.js';
import { loadBuiltInKernels, loadBytes } from './load.js';
import { compileModes } from '../../settings/modes.js';
import type { ProgramObject } from './object.js';
import { pathText, readSignatures } from './options.js';
import { planCompiling, planLinking, type Input } from './plans.js';
import type { Program } from './program.js';
import { checkCode, copyOfBytes } from './source.js';

const objectOptions = ['devices', 'signal'] as const;
const loadOptions = ['signatures', 'structs', ...objectOptions] as const;
const codeOptions = ['flags', 'defines', 'includePaths', 'headers', 'constants'] as const;
const compileOptions = [...codeOptions, ...objectOptions] as const;
const buildOptions = [...codeOptions, 'onLog', ...loadOptions] as const;

function fileInput(path: unknown, caller: string): Input {
  return { file: resolve(pathText(path, `${caller}: the path`)) };
}

function build(
  context: Parent<ProgramOwner>,
  caller: string,
  input: Input,
  options: unknown,
): Promise<Program> {
  const checked = checkOptions(options, buildOptions, caller);
  return createProgram(context, caller, checked, planCompiling(context, caller, input, checked));
}

function compile(
  context: Parent<ProgramOwner>,
  caller: string,
  input: Input,
  options: unknown,
): Promise<ProgramObject> {
  const checked = checkOptions(options, compileOptions, caller);
  const planner = planCompiling(context, caller, input, checked, 'object');
  return createObject(context, caller, 'object', checked, planner);
}

export async function buildSource(
  context: Parent<ProgramOwner>,
  code: unknown,
  options: unknown,
): Promise<Program> {
  return build(context, 'build', { code: checkCode(code, 'build') }, options);
}

export async function buildFile(
  context: Parent<ProgramOwner>,
  path: unknown,
  options: unknown,
): Promise<Program> {
  return build(context, 'buildFile', fileInput(path, 'buildFile'), options);
}

export async function compileSource(
  context: Parent<ProgramOwner>,
  code: unknown,
  options: unknown,
): Promise<ProgramObject> {
  return compile(context, 'compile', { code: checkCode(code, 'compile') }, options);
}

export async function compileFile(
  context: Parent<ProgramOwner>,
  path: unknown,
  options: unknown,
): Promise<ProgramObject> {
  return compile(context, 'compileFile', fileInput(path, 'compileFile'), options);
}

export async function link(
  context: Parent<ProgramOwner>,
  objects: unknown,
  options: unknown,
): Promise<Program> {
  const checked = checkOptions(options, ['flags', ...loadOptions], 'link');
  return createProgram(context, 'link', checked, planLinking(context, 'link', objects, checked));
}

export async function linkLibrary(
  context: Parent<ProgramOwner>,
  objects: unknown,
  options: unknown,
): Promise<ProgramObject> {
  const checked = checkOptions(options, ['flags', ...objectOptions], 'linkLibrary');
  const planner = planLinking(context, 'linkLibrary', objects, checked, 'library');
  return createObject(context, 'linkLibrary', 'library', checked, planner);
}

export async function loadBinary(
  context: Parent<ProgramOwner>,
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
    if (compileModes[context[internal].settings.compilerMode].programs === 'on-demand')
      return (await import('../../board/split.js')).planSplit(context, devices, checked);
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
  context: Parent<ProgramOwner>,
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
