/** A server may start a worker for each job, so what one leaves behind adds up. */
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { evaluate, root } from '../../support/child.js';
import { folderWith } from '../../support/folders.js';
import { needs } from '../../support/prerequisites.js';

needs('Linux');

const job = `
  import { createContext } from ${JSON.stringify(join(root, 'dist/src/index.js'))};
  const context = await createContext();
  const { kernels } = await context.build('kernel void next(global int *x) { x[get_global_id(0)]++; }');
  await kernels.next({ global: 64 }, context.allocate('int', 64));
  await context.close();`;

test('a worker that has ended leaves little on the C heap', async () => {
  const file = join(folderWith({ 'job.mjs': job }), 'job.mjs');
  const bytesPerWorker = await evaluate(`
    import { once } from 'node:events';
    import { Worker } from 'node:worker_threads';
    import koffi from 'koffi';
    const result = koffi.struct({ fields: koffi.array('size_t', 10, 'Array') });
    const mallinfo = koffi.load(null).func('mallinfo2', result, []);
    async function heapAfter(workers) {
      while (workers-- > 0) await once(new Worker(${JSON.stringify(file)}, { execArgv: [] }), 'exit');
      gc();
      const { 4: mapped, 7: inUse } = mallinfo().fields;
      return mapped + inUse;
    }
    const before = await heapAfter(5);
    console.log(((await heapAfter(15)) - before) / 15);`);
  expect(bytesPerWorker).toBeLessThan(200_000);
});
