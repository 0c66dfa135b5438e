import type { Context } from 'clhost';
import type { Multiply } from './product.js';

const tile = 64;

export async function tiledProduct(context: Context): Promise<Multiply> {
  const source = new URL('tiled.cl', import.meta.url);
  const multiply = (await context.buildFile(source, { defines: { TILE: tile } })).kernel(
    'multiply',
  );
  return (n, a, b, c) => {
    const items = (Math.ceil(n / tile) * tile) / 8;
    return multiply({ global: [items, items] }, n, a, b, c);
  };
}
