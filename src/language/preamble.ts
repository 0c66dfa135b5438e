/**
 * Defines reach a driver as lines ahead of the source, since no driver's option parser passes every
 * value through unchanged. This puts them there, and takes them out of the log's line numbers again.
 */
import { driverSourceName } from '../base/quirks.js';
import { sourceName, type CompileRequest } from './toolchain.js';

const marker = 'kernels.cl';

export function withPreamble({ defines, source }: CompileRequest): string {
  const lines = defines.map(([name, value]) => `#define ${name} ${value}\n`);
  // The blank line ends a last line that has a backslash, so that more text can follow.
  return `${lines.join('')}#line 1 "${marker}"\n${source}\n\n`;
}

const location =
  /^((?:fatal error|error|warning|note): |In file included from |\s+from )?(.+?):(\d+)(?=[:,])/gm;

export function withoutPreamble(log: string, { defines }: CompileRequest): string {
  return log.replace(location, (whole, lead: string | undefined, file: string, digits: string) => {
    if (file !== marker && !driverSourceName.test(file)) return whole;
    const line = Number(digits) - (file === marker ? 0 : defines.length + 1);
    return `${lead ?? ''}${line > 0 ? `${sourceName}:${line}` : `<defines>:${digits}`}`;
  });
}
