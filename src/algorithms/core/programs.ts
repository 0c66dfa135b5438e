/** The generated programs. Each is built once for a device of a context, through the program library. */
import { entryOf } from '../../base/maps.js';
import { misusesKnownValues, needsUnoptimizedCode } from '../../base/quirks.js';
import type { Context, Device, Program } from '../../index.js';
import { namesIn } from '../../language/reader/tokens.js';
import { Memo, memoized } from './memo.js';

export interface Build {
  readonly ready: Promise<Program>;
  /** Set once it is ready. */
  program?: Program;
}

export const hasDoubles = ({ info }: Device): boolean => !!info.doubleFpConfig?.length;

/** Whether its compiler takes inline PTX, in a version whose warps can vote. */
export const takesPtx = ({ info }: Device): boolean =>
  info.extensions.includes('cl_nv_compiler_options') && info.numericVersion !== undefined;

/** The text of one program, and its builds. */
export class Source {
  readonly #builds = new WeakMap<Context, Map<Device, Build>>();

  constructor(readonly text: string) {}

  buildFor(context: Context, device: Device, caller: string): Build {
    return this.#builds.get(context)?.get(device) ?? this.#start(context, device, caller);
  }

  #start(context: Context, device: Device, caller: string): Build {
    const names = hasDoubles(device) ? undefined : namesIn([this.text]);
    if (names?.has('double') || names?.has('double2')) {
      throw new TypeError(`${caller}: ${device.name} has no doubles. Use Float32Array.`);
    }
    const flags: string[] = [];
    if (needsUnoptimizedCode(device.platform.name)) flags.push('-cl-opt-disable');
    if (misusesKnownValues(device.name)) flags.push('-DHIDES_VALUES');
    // The log would be about lines that the user has never seen.
    const options = { devices: [device], flags, guard: false, onLog: (): void => undefined };
    const build: Build = { ready: context.build(this.text, options) };
    const builds = entryOf(this.#builds, context, () => new Map<Device, Build>());
    builds.set(device, build);
    build.ready.then(
      (program) => (build.program = program),
      () => builds.delete(device),
    );
    return build;
  }
}

/** Variants that come to the same text share their builds. */
const sources = new Memo<Source>();

/** A family of programs: `write` gives the text of each variant. See `memoized` for what a variant may hold. */
export function template<Variant extends object>(
  write: (variant: Variant) => string,
): (variant: Variant) => Source {
  return memoized((variant: Variant) => {
    const text = write(variant);
    return sources.get([text], () => new Source(text));
  });
}

/** `#define`s for the constants that a kernel file asks for. */
export function constants(values: Readonly<Record<string, number | boolean>>): string {
  return Object.entries(values)
    .map(([name, value]) => `#define ${name} ${Number(value)}\n`)
    .join('');
}

/** Names for the types that a kernel file asks for. They are macros, since a parameter behind a `typedef` costs a second build. */
export function typedefs(types: Readonly<Record<string, string>>): string {
  return Object.entries(types)
    .map(([name, type]) => `#define ${name} ${type}\n`)
    .join('');
}
