/** What the benchmark of `matmul` and the transforms times. A seed chooses the random shapes and lengths. */

/** `batch` products of m x k by k x n. */
export interface Product {
  readonly kind: 'matmul';
  readonly type: 'half' | 'float' | 'double';
  readonly shape: readonly [batch: number, m: number, n: number, k: number];
}

/** Transforms of complex floats along all axes but the first. */
export interface Transform {
  readonly kind: 'fft' | 'rfft';
  readonly type: 'complex64' | 'complex128' | 'float';
  readonly shape: readonly number[];
}

export type Case = (Product | Transform) & { readonly title: string };

/** Draws whole numbers whose logarithms are evenly spread. */
function drawing(seed: number): (least: number, most: number) => number {
  let state = seed;
  return (least, most) => {
    state = Math.imul(state ^ (state >>> 15), 0x2c1b3c6d) + 0x6d2b79f5;
    const share = (Math.imul(state ^ (state >>> 13), 0x297a2d39) >>> 0) / 2 ** 32;
    return Math.round(least * (most / least) ** share);
  };
}

const product = (title: string, type: Product['type'], ...shape: Product['shape']): Case => ({
  kind: 'matmul',
  title: `${title} ${shape.slice(shape[0] > 1 ? 0 : 1).join(' x ')}`,
  type,
  shape,
});

/** One launch, and two. */
export const smallProducts = [
  product('', 'float', 1, 16, 16, 16),
  product('', 'float', 1, 16, 16, 8192),
];

export function squareProducts(isGpu: boolean): Case[] {
  const side = isGpu ? 4096 : 1024;
  const types = isGpu ? (['half', 'float', 'double'] as const) : (['float', 'double'] as const);
  return types.map((type) => product(type, type, 1, side, side, side));
}

export function randomProducts(isGpu: boolean, seed: number): Case[] {
  const draw = drawing(seed);
  const scale = isGpu ? 8 : 1;
  const side = (): number => draw(48 * scale, 640 * scale);
  const long = (): number => draw(2000 * scale, 25_000 * scale);
  const eitherWay = (a: number, b: number, index: number): [number, number] =>
    index % 2 ? [a, b] : [b, a];
  return [0, 1, 2, 3, 4, 5].flatMap((index) => {
    const [m, n, k] = [draw(4, 256), draw(4, 256), draw(4, 256)];
    const batch = Math.ceil((draw(2e5, 2e6) * scale ** 1.5) / (m * k + k * n + m * n));
    return [
      product('odd', 'float', 1, side() | 1, side() | 1, side() | 1),
      product('thin', 'float', 1, ...eitherWay(long(), draw(3, 48), index), draw(32, 1024)),
      product('deep', 'float', 1, draw(8, 256), draw(8, 256), long()),
      product('batched', 'float', batch, m, n, k),
      product('by a vector', 'float', 1, ...eitherWay(4 * side(), 1, index), 4 * side()),
    ];
  });
}

const transform = (shape: number[], type: Transform['type'] = 'complex64'): Case => ({
  kind: type === 'float' ? 'rfft' : 'fft',
  title: `${shape[0]} of ${shape.slice(1).join(' x ')}${type === 'complex64' ? '' : `, ${type}`}`,
  type,
  shape,
});

export const smallTransforms = [transform([1, 64]), transform([1, 16, 16])];

export function powersOfTwo(isGpu: boolean): Case[] {
  const side = isGpu ? 4096 : 1024;
  const all = side ** 2;
  return [
    ...[64, 256, 1024, 4096, 16_384].map((length) => transform([(2 * all) / length, length])),
    transform([1, all]),
    transform([1, side, side]),
    transform([all / 1024, 1024], 'complex128'),
    transform([(2 * all) / 1024, 1024], 'float'),
  ];
}

/** Half are any number, and so mostly have a large prime factor. The others are products of small primes. */
export function randomLengths(isGpu: boolean, seed: number): Case[] {
  const draw = drawing(seed);
  const all = isGpu ? 2 ** 23 : 2 ** 19;
  return Array.from({ length: 30 }, (_, index) => {
    const reach = draw(20, all / 4);
    let length = index % 2 ? 1 : reach;
    while (2 * length <= reach) length *= [2, 3, 5, 7, 11, 13][draw(1, 6) - 1] as number;
    return transform([Math.ceil(all / length), length]);
  });
}
