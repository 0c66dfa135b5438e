import { Command, InvalidArgumentError } from 'commander';
import prettyBytes from 'pretty-bytes';
import { openLibrary, type LibraryEntry, type ProgramLibrary } from '../index.js';

interface Options {
  readonly library?: string;
  readonly json?: boolean;
  readonly maxSize?: number;
  readonly olderThan?: number;
  readonly all?: boolean;
  readonly dryRun?: boolean;
}

const day = 24 * 60 * 60 * 1000;

function parseSize(text: string): number {
  const [, number, unit = ''] = /^(\d+(?:\.\d+)?) ?(?:([kmgt])i?)?b?$/i.exec(text.trim()) ?? [];
  if (!number) throw new InvalidArgumentError('Give a size such as 500M or 2G.');
  return Math.floor(Number(number) * 1024 ** ['', 'k', 'm', 'g', 't'].indexOf(unit.toLowerCase()));
}

function parseDays(text: string): number {
  if (!/^\d+(\.\d+)?$/.test(text)) throw new InvalidArgumentError('Give a number of days.');
  return Number(text);
}

function line({
  key,
  bytes,
  lastUsed,
  name = '(no manifest)',
  board,
  options,
}: LibraryEntry): string {
  const size = prettyBytes(bytes, { binary: true }).padStart(9);
  const columns = [
    key,
    size,
    lastUsed.toISOString().slice(0, 10),
    name,
    options,
    board && `[${board}]`,
  ];
  return columns.filter(Boolean).join('  ');
}

function total(entries: readonly LibraryEntry[]): string {
  const bytes = entries.reduce((sum, entry) => sum + entry.bytes, 0);
  return `${entries.length} ${entries.length === 1 ? 'entry' : 'entries'}, ${prettyBytes(bytes, { binary: true })}`;
}

/** An action gives its entries, and the lines that tell a person of them. */
type Action = (library: ProgramLibrary, options: Options) => Promise<[LibraryEntry[], string[]]>;

const list: Action = async (library) => {
  const entries = await library.list();
  return [entries, [...entries.map(line), `${total(entries)} in ${library.root}`]];
};

const verify: Action = async (library) => {
  const entries = await library.verify();
  const unsound = entries.filter(({ state }) => state !== 'built');
  if (unsound.length > 0) process.exitCode = 1;
  const verdict = unsound.length
    ? `${unsound.length} cannot be used. Building again mends an entry; \`clhost library prune\` deletes damaged ones.`
    : 'all sound';
  const lines = unsound.map(({ folder, problem = '' }) => `${folder} ${problem}.`);
  return [entries, [...lines, `${total(entries)} in ${library.root}: ${verdict}`]];
};

const prune: Action = async (library, { maxSize, olderThan, all, dryRun }) => {
  const unusedSince = olderThan === undefined ? undefined : new Date(Date.now() - olderThan * day);
  const entries = await library.prune({ maxBytes: all ? 0 : maxSize, unusedSince, dryRun });
  return [
    entries,
    [
      ...entries.map(line),
      `${dryRun ? 'Would delete' : 'Deleted'} ${total(entries)} from ${library.root}`,
    ],
  ];
};

function subcommand(name: string, description: string, action: Action): Command {
  return new Command(name)
    .description(description)
    .option(
      '--library <folder>',
      "the library (default: CLHOST_LIBRARY_ROOT, else the user's cache)",
    )
    .option('--json', 'print the entries as JSON')
    .action(async (options: Options) => {
      const library = await openLibrary(options.library);
      const [entries, lines] = await action(library, options);
      console.log(
        options.json ? JSON.stringify({ root: library.root, entries }, null, 2) : lines.join('\n'),
      );
    });
}

export function libraryCommand(): Command {
  return new Command('library')
    .description('look after a program library')
    .addCommand(subcommand('list', 'list the entries, least recently used first', list))
    .addCommand(subcommand('verify', 'check every entry, and fail if one cannot be used', verify))
    .addCommand(
      subcommand(
        'prune',
        'delete damaged and failed entries, and those that the options name',
        prune,
      )
        .option('--max-size <size>', 'delete the least recently used until the rest fit', parseSize)
        .option('--older-than <days>', 'delete those that were not used for so long', parseDays)
        .option('--all', 'delete every entry')
        .option('--dry-run', 'only tell what would be deleted'),
    );
}
