/** Oclgrind's log: a file that it writes a report to for each fault, and what a report says. */
import { randomUUID } from 'node:crypto';
import { closeSync, ftruncateSync, openSync, readSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { unsetAddress } from '../../../language/record.js';

export interface Findings {
  readonly first: string;
  readonly count: number;
}

/** Each report has this once. */
const mark = '\n\tKernel:';
const unsetMark = ` at local memory address 0x${unsetAddress.toString(16)}\n`;

export class Log {
  readonly path = join(tmpdir(), `clhost-check-${randomUUID()}.log`);
  readonly #file = openSync(this.path, 'wx+', 0o600);
  readonly #chunk = Buffer.alloc(64 * 1024);
  /** Oclgrind goes on writing from here, also after the file has been emptied. */
  #position = 0;
  #isCutShort = false;

  /** Call it once Oclgrind has opened the file. Then not even a crash leaves it behind. */
  unlink(): void {
    if (process.platform !== 'win32') rmSync(this.path);
  }

  /**
   * The reports since the last call. There may be millions, so only the first is kept. A race or a stray
   * access also reads what is not set, so those reports count only if there is no other.
   */
  take(): Findings | undefined {
    if (this.#isCutShort)
      throw new Error(`Launches cannot be checked any more, as ${tmpdir()} ran out of space.`);
    const [unset, other] = [
      { first: '', count: 0 },
      { first: '', count: 0 },
    ];
    const add = (report: string): void => {
      const findings = report.includes(unsetMark) ? unset : other;
      findings.first ||= report.trim();
      if (report.includes(mark)) findings.count++;
    };
    let rest = '';
    for (let size; (size = readSync(this.#file, this.#chunk, { position: this.#position }));) {
      this.#position += size;
      const text = this.#chunk.toString('utf8', 0, size).replaceAll('\r', '');
      const reports = (rest + text).split(/(?<=\n)\n(?=.)/);
      rest = reports.pop() as string;
      reports.forEach(add);
    }
    if (!rest) return undefined;
    add(rest);
    this.#isCutShort = !rest.endsWith('\n');
    ftruncateSync(this.#file);
    return other.first ? other : unset;
  }

  close(): void {
    closeSync(this.#file);
    rmSync(this.path, { force: true });
  }
}

/** One work-item's side of a fault. A race has two. */
export interface Site {
  readonly globalId: number[] | undefined;
  /** As the compiler recorded it: the end of a path. */
  readonly file: string | undefined;
  readonly line: number | undefined;
}

export interface Report {
  readonly headline: string;
  readonly memory: { readonly space: string; readonly address: bigint } | undefined;
  readonly sites: readonly Site[];
  /** It used local memory that nothing has stored to. */
  readonly isUnset: boolean;
  /** For a barrier that some work-items missed. */
  readonly attendance:
    { readonly came: number; readonly all: number; readonly group: string } | undefined;
}

function readSite(text: string): Site {
  const [, line, file] = /^\tAt line ([1-9]\d*) \(column \d+\) of (.*):$/m.exec(text) ?? [];
  return {
    globalId: /^\t[\w -]+: +Global\((.*?)\)/m.exec(text)?.[1]?.split(',').map(Number),
    file,
    line: line ? Number(line) : undefined,
  };
}

export function readReport(text: string): Report {
  const headline = text.slice(0, text.indexOf(mark)).replaceAll('\n', ' ');
  const [, space = '', address] = / at (\w+) memory address (0x\w+)/.exec(headline) ?? [];
  const [, group = '', came, all] =
    /Work-group: \((.*)\)\n\tOnly (\d+) out of (\d+)/.exec(text) ?? [];
  return {
    headline,
    memory: address ? { space, address: BigInt(address) } : undefined,
    sites: text.split(/^(?=\tSecond entity:|\tPrevious work-items)/m).map(readSite),
    isUnset: text.includes(unsetMark),
    attendance: came ? { came: Number(came), all: Number(all), group } : undefined,
  };
}
