/**
 * A piglit header: a `[config]` section, then a `[test]` section for each case, of `key: value`
 * lines. It is a whole `.program_test` file, or a comment marked with `!` in a `.cl` file.
 */
import type { Range } from 'clhost';
import { parseArgument, type HeaderArgument } from './argument.js';
import { parseInteger } from './literal.js';

export interface Case {
  readonly name: string;
  readonly kernel: string;
  readonly range: Range;
  readonly inputs: readonly HeaderArgument[];
  readonly outputs: readonly HeaderArgument[];
  /** Whether every output must differ from the values given. */
  readonly expectsMismatch: boolean;
}

export interface Header {
  /** Relative to the header's file. None if the header is inside the source. */
  readonly sourceFile: string | undefined;
  readonly flags: string;
  /** Ten times the newest version of OpenCL C to build as. */
  readonly maxLanguage: number;
  readonly cases: readonly Case[];
}

interface Section {
  readonly title: string;
  readonly entries: [key: string, value: string][];
}

function parseSections(text: string): Section[] {
  const sections: Section[] = [];
  const joined = text.replace(/#.*/g, '').replace(/\\[^\S\n]*\n/g, '');
  for (const line of joined.split('\n').map((untrimmed) => untrimmed.trim())) {
    const title = /^\[\s*(config|test)\s*\]$/.exec(line)?.[1];
    const [, key, value = ''] = /^(\w+)\s*:\s*(.+)$/.exec(line) ?? [];
    const section = sections.at(-1);
    if (title) sections.push({ title, entries: [] });
    else if (key && section) section.entries.push([key, value]);
    else if (line) throw new SyntaxError(`Cannot read the header's line '${line}'.`);
  }
  return sections;
}

function parseCase(config: Section, { entries }: Section): Case {
  const own = new Map(entries);
  const settings = new Map([...config.entries, ...entries]);
  const dimensions = Number(settings.get('dimensions') ?? 1);
  const extent = (text: string): number[] =>
    text.split(/\s+/, dimensions).map((size) => Number(parseInteger(size)));
  const optional = (text: string): number[] | undefined =>
    /^null$/i.test(text) ? undefined : extent(text);
  const all = (wanted: string): HeaderArgument[] =>
    entries.filter(([key]) => key === wanted).map(([, value]) => parseArgument(value));
  return {
    name: own.get('name') ?? '',
    kernel: settings.get('kernel_name') ?? '',
    range: {
      global: extent(settings.get('global_size') ?? '1 1 1'),
      local: optional(settings.get('local_size') ?? '1 1 1'),
      offset: optional(settings.get('global_offset') ?? 'null'),
    },
    inputs: all('arg_in'),
    outputs: all('arg_out'),
    expectsMismatch: /^(1|true)$/.test(settings.get('expect_test_fail') ?? ''),
  };
}

/** `text` is the whole of the file at `path`. */
export function parseHeader(text: string, path: string): Header {
  const body = path.endsWith('.cl') ? /\/\*!(.*)!\*\//s.exec(text)?.[1] : text;
  const [config, ...tests] = parseSections(body ?? '');
  if (config?.title !== 'config' || tests.some(({ title }) => title !== 'test')) {
    throw new SyntaxError('A header has one [config] section, ahead of its [test] sections.');
  }
  const settings = new Map(config.entries);
  return {
    sourceFile: settings.get('program_source_file'),
    flags: settings.get('build_options') ?? '',
    maxLanguage: Number(settings.get('clc_version_max') ?? Infinity),
    cases: tests.map((test) => parseCase(config, test)),
  };
}
