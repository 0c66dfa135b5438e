/**
 * clhost's one reader of OpenCL C. Its three stages give plain data: tokens with their places, the
 * preprocessor's output with the headers read, and an outline of the functions in that output.
 *
 * It never guesses. Where a condition depends on a macro that only the driver knows, all branches
 * are kept, and what it cannot read at all is undefined, so that each caller can take the safe side.
 * It takes linear time, and gives up after `maxTokens`. Load it with `import()`.
 */
import { optionsReadFiles, type Headers } from '../headers.js';
import { mainFileName } from '../preamble.js';
import { membersOf, type CompileRequest } from '../toolchain.js';
import { Code, Types } from './declarations.js';
import { HeaderFiles } from './files.js';
import { inlined } from './inline.js';
import { readDefinition } from './macros.js';
import { outlineOf, type Outline } from './outline.js';
import { Preprocessor, type Visit } from './preprocessor.js';
import { Source, Unreadable, type Token } from './tokens.js';

export { parameterNode, writtenParameters } from './const-casts.js';
export { evaluate } from './constant.js';
export { Code, type Type, type Types, type Variable } from './declarations.js';
export { assertFunction, factsOfKernels } from './facts.js';
export { edited, type Edit } from './inline.js';
export { callersOf, closure, isRecursive, type FunctionOutline, type Outline } from './outline.js';
export { isMarker, Source, spell, versionsOf, type Token } from './tokens.js';

export interface ReadOptions {
  /** Text with more options for the compiler, such as its command. Any macro may then be defined. */
  readonly unseen?: string;
  /** Whether numbers may yet be given to any macro, as the constants of a bundle are. */
  readonly specializable?: boolean;
}

export interface Reading {
  readonly headers: Headers;
  /** The request's source. The tokens that it spells have it as their `source`. */
  readonly source: Source;
  /** The preprocessor's output, with that of any device libraries and linked objects behind it. */
  readonly tokens?: readonly Token[];
  readonly outline?: Outline;
  /** The typedefs and structs outside functions. */
  readonly types: Types;
  /** The source with its headers in it. Undefined if not all are known. */
  inlined(): string | undefined;
}

/** Undefined for what is past a limit, or has a mistake that is the compiler's to report. */
function attempt<Result>(read: () => Result): Result | undefined {
  try {
    return read();
  } catch (error) {
    if (error instanceof Unreadable) return undefined;
    throw error;
  }
}

interface Unit {
  readonly preprocessor: Preprocessor;
  readonly source: Source;
  /** None if it was not read to its end. */
  readonly visit?: Visit;
}

async function preprocess(
  { source: text, defines, flags }: Pick<CompileRequest, 'source' | 'defines' | 'flags'>,
  name: string,
  files: HeaderFiles,
  { unseen = '', specializable = false }: ReadOptions,
  wantsTokens: boolean,
): Promise<Unit> {
  const options = [...flags, unseen].join(' ');
  const outside = new Set(Array.from(options.matchAll(/-[UD]\s*(\w+)/g), ([, macro = '']) => macro));
  const preprocessor = new Preprocessor(files, outside, wantsTokens);
  const { macros } = preprocessor;
  const source = new Source(text);
  macros.open = specializable || unseen.trim() !== '' || optionsReadFiles(flags, '');
  try {
    for (const [head, value] of defines) {
      const tokens = [...new Source(`${head} ${value}`).tokens()];
      const [macro, meaning] = readDefinition(tokens);
      preprocessor.readsClock ||= /__TIME|__DATE/.test(value);
      const isLoose = outside.has(macro) || (specializable && /^[-\d(]/.test(value));
      macros.set(macro, isLoose ? [meaning, 'driver', 'undefined'] : [meaning]);
    }
    return { preprocessor, source, visit: await preprocessor.read({ name, source, checksum: '' }) };
  } catch (error) {
    if (error instanceof Unreadable) return { preprocessor, source };
    throw error;
  }
}

async function readUnits(
  request: CompileRequest,
  options: ReadOptions,
  wantsTokens: boolean,
): Promise<{ headers: Headers; units: [Unit, ...Unit[]] }> {
  const files = new HeaderFiles(request);
  const units: [Unit, ...Unit[]] = [
    await preprocess(request, mainFileName, files, options, wantsTokens),
  ];
  for (const { name, source } of request.libraries ?? [])
    units.push(await preprocess({ source, defines: [], flags: [] }, name, files, {}, wantsTokens));
  const { inclusions, contents } = files;
  const { unseen = '' } = options;
  const traced =
    !optionsReadFiles(request.flags, unseen) &&
    !(inclusions.length > 0 && /(^|[\s"'=])-I/.test(unseen)) &&
    units.every(({ visit, preprocessor }) => visit && !preprocessor.missesHeaders);
  const readsClock = units.some(({ preprocessor }) => preprocessor.readsClock);
  const headers = { inclusions, certain: traced && !readsClock, readsClock, files: contents };
  if (!traced) for (const { preprocessor } of units) preprocessor.missesHeaders = true;
  return { headers, units };
}

/** Follows the directives alone, which is several times faster than `readProgram`. */
export async function readHeaders(request: CompileRequest, options: ReadOptions): Promise<Headers> {
  return (await readUnits(request, options, false)).headers;
}

export async function readProgram(request: CompileRequest, options: ReadOptions = {}): Promise<Reading> {
  const { headers, units } = await readUnits(request, options, true);
  const [{ source, visit, preprocessor }] = units;
  for (const { origin } of membersOf(request.objects ?? []))
    if (origin) units.push(...(await readUnits(origin, options, true)).units);
  const outputs = units.map((unit) => (unit.preprocessor.missesHeaders ? undefined : unit.preprocessor.output));
  const isC = !request.flags.some((flag) => /^-cl-std=(CL)?C\+\+/i.test(flag));
  const tokens = isC && outputs.every((output) => !!output) ? outputs.flat() : undefined;
  const outline = tokens && attempt(() => outlineOf(tokens));
  const types = new Types();
  types.variablesIn(new Code(outline?.globals ?? []));
  const isWhole = !preprocessor.missesHeaders && preprocessor.isResolved;
  return {
    headers,
    source,
    tokens,
    outline,
    types,
    inlined: () => (visit && isWhole ? attempt(() => inlined(visit)) : undefined),
  };
}
