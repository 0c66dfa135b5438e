/** clhost as a contender: the checked public API, with default settings but for the library. */
import { createContext, type Context, type Device, type Program } from 'clhost';
import { width, type Case, type Fixture } from './cases.js';
import { kernelsPath, type Contender, type Round } from './contender.js';

export async function createFixture(context: Context, program: Program): Promise<Fixture> {
  const state = context.allocate(Uint32Array, width);
  const weights = await context.upload(Uint32Array.from({ length: width }, (_, i) => i + 1));
  return { context, mixIn: program.kernel('mix_in'), state, weights };
}

export async function runRound(fixture: Fixture, benchmark: Case): Promise<Round> {
  await fixture.state.fill(0);
  await benchmark.before?.(fixture);
  const start = performance.now();
  await benchmark.run(fixture, benchmark.count);
  const seconds = (performance.now() - start) / 1000;
  return { seconds, state: [...(await (benchmark.after?.(fixture) ?? fixture.state.read()))] };
}

export async function startRuntime(device: Device): Promise<Contender<Case>> {
  const context = await createContext({ devices: [device], libraryRoot: false });
  const fixture = await createFixture(context, await context.buildFile(kernelsPath));
  return {
    name: 'clhost',
    round: (benchmark) => runRound(fixture, benchmark),
    close: () => context.close(),
  };
}
