/** Takes a whole request through the stages: its source, its device libraries and the objects that it links. */
import type { Headers, ReadOptions } from '../headers.js';
import { mainFileName } from '../preamble.js';
import { membersOf, optionsReadFiles, type CompileRequest } from '../toolchain.js';
import { Types } from './declarations.js';
import { HeaderFiles } from './files.js';
import { edited, inlined, type Edits } from './inline.js';
import { isMacro, readDefinition } from './macros.js';
import { isRecursive, outlineOf, type Outline } from './outline.js';
import { Preprocessor, type Visit } from './preprocessor.js';
import { Mistake, Source, Unreadable, type Token } from './tokens.js';

export interface Reading {
  readonly headers: Headers;
  /** The request's source. The tokens that it spells have it as their `source`. */
  readonly source: Source;
  /** The preprocessor's output, with that of any device libraries and linked objects behind it. */
  readonly tokens?: readonly Token[];
  readonly outline?: Outline;
  /** The typedefs and structs outside functions. */
  readonly types: Types;
  /** Whether the output uses a macro that `unseen` defines, and so is not all that the compiler gets. */
  readonly usesUnseen: boolean;
  /** Whether any name in the output may be a macro, because options or a header could not be read. */
  readonly isOpen: boolean;
  /** An overload that calls another of its name counts too. */
  isRecursive(): boolean;
  /** Whether the program itself may leave the name defined as a macro. */
  defines(name: string): boolean;
  /** The source with its headers in it. Undefined if not all are known. */
  inlined(edits?: Edits): string | undefined;
}

type Request = Pick<
  CompileRequest,
  'source' | 'defines' | 'flags' | 'includePaths' | 'headers' | 'libraries' | 'objects'
>;

/** One text that is compiled by itself. */
interface Unit {
  readonly preprocessor: Preprocessor;
  readonly source: Source;
  /** The text of each of the request's defines, by the macro's name. */
  readonly defines: ReadonlyMap<string, Source>;
  /** None if it was not read to its end. */
  readonly visit?: Visit;
  readonly mistake?: Mistake;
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

async function preprocess(
  request: Pick<Request, 'source' | 'defines' | 'flags'>,
  name: string,
  files: HeaderFiles,
  { unseen = '', specializable = false, absent = [] }: ReadOptions,
  wantsTokens: boolean,
): Promise<Unit> {
  const options = [...request.flags, unseen].join(' ');
  const outside = new Set(
    Array.from(options.matchAll(/-[UD]\s*(\w+)/g), ([, macro = '']) => macro),
  );
  const preprocessor = new Preprocessor(files, outside, wantsTokens);
  const { macros } = preprocessor;
  const unit = {
    preprocessor,
    source: new Source(request.source),
    defines: new Map<string, Source>(),
  };
  macros.open = specializable || unseen.trim() !== '' || optionsReadFiles(request.flags, '');
  for (const macro of absent) macros.set(macro, ['undefined']);
  try {
    for (const [head, value] of request.defines) {
      const text = new Source(`${head} ${value}`);
      const [macro, meaning] = readDefinition([...text.tokens()]);
      unit.defines.set(macro, text);
      preprocessor.readsClock ||= /__TIME|__DATE/.test(value);
      const isLoose = outside.has(macro) || (specializable && /^[-\d(]/.test(value));
      macros.set(macro, isLoose ? [meaning, 'driver', 'undefined'] : [meaning]);
    }
    return { ...unit, visit: await preprocessor.read({ name, source: unit.source, checksum: '' }) };
  } catch (error) {
    if (error instanceof Mistake) return { ...unit, mistake: error };
    if (error instanceof Unreadable) return unit;
    throw error;
  }
}

async function readUnits(
  request: Request,
  options: ReadOptions,
  wantsTokens: boolean,
): Promise<{ headers: Headers; units: [Unit, ...Unit[]]; traced: boolean }> {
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
  const readsClock = traced && units.some(({ preprocessor }) => preprocessor.readsClock);
  const [{ mistake }] = units;
  const certain = traced && !readsClock;
  const headers = { inclusions, certain, readsClock, mistake, files: contents };
  return { headers, units, traced };
}

/** Follows the directives alone, which is several times faster than `readProgram`. */
export async function readHeaders(request: Request, options: ReadOptions = {}): Promise<Headers> {
  return (await readUnits(request, options, false)).headers;
}

/** The defines that have edits are defined anew, ahead of the text. */
function wholeText({ visit, defines }: Unit, edits: Edits): string {
  const lines = Array.from(defines, ([name, text]) => {
    const own = edits.get(text);
    return own ? `#undef ${name}\n#define ${edited(text, own)}\n` : '';
  }).join('');
  return `${lines && `${lines}#line 1 "${mainFileName}"\n`}${inlined(visit as Visit, edits)}`;
}

export async function readProgram(request: Request, options: ReadOptions = {}): Promise<Reading> {
  const own = await readUnits(request, options, true);
  const all = [own];
  for (const { origin } of membersOf(request.objects ?? []))
    if (origin) all.push(await readUnits(origin, options, true));
  const preprocessors = all.flatMap(({ units }) => units.map((unit) => unit.preprocessor));
  const outputs = preprocessors.map(({ output }) => output);
  const isC = !request.flags.some((flag) => /^-cl-std=(CL)?C\+\+/i.test(flag));
  const isRead = isC && all.every(({ traced }) => traced);
  const tokens = isRead && outputs.every((output) => !!output) ? outputs.flat() : undefined;
  const outline = tokens && attempt(() => outlineOf(tokens));
  const [main] = own.units;
  const { outside, macros, isResolved } = main.preprocessor;
  return {
    headers: own.headers,
    source: main.source,
    tokens,
    outline,
    types: new Types(outline?.globals ?? []),
    usesUnseen: outside.size > 0 && !!tokens?.some(({ text }) => outside.has(text)),
    isOpen: preprocessors.some((preprocessor) => preprocessor.macros.open),
    isRecursive: () => !!outline && isRecursive(outline),
    defines: (name) => !!macros.own(name)?.some(isMacro),
    inlined: (edits = new Map()) =>
      own.traced && isResolved ? attempt(() => wholeText(main, edits)) : undefined,
  };
}
