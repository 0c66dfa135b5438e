/** The options of every command that compiles. */
import type { Command } from 'commander';
import type { BuildOptions } from '../index.js';

export interface CompileFlags {
  readonly define?: readonly string[];
  readonly include?: readonly string[];
  readonly flags?: string;
}

export const collect = (value: string, earlier: string[] = []): string[] => [...earlier, value];

export function addCompileFlags(command: Command): Command {
  return command
    .option('-D, --define <name[=value]>', 'define a macro', collect)
    .option('-I, --include <folder>', 'search a folder for headers', collect)
    .option('--flags <flags>', 'other compiler options');
}

export function buildOptionsOf({
  define = [],
  include = [],
  flags,
}: CompileFlags): Pick<BuildOptions, 'flags' | 'defines' | 'includePaths'> {
  const defines = Object.fromEntries(
    define.map((text) => text.split(/=(.*)/s)).map(([name = '', value = '1']) => [name, value]),
  );
  return { flags, defines, includePaths: include };
}
