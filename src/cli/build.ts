import { Command } from 'commander';
import { BuildError, createContext, getDevice, type BuildOptions, type Context } from '../index.js';
import { addCompileFlags, buildOptionsOf, type CompileFlags } from './compile-flags.js';

interface Options extends CompileFlags {
  readonly device?: string;
  readonly library?: string;
  readonly command?: string;
  readonly json?: boolean;
}

interface Outcome {
  readonly file: string;
  readonly origin?: string;
  readonly kernels?: readonly string[];
  readonly error?: string;
  readonly diagnostics: BuildError['diagnostics'];
}

async function buildOne(context: Context, file: string, options: BuildOptions): Promise<Outcome> {
  try {
    const program = await context.buildFile(file, options);
    program.dispose();
    return {
      file,
      origin: program.origin,
      kernels: Object.keys(program.kernels),
      diagnostics: program.diagnostics,
    };
  } catch (error) {
    return {
      file,
      error: (error as Error).message,
      diagnostics: error instanceof BuildError ? error.diagnostics : [],
    };
  }
}

function report({ origin, kernels = [], error, diagnostics }: Outcome, seconds: number): void {
  if (error) {
    console.error(error);
    return;
  }
  for (const { file, line, column, severity, message } of diagnostics) {
    console.error(`${file}:${line}:${column}: ${severity}: ${message}`);
  }
  const how =
    origin === 'library' ? 'already in the library' : `compiled in ${seconds.toFixed(1)} s`;
  console.log(`      ${how}: ${kernels.join(', ') || 'no kernels'}`);
}

async function build(files: readonly string[], options: Options): Promise<void> {
  const { json } = options;
  const device = await getDevice(options.device);
  const context = await createContext({
    devices: [device],
    compilerMode: 'online',
    libraryRoot: options.library,
    shippedLibraries: [],
    compileCommand: options.command,
    eagerProgramming: false,
  });
  // Elsewhere a library that cannot be written to is only a warning. Here, filling it is the job.
  process.on('warning', ({ code }: NodeJS.ErrnoException) => {
    if (code === 'CLHOST_LIBRARY') process.exitCode = 1;
  });
  const onLog = (text: string): void => void process.stderr.write(text);
  const { libraryRoot } = context.settings;
  if (!json) console.log(`Building for ${device.name} into ${libraryRoot || 'no library'}`);
  const outcomes: Outcome[] = [];
  for (const file of files) {
    if (!json) console.log(`[${outcomes.length + 1}/${files.length}] ${file}`);
    const start = performance.now();
    const outcome = await buildOne(context, file, { ...buildOptionsOf(options), onLog });
    outcomes.push(outcome);
    if (outcome.error) process.exitCode = 1;
    if (!json) report(outcome, (performance.now() - start) / 1000);
  }
  if (json)
    console.log(
      JSON.stringify({ device: device.id, library: libraryRoot, files: outcomes }, null, 2),
    );
  await context.close();
}

export function buildCommand(): Command {
  return addCompileFlags(new Command('build'))
    .description('compile OpenCL C files into a program library')
    .argument('<file...>', 'each file is one program')
    .option('--device <device>', 'an id, a type, or part of a name (default: the best device)')
    .option(
      '--library <folder>',
      "where to store (default: CLHOST_LIBRARY_ROOT, else the user's cache)",
    )
    .option('--command <command>', "an external compiler, in place of the driver's")
    .option('--json', 'print the outcome as JSON')
    .action(build);
}
