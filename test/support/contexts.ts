import { setImmediate } from 'node:timers/promises';
import { createContext } from 'clhost';
import { afterAll, describe } from 'vitest';

/** Declares tests once for each route, with a context on the best device and `source` built in it. */
export function onBothRoutes(name, source, declare) {
  describe.each(['system', 'direct'])(`${name} (%s loader)`, async (loader) => {
    const context = await createContext({ loader });
    const program = await context.build(source);
    afterAll(() => context.close());
    declare({ loader, context, program, kernels: program.kernels });
  });
}

/** `spin` keeps the device busy for some tenths of a second, then adds 1. A slow device sets `SPIN`. */
export const basics = `
  kernel void saxpy(float a, global const float *x, global float *y) {
    size_t i = get_global_id(0);
    y[i] += a * x[i];
  }
  kernel void shift(int k, global int *y) {
    size_t i = get_global_id(0);
    y[i] = y[i] * 2 + k;
  }
  kernel void spin(global int *y) {
    float x = y[0];
    for (int i = 0; i < ${process.env.SPIN ?? 50_000_000}; i++) x = x * 0.5f + 1;
    y[0] += x > 0;
  }`;

export async function collectGarbage() {
  for (let round = 0; round < 3; round++) {
    await setImmediate();
    globalThis.gc();
  }
  await setImmediate();
}

export function detach(array) {
  structuredClone(array.buffer, { transfer: [array.buffer] });
  return array;
}
