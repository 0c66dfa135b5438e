import { createContext } from 'clhost';
import { matmul } from 'clhost/algorithms';
import { enqueueNative } from 'clhost/interop';
import koffi from 'koffi';
import { expect, test } from 'vitest';
import { needs } from '../../support/prerequisites.js';
import { randomNumbers, upload } from './arrays.js';

needs('CLBlast');

test('CLBlast, called as a foreign command, gives what matmul gives', async () => {
  const sgemm = koffi.load('libclblast.so.1').func(`int CLBlastSgemm(
    int layout, int transposeA, int transposeB, size_t m, size_t n, size_t k, float alpha,
    void *a, size_t offsetA, size_t strideA, void *b, size_t offsetB, size_t strideB, float beta,
    void *c, size_t offsetC, size_t strideC, void *queue, void *event)`);
  const [rowMajor, asItIs, m, n, k] = [101, 111, 70, 100, 90];
  const context = await createContext();
  const whole = (length) => randomNumbers(length, length).map((x) => Math.round(8 * x));
  const a = await upload(context, 'float', whole(m * k), [m, k]);
  const b = await upload(context, 'float', whole(k * n), [k, n]);
  const c = context.allocate('float', m * n);
  void enqueueNative(context, { reads: [a, b], writes: [c] }, (queue, [a, b], [c]) => {
    const shape = [rowMajor, asItIs, asItIs, m, n, k];
    expect(sgemm(...shape, 1, a, 0, k, b, 0, n, 0, c, 0, n, BigUint64Array.of(queue), null)).toBe(
      0,
    );
  });
  expect(await matmul(a, b).read()).toEqual(await c.read());
  await context.close();
});
