/** Turns Oclgrind's report into an error that speaks of the user's source and arguments. */
import type { Parameter } from '../../../language/signature.js';
import type { KernelCheckError, KernelFault } from '../check-error.js';
import { faultError, locate, overrunOf, wordsFor, type CheckedLaunch } from '../fault.js';
import { readReport, type Findings, type Report, type Site } from './log.js';

/** A buffer that a launch was given, and where Oclgrind keeps it. */
export interface Placed {
  readonly parameter: Parameter;
  readonly address: bigint;
  readonly bytes: number;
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
  /** Such as `y[1023], but y has 1000 elements`. */
  readonly overrun?: string;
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
  return {
    parameter: parameter.name,
    words: wordsFor(parameter, offset),
    overrun: overrunOf(parameter, offset, bytes),
  };
}

function who({ globalId }: Partial<Site> = {}): string {
  return globalId ? `work-item [${globalId.join(', ')}]` : 'a work-group';
}

function summarize(
  { headline, sites, attendance, isUnset }: Report,
  { words, overrun }: Target,
): [KernelFault['kind'], string] {
  const [first, second] = sites;
  if (isUnset) return ['other', `${who(first)} uses local memory that nothing has stored to yet`];
  const verb = /^Invalid (read|write) of size/.exec(headline)?.[1];
  if (verb) {
    const deed = `${who(first)} ${verb}s`;
    return ['out-of-bounds', `${deed} ${overrun ?? `out of bounds in ${words}`}`];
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
  const target = targetOf(report, launch, buffers, places[0]?.source);
  const [kind, summary] = summarize(report, target);
  const { globalId } = report.sites[0] ?? {};
  return faultError(launch, summary, places, {
    kind,
    parameter: target.parameter,
    globalId,
    count,
    report: first,
  });
}
