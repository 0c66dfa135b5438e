import { properties } from './properties.js';
import { types } from './samples.js';

/**
 * Each property with `count` of the types, which take turns, since every pair costs a build. With
 * `ALL_TYPES=1` in the environment, it is each property with each type.
 */
export function pairs(count, turn, table = properties) {
  const chosen = process.env.ALL_TYPES ? types.length : count;
  return Object.keys(table).flatMap((name, index) =>
    Array.from({ length: chosen }, (_, k) => [
      name,
      types[(turn + 3 * index + 4 * k) % types.length],
    ]),
  );
}
