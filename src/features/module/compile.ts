/** Builds a module's program, to learn its kernels and to add native images to its bundle. */
import { normalize, sep } from 'node:path';
import { internal } from '../../base/internal.js';
import type { Program } from '../../build/program/index.js';
import type { Context } from '../../context/context.js';
import type { StoredImage } from '../../format/bundle-image.js';
import { packBundle } from '../../format/bundle.js';
import { BuildError } from '../../language/build-error.js';
import { formatDiagnostics, type Diagnostic } from '../../language/diagnostics.js';
import type { Signature } from '../../language/signature.js';
import { createBundle, registerBundle, type BundleInput } from '../bundle/index.js';
import { constantsOf, type Constants } from './constants.js';
import type { ModuleSources } from './sources.js';
import { structsOf, type StructDefinition } from './structs.js';

export interface CompiledModule {
  readonly bundle: Uint8Array;
  readonly kernels: readonly Signature[];
  readonly structs: readonly StructDefinition[];
  readonly constants: Constants;
  /** The compiler's, with their lines of source. */
  readonly warnings: string;
}

async function build(context: Context, images: readonly StoredImage[]): Promise<Program> {
  const bundle = await registerBundle(await packBundle(images));
  return bundle.program(context, bundle.kernels[0] ?? '');
}

/** A bundle's headers are named by the ends of their paths. */
function pathOf(name: string, { source, files, paths }: ModuleSources): string {
  if (name === source?.name && files.length === 1) return files[0] as string;
  const matches = paths.filter((path) => path.endsWith(sep + normalize(name)));
  return matches.sort((a, b) => a.length - b.length)[0] ?? name;
}

function show(diagnostics: readonly Diagnostic[], sources: ModuleSources): Promise<string> {
  const located = diagnostics.map((item) => ({ ...item, file: pathOf(item.file, sources) }));
  return formatDiagnostics(located, { file: '', source: '' });
}

const once = '\n#pragma once // Added by clhost.\n';

/** Files that each compile alone may share a header that has no include guard. Joined, it needs one. */
function withGuards(image: StoredImage, { diagnostics }: BuildError): StoredImage | undefined {
  const redefining = diagnostics.filter(({ message }) => message.includes('redefinition'));
  const guarded = Object.entries(image.headers).flatMap(([name, text]) =>
    !text.endsWith(once) && redefining.some(({ file }) => normalize(file) === normalize(name))
      ? [[name, text + once] as const]
      : [],
  );
  if (guarded.length === 0) return undefined;
  return { ...image, headers: { ...image.headers, ...Object.fromEntries(guarded) } };
}

/** A driver may have printed a count of the errors that the guards then mended. */
function guardNotes({ headers = {} }: Partial<StoredImage> = {}): Diagnostic[] {
  const message = 'this header has no include guard, so the build was repeated with `#pragma once`';
  return Object.keys(headers)
    .filter((file) => headers[file]?.endsWith(once))
    .map((file) => ({ file, line: 1, column: 1, severity: 'note', message }));
}

async function buildSource(
  context: Context,
  image: StoredImage,
  sources: ModuleSources,
): Promise<[StoredImage, Program]> {
  try {
    return [image, await build(context, [image])];
  } catch (error) {
    if (!(
      error instanceof BuildError && error.diagnostics.some(({ severity }) => severity === 'error')
    ))
      throw error;
    const guarded = sources.files.length > 1 && withGuards(image, error);
    if (guarded) return buildSource(context, guarded, sources);
    const headline = `${image.name} did not build for ${context.devices[0].name}`;
    throw new BuildError(error.status, headline, error.log, await show(error.diagnostics, sources));
  }
}

/** The first context's device gives the types. With `native`, each context adds an image for its own. */
export async function compileModule(
  sources: ModuleSources,
  contexts: readonly [Context, ...Context[]],
  native: boolean,
): Promise<CompiledModule> {
  const [context, ...more] = contexts;
  const [source, program] = sources.source
    ? await buildSource(context, sources.source, sources)
    : [undefined, await build(context, sources.others)];
  const names = Object.keys(program.kernels).sort();
  if (names.length === 0)
    throw new TypeError(`${sources.files.join(', ')}: there is no kernel to put into a module.`);
  const stranger = sources.others.find(
    ({ kernels }) => kernels.length > 0 && kernels.toSorted().join() !== names.join(),
  );
  if (stranger) {
    throw new TypeError(
      `${stranger.name} has the kernels ${stranger.kernels.join(', ')}, but the program has ${names.join(', ')}. Make a module for each.`,
    );
  }
  const images = [source ?? [], sources.others]
    .flat()
    .map((image) => ({ ...image, kernels: names }));
  const inputs: BundleInput[] = [{ code: await packBundle(images) }];
  if (source && native) {
    const built = await Promise.all(
      more.map(async (other) => (await buildSource(other, source, sources))[1]),
    );
    for (const each of [program, ...built])
      inputs.push({ code: (await each.binaries())[0], name: source.name, kernels: names });
  }
  const kernels = names.map((name) => ({
    ...program[internal].parts[0]?.kernels.get(name)?.signature,
    name,
    parameters: program.kernel(name).parameters,
  }));
  return {
    bundle: await createBundle(inputs),
    kernels,
    structs: structsOf(kernels),
    constants: source ? await constantsOf(source) : new Map(),
    warnings: await show([...guardNotes(source), ...program.diagnostics], sources),
  };
}
