/** CLBlast's SGEMM on clhost's buffers and queue. */
import type { Context } from 'clhost';
import { enqueueNative } from 'clhost/interop';
import koffi, { type LibraryHandle } from 'koffi';
import type { Multiply } from './product.js';

const rowMajor = 101;
const asItIs = 111;

const libraries: Partial<Record<NodeJS.Platform, string>> = {
  darwin: 'libclblast.dylib',
  win32: 'clblast.dll',
};

function load(): LibraryHandle {
  try {
    return koffi.load(libraries[process.platform] ?? 'libclblast.so.1');
  } catch (cause) {
    const advice = 'Install it (on Debian: apt install libclblast1).';
    throw new Error(`Cannot load CLBlast. ${advice}\n${(cause as Error).message}`, { cause });
  }
}

export function clblastProduct(context: Context): Multiply {
  const sgemm = load().func(`int CLBlastSgemm(
    int layout, int transposeA, int transposeB, size_t m, size_t n, size_t k, float alpha,
    void *a, size_t offsetA, size_t strideA, void *b, size_t offsetB, size_t strideB, float beta,
    void *c, size_t offsetC, size_t strideC, void *queue, void *event)`);

  return (n, a, b, c) =>
    enqueueNative(context, { name: 'sgemm', reads: [a, b], writes: [c] }, (queue, [a, b], [c]) => {
      const shape = [rowMajor, asItIs, asItIs, n, n, n];
      const queuePointer = BigUint64Array.of(queue);
      const status: unknown = sgemm(...shape, 1, a, 0, n, b, 0, n, 0, c, 0, n, queuePointer, null);
      if (status !== 0) throw new Error(`CLBlastSgemm failed with status ${String(status)}.`);
    });
}
