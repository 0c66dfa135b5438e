/** clhost as a contender: the checked public API, with default settings. */
import { createContext, type Device } from 'clhost';
import { width } from './cases.js';
import { kernelsPath, type Contender } from './contender.js';

export async function startRuntime(device: Device): Promise<Contender> {
  const context = await createContext({ devices: [device] });
  const { mix_in: mixIn } = (await context.buildFile(kernelsPath)).kernels;
  if (!mixIn) throw new Error(`${kernelsPath} has no kernel mix_in.`);
  const state = context.allocate(Uint32Array, width);
  const weights = await context.upload(Uint32Array.from({ length: width }, (_, i) => i + 1));
  return {
    name: 'clhost',
    async round(benchmark) {
      await state.fill(0);
      const start = performance.now();
      await benchmark.run({ context, mixIn, state, weights }, benchmark.count);
      const seconds = (performance.now() - start) / 1000;
      return { seconds, state: [...(await state.read())] };
    },
    close: () => context.close(),
  };
}
