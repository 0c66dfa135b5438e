/** The shape that `reshape` gives a buffer. */
import { checkCount, checkList } from '../../base/input.js';

/** As in NumPy. It keeps the lengths and strides that a kernel is passed within bounds. */
const mostAxes = 32;

/** `given`, with its -1 replaced by the length that makes `length` elements in all. */
export function checkShape(given: unknown, length: number): readonly number[] {
  const shape = checkList(given, 'reshape: the shape') as number[];
  if (shape.length > mostAxes) {
    throw new RangeError(`reshape: a shape has at most ${mostAxes} axes, but got ${shape.length}.`);
  }
  const open = shape.indexOf(-1);
  if (open !== shape.lastIndexOf(-1)) throw new RangeError('reshape: only one length may be -1.');
  let known = 1;
  for (const size of shape) if (size !== -1) known *= checkCount(size, 'reshape: each length');
  if (open < 0 ? known !== length : length % known !== 0) {
    throw new RangeError(
      `reshape: ${length} elements do not fill the shape [${shape.join(', ')}].`,
    );
  }
  if (open >= 0) shape[open] = length / known;
  return Object.freeze(shape);
}
