/** The first step of a build: what is to be compiled, and under which key it is kept. */
import type { CompileRequest } from '../../language/toolchain.js';
import { asserts, readyToCompile, withAsserts } from '../devicelib/asserts.js';
import { recipeFor, type Recipe } from '../library/index.js';
import { modeOf } from '../../settings/index.js';
import { withDeviceLibraries } from './device-library.js';
import type { Build } from './pipeline.js';

interface Prepared {
  /** What the key is made of. */
  readonly keyed: CompileRequest;
  /** What a compiler gets. Its source differs if the program asserts. */
  readonly request: CompileRequest;
  readonly recipe: Recipe;
}

export async function prepare(build: Build): Promise<Prepared> {
  const { owner, device, file, devices } = build;
  const { compileCommand = '' } = owner.settings;
  const plain = await recipeFor(device, build.request, compileCommand);
  const { inclusions } = plain.headers;
  const asserting = await withAsserts(build.request, inclusions, file);
  const request = await withDeviceLibraries(asserting, inclusions, devices);
  if (request === build.request) return { keyed: request, request, recipe: plain };
  const recipe = await recipeFor(device, request, compileCommand);
  const compiles =
    modeOf(owner.settings).compiles && (device.info.compilerAvailable || compileCommand);
  if (asserts(request) && !compiles) {
    const { storedRecipe } = await import('../devicelib/assert-migration.js');
    return {
      keyed: request,
      request,
      recipe: await storedRecipe(device, request, recipe, owner.settings),
    };
  }
  const unseen = [compileCommand, ...recipe.environment].join(' ');
  return { keyed: request, request: await readyToCompile(request, unseen), recipe };
}
