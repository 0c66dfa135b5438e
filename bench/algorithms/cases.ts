/** What is measured. Each case has a method of the same id in peers.py. */
import type { Context, Device, DeviceBuffer } from 'clhost';
import * as cl from 'clhost/algorithms';

export interface Data {
  readonly context: Context;
  /** Scrambled integers, and fractions made of their upper and lower bits. */
  readonly keys: DeviceBuffer<Uint32Array>;
  readonly x: DeviceBuffer<Float32Array>;
  readonly y: DeviceBuffer<Float32Array>;
  /** Room for results. */
  readonly out: DeviceBuffer<Float32Array>;
  readonly sorted: DeviceBuffer<Uint32Array>;
}

/** A result that is a new buffer is disposed of by the caller. */
export type Operation = (data: Data) => DeviceBuffer | Promise<DeviceBuffer | number>;

export const largeLength = ({ type }: Device): number => (type === 'gpu' ? 2 ** 26 : 10_000_000);

export function createData(context: Context, length: number): Data {
  const keys = cl.range(context, Uint32Array, length);
  for (let turn = 0; turn < 3; turn++) {
    cl.map('(keys ^ keys >> 16) * 0x45d9f3bU', { keys }, { into: keys });
  }
  const type = Float32Array;
  const x = cl.map('(keys >> 8) * 0x1p-24', { keys }, { type });
  const y = cl.map('(keys & 0xffff) * 0x1p-16', { keys }, { type });
  const [out, sorted] = [context.allocate(type, length), context.allocate(Uint32Array, length)];
  return { context, keys, x, y, out, sorted };
}

/** As in the peers' sorts, the keys are copied first, so each sort gets them scrambled. */
const copyOfKeys = ({ keys, sorted }: Data): DeviceBuffer =>
  cl.map('keys', { keys }, { into: sorted });

export const operations = {
  copy: ({ x, out }) => (void x.copyTo(out), out),
  map: ({ x, y, out }) => cl.map('a * x + y', { a: 2, x, y }, { into: out }),
  // The peers use their operators, as in `2 * x + y`, and all three allocate the result.
  new_map: ({ x, y }) => cl.map('a * x + y', { a: 2, x, y }),
  sum: ({ x }) => cl.sum(x),
  dot: ({ x, y }) => cl.dot(x, y),
  scan: ({ x, out }) => cl.scan(x, { into: out }),
  filter: ({ x }) => cl.filter('x > limit', { x, limit: 0.5 }),
  sort: (data) => cl.sort(copyOfKeys(data)),
  sort_with_values: (data) => cl.sort(copyOfKeys(data), { values: data.out }),
  argsort: ({ keys }) => cl.argsort(keys),
  top_100: ({ x }) => {
    const { values, indices } = cl.topK(x, 100);
    indices.dispose();
    return values;
  },
  histogram: ({ x }) => cl.histogram(x, { bins: 256, range: [0, 1] }),
  random: ({ context, out }) =>
    cl.random(context, Float32Array, out.length, { seed: 1, into: out }),
} satisfies Record<string, Operation>;

export type OperationName = keyof typeof operations;

/** Runs an operation `count` times and waits for the device. Gives the seconds, and the last result's digest. */
export async function time(
  name: OperationName,
  data: Data,
  count: number,
): Promise<{ seconds: number; state: number[] }> {
  const operation: Operation = operations[name];
  const free = (result: DeviceBuffer | number): void => {
    if (typeof result === 'object' && result !== data.out && result !== data.sorted)
      result.dispose();
  };
  let result: DeviceBuffer | number = 0;
  const start = performance.now();
  for (let turn = 0; turn < count; turn++) {
    free(result);
    const made = operation(data);
    result = made instanceof Promise ? await made : made;
  }
  await data.context.queue.finish();
  const seconds = (performance.now() - start) / 1000;
  let digest = result;
  if (typeof digest === 'object') {
    const middle = { offset: Math.floor(digest.length / 2), length: 1 };
    digest =
      name === 'random'
        ? Math.round((4 * (await cl.sum(data.out))) / data.out.length)
        : Number((await digest.read(middle))[0]);
  }
  free(result);
  // The peers' float sums have no more digits in common.
  return { seconds, state: [Number(digest.toPrecision(2))] };
}
