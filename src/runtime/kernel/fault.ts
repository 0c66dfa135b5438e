/** Describes a fault in a kernel by the user's source and arguments, whether a guard or the checked mode found it. */
import { readFileSync, statSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { entryOf } from '../../base/maps.js';
import { driverSourceName } from '../../base/quirks.js';
import { placeInScript } from '../../language/script-place.js';
import type { Parameter } from '../../language/signature.js';
import { sourceName } from '../../language/toolchain.js';
import { KernelCheckError, type KernelFault } from './check-error.js';

/** What is known of a program's source. */
export interface Sources {
  readonly file?: string;
  readonly source?: string;
  /** For a source that was given as a string, the stack of that call. */
  readonly calledFrom?: string;
  /** The source of a program that does not show it, such as a bundle's. */
  readonly text?: string;
  readonly headers?: Readonly<Record<string, string>>;
  readonly includePaths?: readonly string[];
}

export interface CheckedLaunch {
  readonly name: string;
  readonly parameters: readonly Parameter[];
  readonly sources: Sources;
}

function ancestors(folder: string): string[] {
  return dirname(folder) === folder ? [folder] : [folder, ...ancestors(dirname(folder))];
}

/** The compiler drops from a header's path what that shares with the working directory of the build. */
function findFile(logged: string, sources: Sources): [file: string, text?: string] {
  const { file = sourceName, source = sources.text, headers = {}, includePaths = [] } = sources;
  if (logged === 'kernels.cl' || driverSourceName.test(logged)) return [file, source];
  const isFile = (path: string): boolean => !!statSync(path, { throwIfNoEntry: false })?.isFile();
  const onDisk = (path?: string): [string, string] | undefined =>
    path === undefined ? path : [path, readFileSync(path, 'utf8')];
  const whole = [...includePaths, process.cwd()]
    .flatMap(ancestors)
    .map((folder) => resolve(folder, logged));
  const [embedded] = Object.entries(headers)
    .filter(([name]) => `/${logged.replaceAll('\\', '/')}`.endsWith(`/${name}`))
    .sort(([a], [b]) => b.length - a.length);
  // The compiler may have reached the header through a temporary link to its folder.
  const ends = logged.split(/[\\/]/).map((_, start, parts) => parts.slice(start).join('/'));
  const linked = ends.flatMap((end) => includePaths.map((folder) => resolve(folder, end)));
  return onDisk(whole.find(isFile)) ?? embedded ?? onDisk(linked.find(isFile)) ?? [logged];
}

type Place = Pick<KernelFault, 'file' | 'line' | 'source'>;

/** Takes a file as a compiler names it. */
export function locate({ file: logged, line }: Omit<Place, 'source'>, sources: Sources): Place {
  if (!logged || !line) return { file: logged, line, source: undefined };
  const [file, text] = findFile(logged, sources);
  return { file, line, source: text?.split(/\r\n?|\n/)[line - 1]?.trim() };
}

/** Such as `y[1023]`, for the byte at `offset` of an argument. */
export function wordsFor({ name, size }: Parameter, offset: number): string {
  return size ? `${name}[${Math.floor(offset / size)}]` : `byte ${offset} of ${name}`;
}

/** Such as `y[1023], but y has 1000 elements`. Of an access that starts inside, it names the first part that is not. */
export function overrunOf(parameter: Parameter, offset: number, bytes: number): string {
  const { name, size } = parameter;
  const words = wordsFor(parameter, offset < 0 ? offset : Math.max(offset, bytes));
  return `${words}, but ${name} has ${size ? `${Math.floor(bytes / size)} elements` : `${bytes} bytes`}`;
}

/** Finding a line in the scripts reads them all, which a server cannot afford for every bad request. */
const scriptLines = new WeakMap<Sources, Map<number, string>>();

function inScript(line: number, sources: Sources): string {
  const known = entryOf(scriptLines, sources, () => new Map<number, string>());
  return entryOf(known, line, () => {
    const { source, calledFrom } = sources;
    const script = source && calledFrom && placeInScript(source, line, calledFrom);
    return script ? `\n  at ${script.file}:${script.line}` : '';
  });
}

function quote({ file, line, source }: Place, sources: Sources): string {
  if (!file || !line) return '';
  const outer = file === sourceName ? inScript(line, sources) : '';
  return `\n  ${file}:${line}${source ? `: ${source}` : ''}${outer}`;
}

/** The fault is at the first of `places`. */
export function faultError(
  { name, sources }: CheckedLaunch,
  summary: string,
  places: readonly Place[],
  details: Omit<KernelFault, keyof Place>,
): KernelCheckError {
  const others =
    details.count > 1 ? ` It is the first of ${details.count} faults in this launch.` : '';
  const quotes = places.map((place) => quote(place, sources));
  const message = `${summary}.${others}${[...new Set(quotes)].join('')}`;
  return new KernelCheckError(name, message, { ...details, ...(places[0] as Place) });
}
