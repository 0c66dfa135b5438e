// The program of first-result.js, with its kernels in a module.
import { pathToFileURL } from 'node:url';
import { createContext } from 'clhost';

const { load } = await import(pathToFileURL(process.argv[2]).href);
const context = await createContext();
const { kernels } = await load(context);
const weights = await context.upload(Uint32Array.from({ length: 64 }, (_, i) => i + 1));
const state = context.allocate(Uint32Array, 64);
kernels.mix_in({ global: 64 }, state, weights, 1, 31);
console.log((await state.read()).join(' '));
