/** The headers that a build depends on, in a form that is the same wherever they are kept. */
import { readFile, realpath, stat } from 'node:fs/promises';
import { dirname, isAbsolute, resolve } from 'node:path';
import { sha256 } from '../checksum.js';
import type { CompileRequest } from '../toolchain/toolchain.js';
import { expandOperand, readDirectives } from './directives.js';

/** One `#include`, and what it finds. */
export interface Inclusion {
  /** With its quotes or angle brackets. */
  readonly name: string;
  /** The checksum of the header that has the directive; empty for the source. */
  readonly from: string;
  /** The checksums of all files of that name, in search order: compilers differ in which they take. */
  readonly found: readonly string[];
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
  readonly inclusions = new Map<string, { name: string; from: string; found: string[] }>();
  readonly #units: Unit[] = [];
  readonly #macros = new Map<string, Set<string>>();
  readonly #checksums = new Map<string, string>();

  constructor(private readonly request: CompileRequest) {
    this.certain = !request.flags.some((flag) => readsFiles.test(flag));
    const defines = request.defines.map(([name, value]) => `#define ${name} ${value}\n`);
    this.#add(defines.join('') + request.source, '');
  }

  /** A later header may define the macro that an earlier one includes, so go round until none is new. */
  async run(): Promise<void> {
    for (let known = 0; known < this.#units.length;) {
      known = this.#units.length;
      for (const unit of this.#units) {
        for (const operand of unit.operands) {
          const { names, certain } = expandOperand(operand, this.#macros);
          this.certain &&= certain;
          for (const name of names) await this.#follow(name, unit);
        }
      }
    }
  }

  #add(text: string, checksum: string, folder?: string): void {
    const { operands, macros } = readDirectives(text);
    for (const [name, body] of macros)
      this.#macros.set(name, (this.#macros.get(name) ?? new Set<string>()).add(body));
    this.#units.push({ checksum, folder, operands, followed: new Set() });
  }

  async #follow(name: string, { checksum: from, folder, followed }: Unit): Promise<void> {
    if (followed.has(name)) return;
    followed.add(name);
    const relative = name.slice(1, -1);
    const beside = folder && name.startsWith('"') ? [folder] : [];
    // Joined as a compiler joins them: `..` behind a link is for the system to resolve.
    const read = (place: string): Promise<string | undefined> =>
      this.#read(isAbsolute(relative) ? relative : `${place}/${relative}`);
    const found: (string | undefined)[] = [];
    for (const place of [...beside, ...this.request.includePaths]) found.push(await read(place));
    // Drivers also search the working directory: some first, some last.
    const [first, here] = [found.find(Boolean), await read(process.cwd())];
    found.push(here && first && here !== first ? `working directory ${here}` : here);
    const earlier = this.inclusions.get(from + name)?.found ?? [];
    const all = new Set([...earlier, ...found.filter((checksum) => checksum !== undefined)]);
    this.inclusions.set(from + name, { name, from, found: [...all] });
  }

  async #read(path: string): Promise<string | undefined> {
    const stats = await stat(path).catch(() => undefined);
    if (!stats?.isFile()) return undefined;
    try {
      const identity = `${await realpath(dirname(path))}\0${await realpath(path)}`;
      const known = this.#checksums.get(identity);
      if (known) return known;
      if (stats.size > maxHeaderSize || this.files.size >= maxHeaders)
        throw new RangeError('Too much to track');
      const bytes = await readFile(path);
      // Latin-1 keeps every byte, whatever the encoding of a string literal is.
      const checksum = await sha256(
        normalText(bytes.toString('latin1')).replace(/^\xef\xbb\xbf/, ''),
      );
      this.#checksums.set(identity, checksum);
      this.files.set(resolve(path), bytes);
      this.#add(new TextDecoder().decode(bytes), checksum, dirname(path));
      return checksum;
    } catch {
      this.certain = false;
      return undefined;
    }
  }
}

export async function scanHeaders(request: CompileRequest): Promise<Headers> {
  const scan = new Scan(request);
  await scan.run();
  return { inclusions: [...scan.inclusions.values()], certain: scan.certain, files: scan.files };
}

/**
 * Says how the headers differ from those that were recorded, if they do. With `mayBeAbsent`, only
 * headers that are there count: an application that never compiles need not ship them.
 */
export function headerDifference(
  recorded: readonly Inclusion[],
  current: readonly Inclusion[],
  mayBeAbsent: boolean,
): string | undefined {
  const before = new Map(recorded.map(({ name, from, found }) => [from + name, found]));
  for (const { name, from, found } of current) {
    const then = before.get(from + name) ?? [];
    if (found.join() === then.join() || (mayBeAbsent && found.length === 0)) continue;
    return `the header ${name} ${!found.length ? 'is gone' : then.length ? 'has changed' : 'is new'}`;
  }
  return undefined;
}
