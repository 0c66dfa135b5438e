/** The headers that a build depends on, in a form that is the same wherever they are kept. */
import { readFile, realpath, stat } from 'node:fs/promises';
import { dirname, isAbsolute, resolve } from 'node:path';
import { sha256 } from '../base/checksum.js';
import { entryOf } from '../base/maps.js';
import { embeddedHeader } from './embedded.js';
import type { CompileRequest } from './toolchain.js';
import { expandOperand, readDirectives } from './directives.js';

/** One `#include`, and what it finds. */
export interface Inclusion {
  /** With its quotes or angle brackets. */
  readonly name: string;
  /** The checksum of the header that has the directive; empty for the source. */
  readonly from: string;
  /** The checksums of what it finds beside that header or on the include path. Usually one. */
  readonly found: readonly string[];
  /** That of a file in the working directory, if a driver might take it: some look there first. */
  readonly stray?: string;
}

export interface Headers {
  readonly inclusions: readonly Inclusion[];
  /** Whether `inclusions` has all that the compiler can read. If not, a build is never reused online. */
  readonly certain: boolean;
  /** Their contents, by absolute path. */
  readonly files: ReadonlyMap<string, Uint8Array>;
}

interface Unit {
  readonly checksum: string;
  /** None for the source, which reaches a compiler without a place of its own. */
  readonly folder?: string;
  readonly operands: readonly string[];
  readonly searchesOn: boolean;
  readonly followed: Set<string>;
}

const maxHeaders = 10_000;
const maxHeaderSize = 64 * 1024 * 1024;
/** Flags by which a compiler reads files that no directive names. */
const readsFiles =
  /^(@|--?(include|imacros|isystem|iquote|idirafter|iprefix|iwith|isysroot|sysroot|Wp,|Xclang|[lL]$))/;

/** Line endings and a byte-order mark make no other program, and a checkout may change them. */
export function normalText(text: string): string {
  return text.replaceAll('\r\n', '\n');
}

class Scan {
  certain: boolean;
  readonly files = new Map<string, Uint8Array>();
  readonly inclusions = new Map<string, Inclusion>();
  readonly #units: Unit[] = [];
  readonly #macros = new Map<string, Set<string>>();
  readonly #checksums = new Map<string, string>();

  constructor(private readonly request: CompileRequest) {
    this.certain = !request.flags.some((flag) => readsFiles.test(flag));
    const defines = request.defines.map(([name, value]) => `#define ${name} ${value}\n`);
    const libraries = request.libraries?.map(({ source }) => `\n\n${source}`) ?? [];
    this.#add([...defines, request.source, ...libraries].join(''), '');
  }

  /** A later header may define the macro that an earlier one includes, so go round until none is new. */
  async run(): Promise<void> {
    for (let known = 0; known < this.#units.length;) {
      known = this.#units.length;
      for (const unit of this.#units) {
        for (const operand of unit.operands) {
          const { names, certain } = expandOperand(operand, this.#macros);
          this.certain &&= certain;
          for (const name of names) await this.#follow(name, unit, name === operand);
        }
      }
    }
  }

  #add(text: string, checksum: string, folder?: string): void {
    const { operands, macros, searchesOn } = readDirectives(text);
    for (const [name, body] of macros) entryOf(this.#macros, name, () => new Set()).add(body);
    this.#units.push({ checksum, folder, operands, searchesOn, followed: new Set() });
  }

  /** `literal`: the directive spells the name out, and no macro does. */
  async #follow(name: string, unit: Unit, literal: boolean): Promise<void> {
    const { checksum: from, folder, followed, searchesOn } = unit;
    if (followed.has(`${String(literal)}${name}`)) return;
    followed.add(`${String(literal)}${name}`);
    const relative = name.slice(1, -1);
    // Joined as a compiler joins them: `..` behind a link is for the system to resolve.
    const read = (place: string): Promise<string | undefined> =>
      this.#read(isAbsolute(relative) ? relative : `${place}/${relative}`);
    const beside = folder && name.startsWith('"') ? await read(folder) : undefined;
    const found = beside ? [beside] : [];
    for (const place of this.request.includePaths) {
      const checksum = found.length === 0 || searchesOn ? await read(place) : undefined;
      if (checksum) found.push(checksum);
    }
    // A header beside its includer always wins, and so does one that the source itself spells out.
    const settled = !searchesOn && (beside ?? (!folder && literal && found[0]));
    const here = settled ? undefined : await read(process.cwd());
    const earlier = this.inclusions.get(from + name);
    const stray = here === found[0] ? earlier?.stray : (here ?? earlier?.stray);
    this.inclusions.set(from + name, {
      name,
      from,
      found: [...new Set([...(earlier?.found ?? []), ...found])],
      stray,
    });
  }

  async #read(path: string): Promise<string | undefined> {
    const embedded = embeddedHeader(this.request, path);
    if (embedded !== undefined)
      return (
        this.#checksums.get(resolve(path)) ?? this.#take(resolve(path), path, Buffer.from(embedded))
      );
    const stats = await stat(path).catch(() => undefined);
    if (!stats?.isFile()) return undefined;
    try {
      const identity = `${await realpath(dirname(path))}\0${await realpath(path)}`;
      const known = this.#checksums.get(identity);
      if (known) return known;
      if (stats.size > maxHeaderSize || this.files.size >= maxHeaders)
        throw new RangeError('Too much to track');
      return await this.#take(identity, path, await readFile(path));
    } catch {
      this.certain = false;
      return undefined;
    }
  }

  async #take(identity: string, path: string, bytes: Buffer): Promise<string> {
    // Latin-1 keeps every byte, whatever the encoding of a string literal is.
    const checksum = await sha256(
      normalText(bytes.toString('latin1')).replace(/^\xef\xbb\xbf/, ''),
    );
    this.#checksums.set(identity, checksum);
    this.files.set(resolve(path), bytes);
    this.#add(new TextDecoder().decode(bytes), checksum, dirname(path));
    return checksum;
  }
}

/** `unseen` is text with more options for the compiler, such as its command, that we cannot read. */
export async function scanHeaders(request: CompileRequest, unseen = ''): Promise<Headers> {
  const scan = new Scan(request);
  await scan.run();
  const inclusions = [...scan.inclusions.values()];
  const reachesOut = (word: string): boolean =>
    readsFiles.test(word) || (word.startsWith('-I') && inclusions.length > 0);
  const words = unseen.split(/[\s"'=]+/).filter((word) => word !== '-Xclang');
  return { inclusions, certain: scan.certain && !words.some(reachesOut), files: scan.files };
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
