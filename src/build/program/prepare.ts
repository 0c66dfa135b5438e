/** The first step of a build: what is to be compiled, and under which key it is kept. */
import type { CompileRequest } from '../../language/toolchain.js';
import { readyToCompile, withAsserts } from '../devicelib/asserts.js';
import { recipeFor, type Recipe } from '../library/index.js';
import { withDeviceLibraries } from './device-library.js';
import type { Build } from './pipeline.js';

export async function prepare(build: Build): Promise<{ request: CompileRequest; recipe: Recipe }> {
  const { owner, device, file, devices } = build;
  const { compileCommand = '' } = owner.settings;
  const plain = await recipeFor(device, build.request, compileCommand);
  const { inclusions } = plain.headers;
  const asserting = await withAsserts(build.request, inclusions, file);
  const request = await withDeviceLibraries(asserting, inclusions, devices);
  if (request === build.request) return { request, recipe: plain };
  return {
    request: await readyToCompile(request, [compileCommand, ...plain.environment].join(' ')),
    recipe: await recipeFor(device, request, compileCommand),
  };
}
