/** The generated programs of each context. Each is built once, through the program library. */
import { needsUnoptimizedCode } from '../base/quirks.js';
import { BuildError, type Context, type Device, type Program } from '../index.js';
import type { Shape } from './shapes.js';

export interface Recipe {
  readonly shape: Shape;
  /** Tells it from other programs of that shape, and is much quicker to make than the source. */
  readonly key: string;
  source(): string;
  /** The user's code in it, which a failed build is blamed on. */
  readonly expressions?: readonly string[];
}

export interface Build {
  readonly ready: Promise<Program>;
  /** Set once it is ready. */
  program?: Program;
}

/** Marks the line that does not compile if an expression gives a fraction for an integer result. */
export const wholeNumberCheck = '| 0; // Only an integer passes.';

/** For each shape. Beyond it the oldest is left to the garbage collector, and stays in the library. */
const mostPrograms = 256;

/** A shape belongs to one device, so it stands for that too. */
const caches = new WeakMap<Context, WeakMap<Shape, Map<string, Build>>>();

/** The user has never seen the generated source, so its lines would tell them nothing. */
function inUserTerms(error: BuildError, caller: string, source: string, code: string): BuildError {
  const lines = source.split('\n');
  const reasons = error.diagnostics
    .filter(({ severity }) => severity === 'error')
    .map(({ line, message }) =>
      lines[line - 1]?.includes(wholeNumberCheck)
        ? "it gives a floating-point number, but its operands are integers. State the result's " +
          'type, as in { type: Float32Array }'
        : message,
    );
  if (reasons.length === 0) return error;
  const headline = `${caller}: ${code} does not compile: ${[...new Set(reasons)].join('; ')}.`;
  return new BuildError(error.status, headline, error.log, '');
}

export const hasDoubles = ({ info }: Device): boolean => !!info.doubleFpConfig?.length;

function start(context: Context, device: Device, caller: string, recipe: Recipe): Promise<Program> {
  const source = recipe.source();
  if (/\bdouble\b/.test(source) && !hasDoubles(device)) {
    throw new TypeError(`${caller}: ${device.name} has no doubles. Use Float32Array.`);
  }
  const code = recipe.expressions?.map((text) => `'${text}'`).join(' or ');
  // A warning would be about lines that the user has never seen.
  const flags = needsUnoptimizedCode(device.platform.name) ? '-w -cl-opt-disable' : '-w';
  return context.build(source, { devices: [device], flags }).catch((error: unknown) => {
    throw code && error instanceof BuildError ? inUserTerms(error, caller, source, code) : error;
  });
}

export function buildOnce(context: Context, device: Device, caller: string, recipe: Recipe): Build {
  const { shape, key } = recipe;
  const known = caches.get(context)?.get(shape)?.get(key);
  if (known) return known;

  const shapes = caches.get(context) ?? new WeakMap<Shape, Map<string, Build>>();
  const builds = shapes.get(shape) ?? new Map<string, Build>();
  const build: Build = { ready: start(context, device, caller, recipe) };
  caches.set(context, shapes.set(shape, builds.set(key, build)));
  if (builds.size > mostPrograms) builds.delete(builds.keys().next().value as string);
  build.ready.then(
    (program) => (build.program = program),
    () => builds.delete(key),
  );
  return build;
}
