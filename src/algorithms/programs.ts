/** The generated programs of each context. Each is built once, through the program library. */
import { entryOf } from '../base/maps.js';
import { needsUnoptimizedCode } from '../base/quirks.js';
import { BuildError, type Context, type Device, type Program } from '../index.js';
import { namesIn } from '../language/reader/tokens.js';
import type { Tiling } from './core/tilings.js';

/** Parts that are compared by identity. Joining and hashing them would take as long as a launch. */
export type Key = readonly unknown[];

/** How to generate one program. */
export interface Template {
  readonly shape: Tiling;
  /** Tells it from other programs of that shape, and is much quicker to make than the source. */
  readonly key: Key;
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

/** Beyond it a context's programs are left to the garbage collector. They stay in the library. */
const mostPrograms = 512;

/** A tree, in which the parts of a key lead to its build. */
class Branch extends Map<unknown, Branch> {
  build: Build | undefined;

  follow(part: unknown): Branch {
    return entryOf(this, part, newBranch);
  }
}

const newBranch = (): Branch => new Branch();
const caches = new WeakMap<Context, { readonly root: Branch; count: number }>();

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

function start(
  context: Context,
  device: Device,
  caller: string,
  template: Template,
): Promise<Program> {
  const source = template.source();
  if (!hasDoubles(device) && namesIn([source]).has('double')) {
    throw new TypeError(`${caller}: ${device.name} has no doubles. Use Float32Array.`);
  }
  const code = template.expressions?.map((text) => `'${text}'`).join(' or ');
  // A warning would be about lines that the user has never seen.
  const flags = needsUnoptimizedCode(device.platform.name) ? '-w -cl-opt-disable' : '-w';
  return context.build(source, { devices: [device], flags }).catch((error: unknown) => {
    throw code && error instanceof BuildError ? inUserTerms(error, caller, source, code) : error;
  });
}

export function buildOnce(
  context: Context,
  device: Device,
  caller: string,
  template: Template,
): Build {
  const { shape, key } = template;
  const cache = entryOf(caches, context, () => ({ root: new Branch(), count: 0 }));
  let branch = cache.root.follow(device).follow(shape.group).follow(shape.items);
  for (const part of key) branch = branch.follow(part);
  if (branch.build) return branch.build;

  if (++cache.count > mostPrograms) caches.delete(context);
  const build: Build = (branch.build = { ready: start(context, device, caller, template) });
  build.ready.then(
    (program) => (build.program = program),
    () => (branch.build = undefined),
  );
  return build;
}
