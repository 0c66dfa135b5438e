/** clhost as a contender whose `buildFile` is timed. The case only shows that the program works. */
import { createContext, type Context, type Device, type Program } from 'clhost';
import type { Case } from '../cases.js';
import type { Contender } from '../contender.js';
import { createFixture, runRound } from '../runtime.js';
import { buildOptions } from './source.js';

export interface Plan {
  readonly name: string;
  readonly libraryRoot: string;
  /** Where each program must come from. */
  readonly origin: Program['origin'];
  /** Gives the path of a round's source. */
  readonly source: () => string | Promise<string>;
}

export function contextWithLibrary(device: Device, libraryRoot: string): Promise<Context> {
  return createContext({
    devices: [device],
    compilerMode: 'online',
    libraryRoot,
    shippedLibraries: [],
  });
}

export function builder(
  device: Device,
  { name, libraryRoot, origin, source }: Plan,
): Contender<Case> {
  return {
    name,
    async round(benchmark) {
      const path = await source();
      // `dispose` would leave releases running into the next measurement. Closing waits for them.
      await using context = await contextWithLibrary(device, libraryRoot);
      const start = performance.now();
      const program = await context.buildFile(path, buildOptions);
      const seconds = (performance.now() - start) / 1000;
      if (program.origin !== origin) {
        throw new Error(`${name}: the origin is '${program.origin}', not '${origin}'.`);
      }
      const { state } = await runRound(await createFixture(context, program), benchmark);
      return { seconds, state };
    },
    close: () => Promise.resolve(),
  };
}
