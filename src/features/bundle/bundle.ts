import { types } from 'node:util';
import { OpenCLError } from '../../../ffi/index.js';
import { readWholeFile } from '../../base/files.js';
import { checkOptions, checkSignal, checkText, description, mismatch } from '../../base/input.js';
import { internal, showAs } from '../../base/internal.js';
import { entryOf } from '../../base/maps.js';
import { readConstants } from '../../build/program/constants.js';
import {
  createProgram,
  Once,
  pathText,
  readCompileOptions,
  readDevices,
  type BuildOptions,
  type Loaded,
  type Program,
} from '../../build/program/index.js';
import { readGuard } from '../../build/program/guarding.js';
import type { Kernel } from '../../build/program/kernel.js';
import type { Kernels } from '../../build/program/typed.js';
import { Context } from '../../context/context.js';
import type { BundleImage } from '../../format/bundle-image.js';
import { unpackBundle } from '../../format/bundle.js';
import type { Struct } from '../../language/struct.js';
import { normalOptions } from '../../language/toolchain.js';
import type { Device } from '../../runtime/device/index.js';
import { readStructs } from '../../runtime/kernel/structs.js';
import { Catalog, type KernelSet } from './catalog.js';
import { Selector, type BundleSelection } from './selection.js';
import { readSwitches, substituteFor, type Switches } from './switches.js';

const optionNames = [
  'flags',
  'defines',
  'constants',
  'structs',
  'guard',
  'devices',
  'signal',
] as const;

/** `flags` and `defines` are added to an image's own. */
export type BundleOptions = Pick<
  BuildOptions,
  'flags' | 'defines' | 'constants' | 'structs' | 'guard' | 'devices' | 'signal'
>;

/** One set in one context, with one choice of options. */
interface Variant {
  readonly selector: Selector;
  readonly structs: readonly Struct[];
  readonly once: Once<Program>;
  program?: Program;
}

/** Images of kernels, of which each device gets the best. Its kernels' names are its own. */
export class Bundle<Known extends Kernels = Kernels> implements Disposable {
  /** The names that its images list. */
  readonly kernels: readonly string[];
  readonly images: readonly BundleImage[];
  #catalog: Catalog | undefined;
  #variants = new WeakMap<Context, Map<KernelSet, Map<string, Variant>>>();
  readonly #switches: Switches;

  constructor(catalog: Catalog, switches: Switches) {
    this.kernels = Object.freeze(catalog.kernels);
    this.images = Object.freeze(catalog.candidates.map(({ summary }) => summary));
    this.#catalog = catalog;
    this.#switches = switches;
  }

  /** The kernel, built for the context. All who ask with the same options share one build. */
  async kernel<Name extends keyof Known & string>(
    context: Context,
    name: Name,
    options?: BundleOptions,
  ): Promise<Known[Name]> {
    const kernel: Kernel = (await this.#program('kernel', context, name, options)).kernel(name);
    return kernel as Known[Name];
  }

  /** The shared program that has the kernel, and the others of its image. It lasts until the context closes. */
  async program(
    context: Context,
    name: keyof Known & string,
    options?: BundleOptions,
  ): Promise<Program<Known>> {
    return this.#program('program', context, name, options) as Promise<Program<Known>>;
  }

  /** Which image each device gets for a kernel, and why not the others. It builds nothing. */
  explain(context: Context, name: string, options?: BundleOptions): BundleSelection[] {
    const { selector } = this.#variant('explain', context, name, options);
    return selector.options.devices.map((device) => selector.explain(device));
  }

  /** Lets go of the images and of what was built. Kernels that were asked for before still work. */
  unregister(): void {
    this.#catalog = undefined;
    this.#variants = new WeakMap();
  }

  [Symbol.dispose](): void {
    this.unregister();
  }

  get [description](): string {
    return 'a bundle';
  }

  #program(
    caller: string,
    context: Context,
    name: string,
    options?: BundleOptions,
  ): Program | Promise<Program> {
    const variant = this.#variant(caller, context, name, options);
    const { selector, structs, once, program } = variant;
    const waiting = checkSignal(options?.signal, caller);
    context[internal].assertOpen(caller);
    if (program && !program.disposed) return program;
    if (program) once.forget();
    variant.program = undefined;
    return once.get(waiting, async (signal) => {
      const forDevice = (device: Device): Promise<Loaded> => selector.load(device, signal);
      const source = { name, forDevice, ...selector.sources };
      const { devices, guard } = selector.options;
      const given = { devices, structs, guard, signal };
      return (variant.program = await createProgram(context, caller, given, () => source));
    });
  }

  #variant(caller: string, context: Context, name: string, options: unknown): Variant {
    if (!(context instanceof Context)) throw mismatch(caller, 'a context', context);
    const catalog = this.#catalog;
    if (!catalog) {
      const message = `${caller}: the bundle was unregistered. Register it again`;
      throw new OpenCLError('CL_INVALID_KERNEL_NAME', message);
    }
    const set = catalog.setOf(checkText(name, `${caller}: the name`));
    const sets = entryOf(this.#variants, context, () => new Map<KernelSet, Map<string, Variant>>());
    const variants = entryOf(sets, set, () => new Map<string, Variant>());
    const known = options === undefined && variants.get('');
    if (known) return known;

    const checked = checkOptions(options, optionNames, caller);
    const given = readCompileOptions(checked, caller);
    if (given.includePaths.length > 0)
      throw new TypeError(`${caller}: a bundle has its headers, and takes no -I.`);
    const constants = readConstants(checked.constants, caller).filter(([constant]) =>
      catalog.concerns(set, constant),
    );
    const chosen = readDevices(context[internal], checked.devices, caller);
    const devices = context.devices.filter((device) => chosen.includes(device));
    readStructs(checked.structs, caller);
    const structs = [...((checked.structs ?? []) as Struct[])];
    const guard = readGuard(checked.guard, context.settings, caller);
    const key = [
      normalOptions(given),
      constants
        .map(([constant, value]) => `${constant}=${Object.is(value, -0) ? '-0' : String(value)}`)
        .join(),
      devices.length < context.devices.length
        ? devices.map((device) => context.devices.indexOf(device)).join()
        : '',
      structs.map(({ declaration }) => declaration).join(),
      guard === context.settings.guard ? '' : String(guard),
    ].join('\0');
    return entryOf(variants, key.replace(/\0+$/, ''), () => {
      const asked = { devices, words: given.words, constants, guard };
      const selector = new Selector(context[internal], set, asked, this.#switches);
      return { selector, structs, once: new Once<Program>() };
    });
  }
}

showAs(Bundle.prototype, 'Bundle', ['kernels', 'images']);

export async function register(input: unknown): Promise<Bundle> {
  const bytes = types.isUint8Array(input) ? input : undefined;
  if (!bytes && typeof input !== 'string' && !(input instanceof URL))
    throw mismatch('registerBundle', 'a path, a file URL or bytes', input);
  const switches = readSwitches();
  const subject = bytes ? 'The bundle' : pathText(input, 'registerBundle: the path');
  const images = await unpackBundle(
    bytes ?? (await readWholeFile(subject, 'registerBundle')),
    subject,
  );
  const substitute = await substituteFor(images);
  return new Bundle(new Catalog(substitute ? [substitute] : images, subject), switches);
}
