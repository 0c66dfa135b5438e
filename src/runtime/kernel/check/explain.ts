/** Turns Oclgrind's report into an error that speaks of the user's source and arguments. */
import { readFileSync, statSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { driverSourceName } from '../../../base/quirks.js';
import type { Parameter } from '../../../language/signature.js';
import { sourceName } from '../../../language/toolchain.js';
import { KernelCheckError, type KernelFault } from '../check-error.js';
import { readReport, type Findings, type Report, type Site } from './log.js';

/** What is known of a program's source. */
export interface Sources {
  readonly file?: string;
  readonly source?: string;
  readonly headers?: Readonly<Record<string, string>>;
  readonly includePaths?: readonly string[];
}

/** A buffer that a launch was given, and where Oclgrind keeps it. */
export interface Placed {
  readonly parameter: Parameter;
  readonly address: bigint;
  readonly bytes: number;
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
  const { file = sourceName, source, headers = {}, includePaths = [] } = sources;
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

function locate(site: Site, sources: Sources): Site & { readonly source?: string } {
  if (!site.file || !site.line) return site;
  const [file, text] = findFile(site.file, sources);
  return { ...site, file, source: text?.split(/\r\n?|\n/)[site.line - 1]?.trim() };
}

/** Oclgrind's buffers begin 2^48 bytes apart. */
const reach = 2n ** 47n;

function bufferAt(
  address: bigint,
  buffers: readonly Placed[],
  line = '',
): [Placed, number] | undefined {
  const near = buffers
    .map((buffer): [Placed, bigint] => [buffer, BigInt.asIntN(64, address - buffer.address)])
    .filter(([, offset]) => offset > -reach && offset < reach);
  // One buffer may stand for several parameters.
  const named = near.filter(([{ parameter }]) => isNamedIn(line, parameter));
  const [found] = named.length > 0 ? named : near;
  return found && [found[0], Number(found[1])];
}

function isNamedIn(line: string, { name }: Parameter): boolean {
  return line.split(/\W+/).includes(name);
}

interface Target {
  readonly parameter?: string;
  /** Such as `y[1023]`. */
  readonly words: string;
  readonly limit?: string;
}

function targetOf(
  { memory }: Report,
  launch: CheckedLaunch,
  buffers: readonly Placed[],
  line?: string,
): Target {
  const unnamed = { words: `${memory?.space ?? 'some'} memory` };
  if (memory?.space === 'local') {
    const [only, ...others] = launch.parameters.filter(
      (parameter) => parameter.addressSpace === 'local' && isNamedIn(line ?? '', parameter),
    );
    return only && others.length === 0 ? { ...unnamed, parameter: only.name } : unnamed;
  }
  const found = memory && memory.space !== 'private' && bufferAt(memory.address, buffers, line);
  if (!found) return unnamed;
  const [{ parameter, bytes }, offset] = found;
  const { name, size } = parameter;
  return size
    ? {
        parameter: name,
        words: `${name}[${Math.floor(offset / size)}]`,
        limit: `${name} has ${bytes / size} elements`,
      }
    : { parameter: name, words: `byte ${offset} of ${name}`, limit: `${name} has ${bytes} bytes` };
}

function who({ globalId }: Partial<Site> = {}): string {
  return globalId ? `work-item [${globalId.join(', ')}]` : 'a work-group';
}

function summarize(
  { headline, sites, attendance }: Report,
  { words, limit }: Target,
): [KernelFault['kind'], string] {
  const [first, second] = sites;
  const verb = /^Invalid (read|write) of size/.exec(headline)?.[1];
  if (verb) {
    const deed = `${who(first)} ${verb}s`;
    return [
      'out-of-bounds',
      limit ? `${deed} ${words}, but ${limit}` : `${deed} out of bounds in ${words}`,
    ];
  }
  const [, index, length] =
    /^Index \((.*)\) exceeds static array size \((.*)\)/.exec(headline) ?? [];
  if (index)
    return ['out-of-bounds', `${who(first)} uses index ${index} of an array of ${String(length)}`];
  if (headline.includes('data race')) {
    const how = headline.startsWith('Write')
      ? 'both write it'
      : 'one writes it and the other reads it';
    return [
      'data-race',
      `${who(first)} and ${who(second)} race for ${words}: ${how}, with no barrier between`,
    ];
  }
  if (!headline.includes('divergence')) return ['other', `in ${who(first)}: ${headline}`];
  const call = headline.includes('barrier') ? 'barrier' : 'copy';
  return [
    'divergence',
    attendance
      ? `only ${attendance.came} of the ${attendance.all} work-items of group [${attendance.group.replaceAll(',', ', ')}] reach this ${call}`
      : `${who(first)} reaches another ${call} than the rest of its group`,
  ];
}

export function explain(
  { first, count }: Findings,
  launch: CheckedLaunch,
  buffers: readonly Placed[],
): KernelCheckError {
  const report = readReport(first);
  const places = report.sites.map((site) => locate(site, launch.sources));
  const { file, line, source, globalId } = places[0] as (typeof places)[number];
  const target = targetOf(report, launch, buffers, source);
  const [kind, summary] = summarize(report, target);
  const others = count > 1 ? ` It is the first of ${count} faults in this launch.` : '';
  const quotes = places.flatMap(({ file, line, source }) =>
    file && line ? [`\n  ${file}:${line}${source ? `: ${source}` : ''}`] : [],
  );
  const fault = {
    kind,
    file,
    line,
    source,
    parameter: target.parameter,
    globalId,
    count,
    report: first,
  };
  return new KernelCheckError(
    launch.name,
    `${summary}.${others}${[...new Set(quotes)].join('')}`,
    fault,
  );
}
