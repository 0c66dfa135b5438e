import { writeFile } from 'node:fs/promises';
import { Command } from 'commander';
import { createContext, getDevice, type Program } from '../index.js';
import { addCompileFlags, buildOptionsOf, type CompileFlags } from './compile-flags.js';
import { declarationsOf, heading, readSaved } from './declarations.js';

interface Options extends CompileFlags {
  readonly device?: string;
  readonly check?: boolean;
  readonly json?: boolean;
}

type Status = 'written' | 'up to date' | 'out of date' | 'missing';

interface Outcome {
  readonly file: string;
  readonly declarations: string;
  readonly status?: Status;
  readonly error?: string;
}

const isStale = (status?: Status): boolean => status === 'missing' || status === 'out of date';

async function update(path: string, program: Program, { check }: Options): Promise<Status> {
  const text = declarationsOf(program);
  const saved = await readSaved(path);
  if (saved === text.trim()) return 'up to date';
  if (saved && !saved.includes(heading)) {
    throw new Error(`${path} was not written by \`clhost types\`. Move it away first.`);
  }
  if (check) return saved === undefined ? 'missing' : 'out of date';
  await writeFile(path, text);
  return 'written';
}

function report({ declarations, status, error }: Outcome): void {
  if (error) console.error(error);
  else if (!isStale(status)) console.log(`${declarations}: ${String(status)}`);
  else console.error(`${declarations}: ${String(status)}. Run this command without --check.`);
}

async function types(files: readonly string[], options: Options): Promise<void> {
  const context = await createContext({
    devices: [await getDevice(options.device)],
    compilerMode: 'online',
    eagerProgramming: false,
  });
  const outcomes: Outcome[] = [];
  for (const file of files) {
    const declarations = `${file}.d.ts`;
    const result: Pick<Outcome, 'status' | 'error'> = await context
      .buildFile(file, buildOptionsOf(options))
      .then(async (program) => ({ status: await update(declarations, program, options) }))
      .catch((error: unknown) => ({ error: (error as Error).message }));
    const outcome = { file, declarations, ...result };
    outcomes.push(outcome);
    if (result.error || isStale(result.status)) process.exitCode = 1;
    if (!options.json) report(outcome);
  }
  if (options.json) console.log(JSON.stringify({ files: outcomes }, null, 2));
  await context.close();
}

export function typesCommand(): Command {
  return addCompileFlags(new Command('types'))
    .description("write TypeScript declarations of a file's kernels, as the driver sees them")
    .argument('<file...>', 'each FILE.cl gets a FILE.cl.d.ts')
    .option('--device <device>', 'an id, a type, or part of a name (default: the best device)')
    .option('--check', 'write nothing, and fail if a declaration file is missing or out of date')
    .option('--json', 'print the outcome as JSON')
    .action(types);
}
