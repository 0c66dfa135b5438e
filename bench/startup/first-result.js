// A whole program, as bench.ts starts it. It is JavaScript so that no compiler adds to its time.
import { createContext } from 'clhost';

const context = await createContext();
const { kernels } = await context.buildFile(process.argv[2]);
const weights = await context.upload(Uint32Array.from({ length: 64 }, (_, i) => i + 1));
const state = context.allocate(Uint32Array, 64);
kernels.mix_in({ global: 64 }, state, weights, 1, 31);
console.log((await state.read()).join(' '));
