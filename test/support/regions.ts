/** A plain model of boxes in grids, and random ones. */
import fc from 'fast-check';

export const product = (counts) => counts.reduce((a, b) => a * b, 1);
const upTo = (min, max) => fc.integer({ min, max });

/** The index of each cell of a box, row by row. */
export function cellsOf({ shape, origin, size }) {
  let cells = [0];
  for (let axis = shape.length - 1; axis >= 0; axis--) {
    const steps = Array.from({ length: size[axis] }, (_, step) => origin[axis] + step);
    cells = cells.flatMap((cell) => steps.map((step) => cell * shape[axis] + step));
  }
  return cells;
}

/** Copies one box to another, in arrays with `lanes` numbers to a cell. */
export function copyBox(source, from, target, to, lanes) {
  const targets = cellsOf(to);
  const before = source.slice();
  for (const [index, cell] of cellsOf(from).entries()) {
    target.set(before.subarray(cell * lanes, (cell + 1) * lanes), targets[index] * lanes);
  }
}

export const shapes = (dimensions) => fc.tuple(...Array(dimensions).fill(upTo(1, 6)));

export const originsIn = (shape, size) =>
  fc.tuple(...shape.map((extent, axis) => upTo(0, extent - size[axis])));

/** Now and then an empty one. */
export const boxesIn = (shape) =>
  fc
    .tuple(...shape.map((extent) => upTo(0, 8 * extent).map((n) => Math.ceil(n / 8))))
    .chain((size) => originsIn(shape, size).map((origin) => ({ shape, origin, size })));

/** A box of `size` in some grid that holds it. */
export const boxesOf = (size) =>
  fc
    .tuple(...size.map((extent) => upTo(extent, extent + 2)))
    .chain((shape) => originsIn(shape, size).map((origin) => ({ shape, origin, size })));

export const counting = (Class, length, from = 1) =>
  Class.from({ length }, (_, index) => (from + index) % 251);
