/** Takes a whole request through the stages: its source, its device libraries and the objects that it links. */
import { parse } from '../front/parser.js';
import { bottomUp } from '../graph.js';
import type { Headers, ReadOptions } from '../headers.js';
import { mainFileName } from '../preamble.js';
import { membersOf, optionsReadFiles, type CompileRequest } from '../toolchain.js';
import type { Tree } from '../tree.js';
import { HeaderFiles } from './files.js';
import { inlined } from './inline.js';
import { isMacro, readDefinition } from './macros.js';
import { outlineOf, type Outline } from './outline.js';
import { Preprocessor, type Visit } from './preprocessor.js';
import { isMarker, Mistake, Source, Unreadable, versionsOf, type Token } from './tokens.js';

export interface Reading {
  readonly headers: Headers;
  /** The preprocessor's output, with that of any device libraries and linked objects behind it. */
  readonly tokens?: readonly Token[];
  readonly outline?: Outline;
  /** The request's own source as its compiler will see it, or else why that is not known. */
  readonly tree: Tree | string;
  /** A tree of each version of all the tokens. None unless all are understood. */
  readonly versions: readonly Tree[];
  /** Whether any name in the output may be a macro, because options or a header could not be read. */
  readonly isOpen: boolean;
  /** The names that the program defines or undefines as macros. */
  readonly macros: readonly string[];
  /** An overload that calls another of its name counts too. */
  isRecursive(): boolean;
  /** Whether the program itself may leave the name defined as a macro. */
  defines(name: string): boolean;
  /** The source with its headers in it. Undefined if not all are known. */
  inlined(): string | undefined;
}

type Request = Pick<
  CompileRequest,
  'source' | 'defines' | 'flags' | 'includePaths' | 'headers' | 'libraries' | 'objects'
>;

/** One text that is compiled by itself. */
interface Unit {
  readonly preprocessor: Preprocessor;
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

function once<Result>(make: () => Result): () => Result {
  let made: [Result] | undefined;
  return () => (made ??= [make()])[0];
}

async function preprocess(
  request: Pick<Request, 'source' | 'defines' | 'flags'>,
  name: string,
  files: HeaderFiles,
  { unseen = '', specializable = false, oracle }: ReadOptions,
  wantsTokens: boolean,
): Promise<Unit> {
  const options = [...request.flags, unseen].join(' ');
  const outside = new Set(
    Array.from(options.matchAll(/-[UD]\s*(\w+)/g), ([, macro = '']) => macro),
  );
  const preprocessor = new Preprocessor(files, outside, wantsTokens, oracle);
  const { macros } = preprocessor;
  const unit = { preprocessor };
  const hasUnseen = !oracle && unseen.trim() !== '';
  macros.open = specializable || hasUnseen || optionsReadFiles(request.flags, '');
  try {
    for (const [head, value] of request.defines) {
      const text = new Source(`${head} ${value}`);
      const [macro, meaning] = readDefinition([...text.tokens()]);
      preprocessor.readsClock ||= /__TIME|__DATE/.test(value);
      const isLoose = outside.has(macro) || (specializable && /^[-\d(]/.test(value));
      macros.set(macro, isLoose ? [meaning, 'driver', 'undefined'] : [meaning]);
    }
    const source = new Source(request.source);
    return { ...unit, visit: await preprocessor.read({ name, source, checksum: '' }) };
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

/** The parses of all versions together may take as long as one of this many tokens. */
const maxForkedTokens = 500_000;

function treeOf(tokens: readonly Token[]): Tree | string {
  // The reader carries out no pragma that acts on macros from inside the code.
  const isPragma = (at: number): boolean => tokens[at]?.text === '_Pragma';
  if (tokens.some(({ text }, at) => isPragma(at - 2) && /_macro|once/.test(text)))
    return 'it has a _Pragma for the preprocessor';
  try {
    return parse(tokens);
  } catch (error) {
    if (!(error instanceof Mistake)) throw error;
    const { file, line } = error.place;
    return `${error.message} at line ${line}${file === mainFileName ? '' : ` of ${file}`}`;
  }
}

function treesOf(tokens: readonly Token[]): Tree[] {
  const all = versionsOf(tokens) ?? [];
  if (all.length > 1 && all.length * tokens.length > maxForkedTokens) return [];
  const trees = all.map(treeOf);
  return trees.every((tree) => typeof tree === 'object') ? trees : [];
}

export async function readProgram(request: Request, options: ReadOptions = {}): Promise<Reading> {
  const own = await readUnits(request, options, true);
  const all = [own];
  for (const { origin } of membersOf(request.objects ?? []))
    if (origin) all.push(await readUnits(origin, { ...options, oracle: undefined }, true));
  const preprocessors = all.flatMap(({ units }) => units.map((unit) => unit.preprocessor));
  const outputs = preprocessors.map(({ output }) => output);
  const isC = !request.flags.some((flag) => /^-cl-std=(CL)?C\+\+/i.test(flag));
  const isRead = isC && all.every(({ traced }) => traced);
  const tokens = isRead && outputs.every((output) => !!output) ? outputs.flat() : undefined;
  const [main] = own.units;
  const { outside, macros, isResolved, isExact, output = [] } = main.preprocessor;
  const isKnown = tokens && isExact && !tokens.some(({ text }) => outside.has(text));
  const isOne = isKnown && !macros.open && !output.some(isMarker);
  const outline = once(() => tokens && attempt(() => outlineOf(tokens)));
  const tree = once(() => {
    if (!tokens) return isC ? 'its headers or its macros cannot be traced' : 'it is C++';
    return isOne ? treeOf(output) : 'it uses macros or headers that only the compiler knows';
  });
  const versions = once((): Tree[] => {
    if (isOne && outputs.length === 1) return [tree()].filter((one) => typeof one === 'object');
    return isKnown ? treesOf(tokens) : [];
  });
  return {
    headers: own.headers,
    tokens,
    get outline() {
      return outline();
    },
    get tree() {
      return tree();
    },
    get versions() {
      return versions();
    },
    isOpen: preprocessors.some((preprocessor) => preprocessor.macros.open),
    macros: macros.names,
    isRecursive() {
      const calls = outline()?.calls;
      return !!calls && bottomUp(calls).length < calls.size;
    },
    defines: (name) => !!macros.own(name)?.some(isMacro),
    inlined: once(() =>
      own.traced && isResolved ? attempt(() => inlined(main.visit as Visit)) : undefined,
    ),
  };
}
