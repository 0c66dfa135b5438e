/** The headers that a build depends on, in a form that is the same wherever they are kept. */
import type { Oracle } from './reader/preprocessor.js';
import type { Mistake } from './reader/tokens.js';
import { optionsReadFiles, type CompileRequest } from './toolchain.js';

export { normalText } from './reader/tokens.js';

/** One `#include` or `__has_include`, and what it finds. */
export interface Inclusion {
  /** With its quotes or angle brackets. */
  readonly name: string;
  /** The checksum of the header that has the directive; empty for the source. */
  readonly from: string;
  /** The checksums of what it finds beside that header or on the include path. Usually one. */
  readonly found: readonly string[];
  /** The checksum of the file in the working directory that is taken if there is no other. */
  readonly stray?: string;
}

export interface Headers {
  readonly inclusions: readonly Inclusion[];
  /** Whether `inclusions` has all that the compiler can read. If not, a build is never reused online. */
  readonly certain: boolean;
  /** Whether the program uses `__TIME__` or the like, which is one reason for not being certain. */
  readonly readsClock?: boolean;
  /** Another reason, such as an `#if` that never ends. */
  readonly mistake?: Mistake;
  /** Their contents, by absolute path. */
  readonly files: ReadonlyMap<string, Uint8Array>;
}

export interface ReadOptions {
  /** Text with more options for the compiler, such as its command. Any macro may then be defined. */
  readonly unseen?: string;
  /** Whether numbers may yet be given to any macro, as the constants of a bundle are. */
  readonly specializable?: boolean;
  /** Decides the conditions that depend on macros from outside the program. */
  readonly oracle?: Oracle;
}

export async function scanHeaders(
  request: CompileRequest,
  options: ReadOptions = {},
): Promise<Headers> {
  const { source, defines, flags, libraries = [] } = request;
  const texts = [source, ...defines.flat(), ...libraries.map((library) => library.source)];
  // Most programs depend on nothing but their text, and start sooner without the reader.
  const mayDependOnMore = (text: string): boolean =>
    /include|import|__TIME|__DATE/.test(text.replace(/(\\|\?\?\/)[ \t]*(\r\n?|\n)/g, ''));
  if (!texts.some(mayDependOnMore))
    return {
      inclusions: [],
      certain: !optionsReadFiles(flags, options.unseen ?? ''),
      files: new Map(),
    };
  return (await import('./reader/index.js')).readHeaders(request, options);
}

/**
 * Says how the headers differ from those that were recorded, if they do. With `mayBeAbsent`, only
 * headers that are where they were count: an application that never compiles need not ship them.
 */
export function headerDifference(
  recorded: readonly Inclusion[],
  current: readonly Inclusion[],
  mayBeAbsent: boolean,
): string | undefined {
  const before = new Map(recorded.map((inclusion) => [inclusion.from + inclusion.name, inclusion]));
  const contents = ({ found = [], stray }: Partial<Inclusion> = {}): string =>
    (stray && (!mayBeAbsent || found.length === 0) ? [...found, stray] : found).join();
  for (const inclusion of current) {
    const { name, from, found, stray } = inclusion;
    const earlier = before.get(from + name);
    const [then, now] = [contents(earlier), contents(inclusion)];
    const absent = !earlier || !now || (found.length === 0 && earlier.found.length > 0);
    if (now === then || (mayBeAbsent && absent)) continue;
    const where = stray ? ', or the one in the working directory,' : '';
    return `the header ${name}${where} ${!now ? 'is gone' : then ? 'has changed' : 'is new'}`;
  }
  return undefined;
}
