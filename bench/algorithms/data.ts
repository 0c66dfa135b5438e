/** The inputs of a case. peers.py makes the same ones. */
import type { Context, DeviceBuffer } from 'clhost';
import * as cl from 'clhost/algorithms';

export type Type = 'uchar' | 'int' | 'long' | 'float' | 'double';

/** Each gives whole numbers below 2 ** 24 from the scrambled index `h`. */
export const distributions = {
  uniform: 'h >> 8',
  few: '(h >> 28) << 20',
  rising: 'i * 16777216 / n',
};

export interface Input {
  readonly type: Type;
  readonly shape: readonly [rows: number, columns: number];
  readonly distribution: keyof typeof distributions;
}

export interface Data extends Record<'x' | 'y' | 'm' | 'row' | 'column' | 'runs', DeviceBuffer> {
  /** Into `x`, below 1,000, and in sorted runs of about 30. */
  readonly indices: DeviceBuffer<Int32Array>;
  readonly labels: DeviceBuffer<Int32Array>;
  readonly keys: DeviceBuffer<Int32Array>;
  /** What about half of `x` is above. */
  readonly middle: number;
}

const scrambled = `h = (uint)i; ${'h = (h ^ h >> 16) * 0x45d9f3bU; '.repeat(3)}`;

/** Floats are fractions, and bytes the top bits. */
const scales = { uchar: 2 ** -16, int: 1, long: 1, float: 2 ** -24, double: 2 ** -24 };

export function createData(context: Context, { type, shape, distribution }: Input): Data {
  const n = shape[0] * shape[1];
  const whole = (text: string): DeviceBuffer<Int32Array> =>
    cl.map(scrambled + text, { n }, { into: context.allocate(Int32Array, n, { zero: false }) });
  const scaled = (text: string): DeviceBuffer => {
    using v = whole(text);
    return cl.map('v * scale', { v, scale: Float32Array.of(scales[type]) }, { type });
  };
  const [x, y] = [scaled(distributions[distribution]), scaled('h & 0xffffff')];
  return {
    x,
    y,
    m: x.reshape(shape),
    row: y.subBuffer(0, shape[1]),
    column: y.subBuffer(0, shape[0]).reshape([-1, 1]),
    runs: scaled('i / 30 * 30 * 16777216 / n'),
    indices: whole('h % n'),
    labels: whole('h % 1000'),
    keys: whole('i / 30'),
    middle: 2 ** 23 * scales[type],
  };
}
