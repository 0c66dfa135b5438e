import { Command } from 'commander';
import { BuildError, createContext, getDevice, type BuildOptions, type Context } from '../index.js';
import { collectConstant, writeBundle, type BundleFlags } from './bundle.js';
import { addCompileFlags, buildOptionsOf, collect } from './compile-flags.js';

interface Options extends BundleFlags {
  readonly device?: readonly string[];
  readonly bundle?: string;
  readonly native: boolean;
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

async function buildBundle(
  path: string,
  files: readonly string[],
  options: Options,
): Promise<void> {
  const { device: wanted = [undefined], native, json } = options;
  const contexts = native ? await Promise.all(wanted.map((name) => contextFor(name, options))) : [];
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
    throw new Error('--link-flags, --constant, --require and --no-native go with --bundle.');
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

export function buildCommand(): Command {
  return addCompileFlags(new Command('build'))
    .description('compile OpenCL C files into a program library, or into a bundle')
    .argument(
      '<file...>',
      'each file is one program; a bundle also takes SPIR-V, binaries and bundles',
    )
    .option(
      '--device <device>',
      'an id, a type, or part of a name (default: the best device); for a bundle, repeat it',
      collect,
    )
    .option(
      '--library <folder>',
      "where to store (default: CLHOST_LIBRARY_ROOT, else the user's cache)",
    )
    .option('--command <command>', "an external compiler, in place of the driver's")
    .option('--bundle <file>', 'write a bundle: the files, and a native image of each source')
    .option('--no-native', 'leave native images out of the bundle, which then needs no device')
    .option('--link-flags <flags>', "the linker options of the bundle's images")
    .option(
      '--constant <name=id>',
      'name a specialization constant of the SPIR-V files',
      collectConstant,
    )
    .option('--require <extension>', "an extension that the bundle's images need", collect)
    .option('--json', 'print the outcome as JSON')
    .action((files: string[], options: Options) =>
      options.bundle === undefined
        ? buildLibrary(files, options)
        : buildBundle(options.bundle, files, options),
    );
}
