/**
 * Defines reach a driver as lines ahead of the source, since no driver's option parser passes every
 * value through unchanged. This puts them there, and takes them out of the log's line numbers again.
 */
import { driverSourceName } from '../base/quirks.js';
import { sourceName, type CompileRequest } from './toolchain.js';

/** What `#line` calls the source. A compiler in a library's entry knows it by the same name. */
export const mainFileName = 'kernels.cl';

export function withPreamble({ defines, source }: CompileRequest): string {
  const lines = defines.map(([name, value]) => `#define ${name} ${value}\n`);
  // The blank line ends a last line that has a backslash, so that more text can follow.
  return `${lines.join('')}#line 1 "${mainFileName}"\n${source}\n\n`;
}

const lineMark = /#line (\d+) "(.*)"$/;
const location =
  /^((?:fatal error|error|warning|note): |In file included from |\s+from )?(.+?):(\d+)(?=[:,])/gm;

/** Where `#line` directives put a physical line of `lines`. Undefined ahead of the first. */
function placeOf(lines: readonly string[], line: number): [file: string, line: number] | undefined {
  const last = lines.findLastIndex((text, index) => index < line - 1 && lineMark.test(text));
  const [, start, name = ''] = lineMark.exec(lines[last] ?? '') ?? [];
  return start ? [name.replace(/\\(.)/g, '$1'), Number(start) + line - last - 2] : undefined;
}

/** `compiled` is the text that `withPreamble` gave. */
export function withoutPreamble(log: string, compiled: string): string {
  let lines: string[] | undefined;
  return log.replace(location, (whole, lead: string | undefined, named: string, digits: string) => {
    if (named !== mainFileName && !driverSourceName.test(named)) return whole;
    const isPhysical = named !== mainFileName;
    const place = isPhysical
      ? placeOf((lines ??= compiled.split(/\r\n?|\n/)), Number(digits))
      : [named, digits];
    const [file, line] = place ?? ['<defines>', digits];
    return `${lead ?? ''}${file === mainFileName ? sourceName : file}:${line}`;
  });
}
