/** `clhost build --bundle`. */
import { statSync } from 'node:fs';
import { InvalidArgumentError } from 'commander';
import {
  createBundle,
  registerBundle,
  type BundleImage,
  type Context,
  type BundleInput,
} from '../index.js';
import { buildOptionsOf, type CompileFlags } from './compile-flags.js';

export interface BundleFlags extends CompileFlags {
  readonly linkFlags?: string;
  readonly constant?: Readonly<Record<string, number>>;
  readonly require?: readonly string[];
}

export function collectConstant(
  text: string,
  earlier: Record<string, number> = {},
): Record<string, number> {
  const [, name, id] = /^(\w+)=(\d+)$/.exec(text) ?? [];
  if (!name)
    throw new InvalidArgumentError(
      'Write a name and the id that SPIR-V has for it, as in WIDTH=0.',
    );
  return { ...earlier, [name]: Number(id) };
}

export function inputOptionsOf(flags: BundleFlags): BundleInput {
  const { linkFlags, constant: constants, require: extensions } = flags;
  return { ...buildOptionsOf(flags), linkFlags, constants, requires: { extensions } };
}

/** The file itself, and a native image of each source in it for each context. */
async function imagesOf(input: BundleInput, contexts: readonly Context[]): Promise<BundleInput[]> {
  const code = await createBundle([input]);
  const bundle = await registerBundle(code);
  const { images } = bundle;
  const natives: BundleInput[] = [];
  const compiled = new Set<string>();
  for (const { name, kernels } of images.filter(({ format }) => format === 'source')) {
    for (const context of contexts) {
      const program = await bundle.program(context, kernels[0] ?? '');
      if (program.log) console.error(program.log);
      for (const kernel of Object.keys(program.kernels)) compiled.add(kernel);
      const [binary] = await program.binaries();
      natives.push({ code: binary, name, kernels });
    }
  }
  // A source takes its list of kernels from the compiler. A bundle, with several images, has its lists already.
  if (images.length > 1 || natives.length === 0) return [{ code }, ...natives];
  return [input, ...natives].map((image) => ({ ...image, kernels: [...compiled] }));
}

export async function writeBundle(
  path: string,
  files: readonly string[],
  contexts: readonly Context[],
  flags: BundleFlags,
): Promise<readonly BundleImage[]> {
  // Someone who forgets the bundle's name, as in `--bundle a.cl b.cl`, must not lose a source.
  const isFolder = statSync(path, { throwIfNoEntry: false })?.isDirectory();
  if (isFolder || /^$|\.(cl|h|spv|bc|ptx|aocx)$/i.test(path))
    throw new Error(`--bundle takes the file to write, such as kernels.bundle, and not '${path}'.`);
  const options = inputOptionsOf(flags);
  const inputs: BundleInput[] = [];
  for (const file of files) inputs.push(...(await imagesOf({ file, ...options }, contexts)));
  const bytes = await createBundle(inputs);
  const { images } = await registerBundle(bytes);
  for (const [name, id] of Object.entries(options.constants ?? {})) {
    if (images.some((image) => image.constants[name] === id)) continue;
    throw new Error(`--constant ${name}=${id}: no SPIR-V file has a constant with that id.`);
  }
  const { replaceFile } = await import('../features/module/index.js');
  await replaceFile(path, bytes);
  return images;
}
