/** Shell text. The user's command stays as it was written, and all that is added to it is quoted. */
import { join, quote } from 'shlex';
import { packageFile } from '../../../icd/internal.js';
import { isWholeSource, normalOptions, type CompileRequest } from '../../language/toolchain.js';
import { binaryNames, names } from './files.js';

export interface Invocation {
  readonly board: string;
  readonly hash: string;
  /** None in a script, which finds its own folder wherever the library has been moved to. */
  readonly folder?: string;
  /** These two are relative to the folder. */
  readonly output: string;
  readonly headerPaths?: readonly string[];
  readonly request: CompileRequest;
}

/** `${source}` is the shell's own, and is left alone. */
const placeholder = /(?<!\$)\{(source|output|options|board|hash)\}/g;
const quotedOrBare = /'[^']*'|"(?:\\.|[^"\\])*"|(?:\\.|[^'"\\])+/gs;

/** In quotes `{options}` is one word, and bare it is a word for each option. */
function place(part: string): string {
  return part.replace(placeholder, (_whole, name: string) => {
    const variable = (options: string): string =>
      `\${${name === 'options' ? options : `clhost_${name}`}}`;
    if (part.startsWith('"')) return variable('*');
    return part.startsWith("'") ? `'"${variable('*')}"'` : `"${variable('@')}"`;
  });
}

/**
 * A command without placeholders is called as `aoc` is. A placeholder becomes a shell variable, so
 * that its value stays text inside whatever quotes the user put around it.
 */
export function commandLine(command: string, invocation: Invocation): string {
  const { board, hash, folder, output, headerPaths = [], request } = invocation;
  const inFolder = (path: string): string =>
    folder ? quote(`${folder}/${path}`) : `"$entry"/${quote(path)}`;
  const source = inFolder(names.source);
  const options = [
    ...[...request.words, ...(request.linkFlags ?? [])].map(quote),
    ...headerPaths.map((path) => `-I${inFolder(path)}`),
    ...request.includePaths.map((path) => quote(`-I${path}`)),
  ];
  const placed = command.replace(quotedOrBare, place);
  const values = { board: quote(board), hash, source, output: inFolder(output) };
  const variables = Object.entries(values).map(([name, value]) => `clhost_${name}=${value}`);
  if (placed !== command || /\$\{?clhost_/.test(command)) {
    const exported = `export ${Object.keys(values)
      .map((name) => `clhost_${name}`)
      .join(' ')}`;
    return [...variables, exported, `set -- ${options.join(' ')}`, placed].join('\n');
  }
  const identity = join([`-board=${board}`, `-hash=${hash}`, `-initial-dir=${process.cwd()}`]);
  return [command, identity, source, ...options].join(' ');
}

function script(purpose: string, ...lines: string[]): string {
  return [
    '#!/bin/sh',
    `# ${purpose}`,
    'cd "$(dirname "$0")" && entry=$PWD || exit',
    ...lines,
    '',
  ].join('\n');
}

const logged = (line: string): string => `(\n${line}\n) >${names.log} 2>&1`;

export function firstStageScript(line: string): string {
  return script(`Runs the compiler's first stage, which gives ${names.stub}.`, logged(line));
}

/** The receipt is how clhost knows a whole binary that was built where clhost is not installed. */
export function externalScript(line: string): string {
  return script(
    'Builds the binary of this entry, and notes its checksum. A failure leaves the earlier binary.',
    `outputs='${[...binaryNames, names.receipt].join(' ')}'`,
    'mkdir .kept 2>/dev/null && mv $outputs .kept 2>/dev/null',
    `rm -f $outputs && : >${names.receipt} || exit`,
    `${logged(line)} && for binary in ${binaryNames.join(' ')}; do`,
    '  [ -s $binary ] || continue',
    `  { sha256sum $binary || shasum -a 256 $binary; } 2>/dev/null >${names.receipt} || break`,
    '  exec rm -r .kept',
    'done',
    'rm -f $outputs; mv .kept/* . 2>/dev/null; rmdir .kept',
    `echo "The compiler gave no binary. See $entry/${names.log}." >&2`,
    'exit 1',
  );
}

/** Empty in an application that was bundled without the package. */
function commandPath(): string {
  try {
    return packageFile('src/cli/main.js');
  } catch {
    return '';
  }
}

export function driverScripts(
  request: CompileRequest,
  headerPaths: readonly string[],
): Record<string, string> {
  if (!isWholeSource(request)) return {};
  const [cli, flags] = [quote(commandPath()), normalOptions(request)];
  const options = [
    ...(flags ? [`--flags=${flags}`] : []),
    ...headerPaths.flatMap((path) => ['-I', path]),
  ];
  const text = script(
    "Builds this program into this library for this machine's driver. It takes --device.",
    `set -- ${join(['build', names.source, '--library', '../../..', ...options])} "$@"`,
    'command -v clhost >/dev/null && exec clhost "$@"',
    `[ -f ${cli} ] && exec node ${cli} "$@"`,
    'exec npx --no -- clhost "$@"',
  );
  return { [names.script]: text };
}
