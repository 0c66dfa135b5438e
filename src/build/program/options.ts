/** What users give to a build, checked and brought into one form. */
import { resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { types } from 'node:util';
import { checkEntries, checkList, checkText, describe, mismatch } from '../../base/input.js';
import { isHeaderName } from '../../language/embedded.js';
import { parseDeclaration, type Parameter } from '../../language/signature.js';
import type { Struct } from '../../language/struct.js';
import { defineWord, joinWords } from '../../language/toolchain.js';
import type { CompileRequest, Define } from '../../language/toolchain.js';
import { realLiteral } from '../../language/value.js';
import type { Device } from '../../runtime/device/index.js';
import type { Guard } from '../../settings/index.js';
import type { ProgramOwner } from './owner.js';

export interface ProgramOptions {
  /** Some of the context's devices. By default, all. */
  readonly devices?: readonly Device[];
  /** Stops the waiting, and an external compiler. A driver's compiler ends in the background. */
  readonly signal?: AbortSignal;
  /** For a binary that does not describe its kernels: `{ saxpy: ['float a', 'global float *x'] }`. */
  readonly signatures?: Readonly<Record<string, readonly string[]>>;
  /** Structs that kernels take as plain objects. Their sizes are checked against the device's. */
  readonly structs?: readonly Struct[];
  /** In place of the context's setting of this name. */
  readonly guard?: Guard;
}

export interface LoadOptions extends ProgramOptions {
  /** Also programs the devices, and waits for that, whatever they held before. */
  readonly program?: boolean;
}

export interface BuildOptions extends ProgramOptions {
  /** Compiler options: an array of words, or a string in which double quotes keep words together. */
  readonly flags?: string | readonly string[];
  /** Macros. A string is OpenCL C text, `true` is 1, and `Float32Array.of(2)` is the float 2. */
  readonly defines?: Readonly<
    Record<string, string | number | bigint | boolean | Float32Array | Float64Array>
  >;
  readonly includePaths?: readonly (string | URL)[];
  /** Headers that are in no file, by the name that `#include` gives. They come before `includePaths`. */
  readonly headers?: Readonly<Record<string, string>>;
  /** Specialization constants by name: the driver's own for SPIR-V, and defines for source. */
  readonly constants?: Readonly<Record<string, number | bigint | boolean>>;
  /** Gets an external compiler's output as it comes, and the log of a driver's when it ends. */
  readonly onLog?: (text: string) => void;
}

/** An object has no kernels yet, and only a driver makes one. */
export type CompileOptions = Omit<BuildOptions, 'signatures' | 'structs' | 'guard' | 'onLog'>;

export interface LinkOptions extends ProgramOptions {
  /** Linker options, written as a build's `flags` are. */
  readonly flags?: string | readonly string[];
}

export function pathText(value: unknown, subject: string): string {
  return value instanceof URL ? fileURLToPath(value) : checkText(value, subject) || '.';
}

/** In OpenCL's options only double quotes are special: this is no shell, and `C:\x` is a path. */
function splitFlags(text: string, subject: string): string[] {
  if (text.replaceAll('\\"', '').split('"').length % 2 === 0) {
    throw new TypeError(`${subject} has a quote that is not closed. Write \\" for a quote itself.`);
  }
  const words = text.match(/(?:\\"|"(?:\\"|[^"])*"|[^\s"])+/g) ?? [];
  return words.map((word) => word.replace(/\\"|"/g, (quote) => (quote === '"' ? '' : '"')));
}

export function macroText(value: unknown, subject: string): string {
  if (typeof value === 'boolean') return value ? '1' : '0';
  if (typeof value === 'bigint') return String(value);
  if (types.isFloat32Array(value) || types.isFloat64Array(value)) {
    if (value.length !== 1) throw mismatch(subject, 'an array of one number', value);
    return realLiteral(value[0] as number, types.isFloat32Array(value) ? 'float' : 'double');
  }
  if (typeof value !== 'number') return checkText(value, subject);
  return String(value).replace('Infinity', 'INFINITY').replace('NaN', 'NAN');
}

function checkDefine(name: string, value: unknown, caller: string): Define {
  if (!/^[a-z_]\w*(\([\w, .]*\))?$/i.test(name)) {
    throw new TypeError(`${caller}: ${describe(name)} is no name for a macro.`);
  }
  const subject = `${caller}: the define ${name}`;
  const text = macroText(value, subject).trim();
  const code = text.replace(/"(\\.|[^"\\])*"|'(\\.|[^'\\])*'|\/\*.*?\*\/|\/\/.*/g, '');
  if (/[\r\n]|(\\|\?\?\/)$/.test(text) || code.includes('/*')) {
    throw new TypeError(
      `${subject} must end on its line: no line break, last backslash or open comment.`,
    );
  }
  return [name, text];
}

const anotherOption = /\s-([DIU]|W\w|cl-|nv-|O\d|[gw](\s|$))/;

function takeApart(
  all: readonly string[],
  caller: string,
): Omit<CompileRequest, 'source' | 'options'> {
  const [words, flags, includePaths]: [string[], string[], string[]] = [[], [], []];
  const defines = new Map<string, Define>();
  const rest = all.filter(Boolean).values();
  for (const word of rest) {
    const spelling = /^-[DI]$/.test(word) ? [word, rest.next().value ?? ''] : [word];
    const operand = spelling.join('').slice(2);
    if (/^-[DI]/.test(word) && !operand)
      throw new TypeError(`${caller}: ${word} needs a value after it.`);
    if (word.startsWith('-I')) {
      includePaths.push(resolve(operand));
      continue;
    }
    words.push(...spelling);
    const [name = '', value = '1'] = operand.split(/=(.*)/s);
    if (word.startsWith('-D')) defines.set(name, checkDefine(name, value, caller));
    else flags.push(word);
  }
  return { words, flags, defines: [...defines.values()], includePaths };
}

export function readCompileOptions(
  options: {
    readonly flags?: unknown;
    readonly defines?: unknown;
    readonly includePaths?: unknown;
  },
  caller: string,
): Omit<CompileRequest, 'source'> {
  const { flags: given = [], defines: macros = {}, includePaths: folders = [] } = options;
  const subject = `${caller}: 'flags'`;
  const words = Array.isArray(given)
    ? given.flatMap((item) => {
        const word = checkText(item, subject).trim();
        // A value may have spaces, as in `-DA=1 + 2`, but what looks like another option is one.
        const isOneWord = /^-[DI]\S/.test(word) ? !anotherOption.test(word) : !word.startsWith('-');
        return isOneWord ? [word] : splitFlags(word, subject);
      })
    : splitFlags(checkText(given, subject), subject);
  const named = checkEntries(macros, `${caller}: 'defines'`).map(([name, value]) =>
    checkDefine(name, value, caller),
  );
  const listed = checkList(folders, `${caller}: 'includePaths'`).map((path) =>
    pathText(path, `${caller}: an include path`),
  );
  const added = [...named.map(defineWord), ...listed.map((path) => `-I${path}`)];
  const spelled = typeof given === 'string' ? given.trimEnd() : joinWords(words);
  const text = [spelled, joinWords(added)].filter(Boolean).join(' ');
  return { options: text, ...takeApart([...words, ...added], caller) };
}

/** They replace defines of the same names. */
export function withDefines(request: CompileRequest, added: readonly Define[]): CompileRequest {
  const words = added.map(defineWord);
  const defines = [...new Map([...request.defines, ...added])];
  const options = [request.options, joinWords(words)].filter(Boolean).join(' ');
  return { ...request, options, words: [...request.words, ...words], defines };
}

export function readEmbeddedHeaders(value: unknown, caller: string): Record<string, string> {
  const entries = checkEntries(value ?? {}, `${caller}: 'headers'`).map(([name, text]) => {
    if (!isHeaderName(name))
      throw mismatch(`${caller}: a header's name`, "a relative path such as 'lib/a.h'", name);
    return [name, checkText(text, `${caller}: the header ${name}`).replace(/^\uFEFF/, '')] as const;
  });
  return Object.fromEntries(entries);
}

export function readDevices(
  owner: ProgramOwner,
  devices: unknown,
  caller: string,
): readonly Device[] {
  if (devices === undefined) return owner.devices;
  const subject = `${caller}: 'devices'`;
  const list = [...new Set(checkList(devices, subject))];
  const strangers = list.filter((device) => !owner.devices.includes(device as Device));
  if (list.length > 0 && strangers.length === 0) return list as Device[];
  throw mismatch(subject, 'some of `context.devices`', list.length ? strangers[0] : devices);
}

export function readSignatures(value: unknown, caller: string): Map<string, Parameter[]> {
  const entries = checkEntries(value ?? {}, `${caller}: 'signatures'`).map(([name, list]) => {
    const subject = `${caller}: the signature of ${name}`;
    const parameters = checkList(list, subject).map((text) => {
      const parameter = parseDeclaration(checkText(text, subject));
      if (parameter) return parameter;
      throw mismatch(subject, "parameters such as 'int n' and 'global float *x'", text);
    });
    return [name, parameters] as const;
  });
  return new Map(entries);
}
