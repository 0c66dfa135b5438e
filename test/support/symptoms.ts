/** Traits of a driver that no query tells, found by trying. docs/tested-drivers.md says who has them. */
import { createContext } from 'clhost';

const source = `kernel void count(int rounds, global float *x) {
  for (int i = 0; i < rounds; i++) x[0] = x[0] * 0.5f + 1;
}`;

/** Tries it once, on the default device. */
function symptom(find) {
  let found;
  async function run() {
    const context = await createContext();
    const { count } = (await context.build(source)).kernels;
    const cell = () => context.allocate(Float32Array, 1);
    const launch = (rounds, queue) => count({ global: 1, queue }, rounds, cell());
    await launch(1);
    return find(launch, context).finally(() => context.close());
  }
  return () => (found ??= run());
}

/** Machine code takes about a millisecond for this. */
export const interpretsKernels = symptom(async (launch) => {
  for (let attempt = 0; attempt < 3; attempt++) {
    const start = performance.now();
    await launch(200_000);
    if (performance.now() - start < 80) return false;
  }
  return true;
});

/** A long kernel on one queue holds up a read on another. */
export const runsOneCommandAtOnce = symptom(async (launch, context) => {
  if (await interpretsKernels()) return true;
  for (let attempt = 0; attempt < 3; attempt++) {
    const other = context.allocate(Int32Array, 1);
    await context.finish();
    const long = launch(50_000_000);
    await new Promise((resolve) => setTimeout(resolve, 10));
    await other.read({ queue: context.createQueue() });
    if (long.status !== 'pending') return true;
  }
  return false;
});

/** For a test's `skip`. */
export async function skipIfInterpreted(skip, consequence) {
  skip(await interpretsKernels(), `the driver interprets kernels, ${consequence}`);
}
