/** Finds and reads the headers that a program names, and keeps a record of each search. */
import { readFile, realpath, stat } from 'node:fs/promises';
import { dirname, isAbsolute, resolve } from 'node:path';
import { sha256 } from '../../base/checksum.js';
import { entryOf } from '../../base/maps.js';
import { embeddedHeader, embeddedName } from '../embedded.js';
import type { Inclusion } from '../headers.js';
import type { CompileRequest } from '../toolchain.js';
import { normalText, Source, Unreadable } from './tokens.js';

/** The program's own source, or a header. */
export interface File {
  /** What messages call it. */
  readonly name: string;
  readonly source: Source;
  /** Empty for the program's source, which reaches a compiler without a place of its own. */
  readonly checksum: string;
  readonly folder?: string;
}

export interface Found {
  readonly file: File;
  /** Its folder's position among the include paths, from which `#include_next` goes on. */
  readonly position?: number;
}

interface Search {
  readonly result?: Found;
  /** What the record has of it. */
  readonly checksums: readonly string[];
  readonly stray?: string;
}

const maxHeaders = 10_000;
const maxHeaderSize = 64 * 1024 * 1024;

export class HeaderFiles {
  /** By absolute path. */
  readonly contents = new Map<string, Uint8Array>();
  readonly #files = new Map<string, File>();
  /** By the includer's checksum and the name, and then by where the search starts. */
  readonly #searches = new Map<string, Map<string, Map<string, Search>>>();

  constructor(
    private readonly request: Pick<CompileRequest, 'headers' | 'pinnedHeaders' | 'includePaths'>,
  ) {}

  /** Headers with the same text in several folders share an inclusion, which lists what each one found. */
  get inclusions(): Inclusion[] {
    return [...this.#searches].flatMap(([from, names]) =>
      Array.from(names, ([name, places]) => {
        const searches = [...places.values()];
        const all = searches.flatMap(({ checksums }) => (checksums.length ? checksums : ''));
        const found = all.some(Boolean) ? all : [];
        return { name, from, found, stray: searches.find(({ stray }) => stray)?.stray };
      }),
    );
  }

  /** `name` has its quotes or angle brackets. */
  async find(name: string, { file, position }: Found, isNext: boolean): Promise<Found | undefined> {
    const start = isNext && position !== undefined ? position + 1 : 0;
    const beside = start === 0 && name.startsWith('"') ? file.folder : undefined;
    const names = entryOf(this.#searches, file.checksum, () => new Map());
    const places = entryOf(names, name, () => new Map());
    const place = beside ?? String(start);
    if (!places.has(place)) places.set(place, await this.#search(name.slice(1, -1), beside, start));
    const { result } = places.get(place) as Search;
    return result && { file: result.file, position: result.position ?? position };
  }

  /** The working directory comes last. Some compilers search it, so programs have come to rely on that. */
  async #search(name: string, beside: string | undefined, start: number): Promise<Search> {
    // Joined as a compiler joins them: `..` behind a link is for the system to resolve.
    const read = (folder: string): Promise<File | undefined> =>
      this.#read(isAbsolute(name) ? name : `${folder}/${name}`);
    const near = beside && (await read(beside));
    if (near) return { result: { file: near }, checksums: [near.checksum] };
    const checksums: string[] = [];
    for (const [position, folder] of this.request.includePaths.entries()) {
      const file = await read(folder);
      if (file) checksums.push(file.checksum);
      if (file && position >= start) return { result: { file, position }, checksums };
    }
    const file = await read(process.cwd());
    return { result: file && { file }, checksums, stray: file?.checksum };
  }

  async #read(path: string): Promise<File | undefined> {
    const embedded = embeddedHeader(this.request, path);
    const given = embedded ?? this.request.pinnedHeaders?.get(resolve(path));
    const stats = embedded === undefined ? await stat(path).catch(() => undefined) : undefined;
    if (!stats?.isFile()) {
      if (given === undefined) return undefined;
      return this.#files.get(resolve(path)) ?? this.#take(resolve(path), path, Buffer.from(given));
    }
    if (stats.size > maxHeaderSize || this.#files.size >= maxHeaders) throw new Unreadable();
    try {
      const identity = `${await realpath(dirname(path))}\0${await realpath(path)}`;
      const read = async (): Promise<Buffer> => (given ? Buffer.from(given) : readFile(path));
      return this.#files.get(identity) ?? (await this.#take(identity, path, await read()));
    } catch {
      throw new Unreadable();
    }
  }

  async #take(identity: string, path: string, bytes: Buffer): Promise<File> {
    // Latin-1 keeps every byte, whatever the encoding of a string literal is.
    const exact = normalText(bytes.toString('latin1')).replace(/^\xef\xbb\xbf/, '');
    const file = {
      name: embeddedName(path) ?? path,
      source: new Source(new TextDecoder().decode(bytes)),
      checksum: await sha256(exact),
      folder: dirname(path),
    };
    this.#files.set(identity, file);
    this.contents.set(resolve(path), bytes);
    return file;
  }
}
