/** The ways to make a program or an object: each checks what it is given, and has it assembled. */
import { resolve } from 'node:path';
import { OpenCLError } from '../../../ffi/index.js';
import { checkBoolean, checkOptions, checkText, mismatch } from '../../base/input.js';
import { internal } from '../../base/internal.js';
import type { Parent } from '../../runtime/lifetime/index.js';
import { createObject, createProgram } from './assemble.js';
import { loadBytes } from './load.js';
import type { ProgramObject } from './object.js';
import { pathText, readSignatures } from './options.js';
import type { ProgramOwner } from './owner.js';
import type { Program } from './program.js';
import { fromCode, fromObjects, type Input } from './requests.js';
import { checkCode, copyOfBytes } from './source.js';

const objectOptions = ['devices', 'signal'] as const;
const loadOptions = ['signatures', 'structs', 'guard', ...objectOptions] as const;
const codeOptions = ['flags', 'defines', 'includePaths', 'headers', 'constants'] as const;

type Make<Result> = (
  context: Parent<ProgramOwner>,
  input: unknown,
  options: unknown,
) => Promise<Result>;
type Read = (input: unknown, caller: string) => Input;

const asCode: Read = (code, caller) => ({ code: checkCode(code, caller) });
const asFile: Read = (path, caller) => ({ file: resolve(pathText(path, `${caller}: the path`)) });

function builder(caller: string, read: Read): Make<Program> {
  return async (context, given, options) => {
    const input = read(given, caller);
    const checked = checkOptions(options, [...codeOptions, 'onLog', ...loadOptions], caller);
    const open = fromCode(context[internal], caller, input, checked);
    return createProgram(context, caller, checked, open);
  };
}

function compiler(caller: string, read: Read): Make<ProgramObject> {
  return async ({ [internal]: owner }, given, options) => {
    const input = read(given, caller);
    const checked = checkOptions(options, [...codeOptions, ...objectOptions], caller);
    const open = fromCode(owner, caller, input, checked, 'object');
    return createObject(owner, caller, 'object', checked, open);
  };
}

export const buildSource = builder('build', asCode);
export const buildFile = builder('buildFile', asFile);
export const compileSource = compiler('compile', asCode);
export const compileFile = compiler('compileFile', asFile);

export const link: Make<Program> = async (context, objects, options) => {
  const checked = checkOptions(options, ['flags', ...loadOptions], 'link');
  const open = fromObjects(context[internal], 'link', objects, checked);
  return createProgram(context, 'link', checked, open);
};

export const linkLibrary: Make<ProgramObject> = async ({ [internal]: owner }, objects, options) => {
  const checked = checkOptions(options, ['flags', ...objectOptions], 'linkLibrary');
  const open = fromObjects(owner, 'linkLibrary', objects, checked, 'library');
  return createObject(owner, 'linkLibrary', 'library', checked, open);
};

export const loadBinary: Make<Program> = async (context, input, options) => {
  const owner = context[internal];
  const { programmer, settings } = owner;
  const checked = checkOptions(options, [...loadOptions, 'program'], 'loadBinary');
  const now = checkBoolean(checked.program, "loadBinary: 'program'");
  const declared = readSignatures(checked.signatures, 'loadBinary');
  const binaries = Array.from(Array.isArray(input) ? input : [input], (item: unknown) => {
    const bytes = copyOfBytes(item, 'loadBinary');
    if (bytes) return bytes;
    throw mismatch('loadBinary', 'a Uint8Array, or one for each device', item);
  });
  return createProgram(context, 'loadBinary', checked, (devices) => {
    if (now && devices.some((device) => programmer.programs(device) !== 'eagerly')) {
      const message = `loadBinary: the compile mode '${settings.compilerMode}' does not program a device with a whole binary. Leave out 'program'`;
      throw new OpenCLError('CL_INVALID_OPERATION', message);
    }
    if (programmer.splitKernels) return programmer.splitKernels(context, devices, checked);
    if (Array.isArray(input) && binaries.length !== devices.length) {
      const message = `loadBinary: got ${binaries.length} binaries for ${devices.length} devices. Give one each, or choose 'devices'`;
      throw new OpenCLError('CL_INVALID_VALUE', message);
    }
    return {
      programNow: now,
      forDevice: (device, index) =>
        loadBytes(owner, device, (binaries[index] ?? binaries[0]) as Uint8Array, { declared, now }),
    };
  });
};

export const loadBuiltIn: Make<Program> = async (context, input, options) => {
  const checked = checkOptions(options, loadOptions, 'builtIn');
  const declared = readSignatures(checked.signatures, 'builtIn');
  const names = [input]
    .flat()
    .flatMap((name) => checkText(name, 'builtIn: a name').match(/[^\s;]+/g) ?? []);
  return createProgram(context, 'builtIn', checked, () => ({
    async forDevice(device) {
      const offered = device.info.builtInKernels ?? [];
      const missing = names.length ? names.find((name) => !offered.includes(name)) : '';
      if (missing === undefined)
        return context[internal].programmer.builtIn(device, [...new Set(names)], declared);
      const message = `${device.name} has no built-in kernel '${missing}'. It has: ${offered.join(', ') || 'none'}`;
      throw new OpenCLError('CL_INVALID_VALUE', message);
    },
  }));
};
