/** A compiler's log, as data and as a message that shows the user's own lines. */
import { readFile } from 'node:fs/promises';
import { placeInScript } from './script-place.js';

export interface Diagnostic {
  /** A path, or `<source>` for a string. */
  readonly file: string;
  readonly line: number;
  /** From 1, in bytes of UTF-8 as compilers count. */
  readonly column: number;
  readonly severity: 'error' | 'warning' | 'note';
  readonly message: string;
}

const severity = '(?:fatal )?(?<severity>error|warning|note)';
const place = String.raw`(?<file>.+?):(?<line>\d+):(?<column>\d+)(?: <Spelling=[^\n]*?:\d+:\d+>)?`;
/** As clang writes a diagnostic, and as PoCL does. */
const formats = [
  `^${severity}: ${place}: (?<message>.*)`,
  `^${place}: ${severity}: (?<message>.*)`,
].map((pattern) => new RegExp(pattern));

export function parseDiagnostics(log: string): Diagnostic[] {
  // PoCL preprocesses twice, and so repeats itself.
  return [...new Set(log.split(/\r?\n/))].flatMap((text) => {
    // A line of source that the log quotes can be of any length.
    const head = text.slice(0, 4096);
    const found = formats.map((format) => format.exec(head)?.groups).find(Boolean);
    if (!found) return [];
    const { file, line, column, severity, message } = found;
    return { file, line: Number(line), column: Number(column), severity, message } as Diagnostic;
  });
}

const maxShown = 10;
const maxWidth = 120;

function excerpt(text: string, { line, column }: Diagnostic): string {
  const position = Buffer.from(text).toString('utf8', 0, column - 1).length;
  const start = Math.max(0, position - maxWidth + 20);
  const indent = text.slice(start, position).replace(/[^\t]/g, ' ');
  const gutter = ' '.repeat(String(line).length);
  return `\n  ${line} | ${text.slice(start, start + maxWidth)}\n  ${gutter} | ${indent}^`;
}

/** The built source and its embedded headers, which may be in no file. */
export interface Sources {
  readonly file: string;
  readonly source: string;
  readonly flags?: readonly string[];
  readonly headers?: Readonly<Record<string, string>>;
  /** For a source that was given as a string, the stack of that call. */
  readonly calledFrom?: string;
}

/** Compiler-style text, errors first. */
export async function formatDiagnostics(
  diagnostics: readonly Diagnostic[],
  main: Sources,
): Promise<string> {
  const texts = new Map([...Object.entries(main.headers ?? {}), [main.file, main.source]]);
  const errors = diagnostics.filter(({ severity }) => severity === 'error');
  const shown = (diagnostics.length > maxShown && errors.length ? errors : diagnostics).slice(
    0,
    maxShown,
  );
  const parts = await Promise.all(
    shown.map(async (diagnostic) => {
      const { file, line, column, severity, message } = diagnostic;
      const source = texts.get(file) ?? (await readFile(file, 'utf8').catch(() => ''));
      const text = source.split(/\r\n?|\n/)[line - 1];
      const stack = file === main.file && main.calledFrom;
      const script = stack && placeInScript(source, line, stack);
      const outer = script ? `\n  at ${script.file}:${script.line}:${column + script.shift}` : '';
      return `${file}:${line}:${column}: ${severity}: ${message}${text ? excerpt(text, diagnostic) : ''}${outer}`;
    }),
  );
  const hidden = diagnostics.length - shown.length;
  return [...parts, ...(hidden ? [`${hidden} more are in the log.`] : [])].join('\n');
}
