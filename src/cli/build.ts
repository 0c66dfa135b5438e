import { Command, Option } from 'commander';
import { BuildError, createContext, getDevice, type BuildOptions, type Context } from '../index.js';
import { collectConstant, writeBundle } from './bundle.js';
import { addCompileFlags, buildOptionsOf, collect } from './compile-flags.js';
import type { ModuleFlags } from './module.js';

interface Options extends ModuleFlags {
  readonly device?: readonly string[];
  readonly bundle?: string;
  readonly module?: string;
  readonly library?: string;
  readonly command?: string;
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

async function contextFor(wanted: string | undefined, options: Options): Promise<Context> {
  return createContext({
    devices: [await getDevice(wanted, { includeUnavailable: true })],
    compilerMode: 'online',
    libraryRoot: options.library,
    shippedLibraries: [],
    compileCommand: options.command,
    eagerProgramming: false,
  });
}

function contextsFor(options: Options): Promise<[Context, ...Context[]]> {
  const [first, ...more] = options.device ?? [];
  return Promise.all([
    contextFor(first, options),
    ...more.map((name) => contextFor(name, options)),
  ]);
}

async function buildBundle(
  path: string,
  files: readonly string[],
  options: Options,
): Promise<void> {
  const { native, json } = options;
  const contexts = native ? await contextsFor(options) : [];
  const images = await writeBundle(path, files, contexts, options);
  await Promise.all(contexts.map((context) => context.close()));
  const lines = images.map(({ name, format, kernels, requires: { target } }) => {
    return `  ${name} (${format}${target ? ` for ${target}` : ''}): ${kernels.join(', ') || 'any kernel'}`;
  });
  console.log(
    json
      ? JSON.stringify({ bundle: path, images }, null, 2)
      : [`Wrote ${path}`, ...lines].join('\n'),
  );
}

async function buildLibrary(files: readonly string[], options: Options): Promise<void> {
  const { json, linkFlags, constant, require, native } = options;
  if (linkFlags || constant || require || !native)
    throw new Error(
      '--link-flags, --constant, --require and --no-native go with --bundle or --module.',
    );
  const context = await contextFor(options.device?.at(-1), options);
  const [device] = context.devices;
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

async function build(files: readonly string[], options: Options): Promise<void> {
  const { bundle, module, check, watch } = options;
  if (module !== undefined) {
    const { buildModule } = await import('./module.js');
    return buildModule(module, files, options, () => contextsFor(options));
  }
  if (check ?? watch) throw new Error('--check and --watch go with --module.');
  return bundle === undefined ? buildLibrary(files, options) : buildBundle(bundle, files, options);
}

export function buildCommand(): Command {
  return addCompileFlags(new Command('build'))
    .description('compile OpenCL C files into a typed module, a bundle or a program library')
    .argument(
      '<file...>',
      'each is one program, but for a module they are one together; a bundle also takes SPIR-V, binaries and bundles',
    )
    .option(
      '--device <device>',
      'an id, a type, or part of a name (default: the best device); for a bundle or a module, repeat it',
      collect,
    )
    .option(
      '--library <folder>',
      "where to store (default: CLHOST_LIBRARY_ROOT, else the user's cache)",
    )
    .option('--command <command>', "an external compiler, in place of the driver's")
    .addOption(
      new Option(
        '--module <file>',
        'write a .ts or .js module that holds the program, its types and its structs',
      ).conflicts('bundle'),
    )
    .addOption(
      new Option(
        '--check',
        'write nothing, and fail if the module is missing or out of date',
      ).conflicts('watch'),
    )
    .option('--watch', 'write the module again whenever a source or a header changes')
    .option('--bundle <file>', 'write a bundle: the files, and a native image of each source')
    .option('--no-native', 'leave native images out of the bundle or the module')
    .option('--link-flags <flags>', "the linker options of the bundle's images")
    .option(
      '--constant <name=id>',
      'name a specialization constant of the SPIR-V files',
      collectConstant,
    )
    .option('--require <extension>', "an extension that the bundle's images need", collect)
    .option('--json', 'print the outcome as JSON')
    .action(build);
}
