/** How a kernel finds the elements of several arrays of one shape. */
import type { Axes } from './view.js';

/** One or more axes that every array steps through evenly. It has a stride for each array. */
export interface Dimension {
  size: number;
  readonly strides: readonly number[];
}

/**
 * A kernel sees a shape through a few coordinates, such as a line and a place in that line. Each
 * coordinate counts through some of the axes, which are merged here into as few dimensions as can be.
 */
export type Layout = readonly (readonly Dimension[])[];

export function merged(shape: Axes, axes: Axes, arrays: readonly Axes[]): Dimension[] {
  const dimensions: Dimension[] = [];
  for (const axis of axes) {
    const size = shape[axis] as number;
    if (size === 1) continue;
    const strides = arrays.map((own) => own[axis] as number);
    const outer = dimensions.at(-1);
    if (outer?.strides.every((stride, array) => stride === (strides[array] as number) * size)) {
      dimensions[dimensions.length - 1] = { size: outer.size * size, strides };
    } else dimensions.push({ size, strides });
  }
  if (dimensions.length > 0 || axes.length === 0) return dimensions;
  return [{ size: 1, strides: arrays.map((own) => (own[axes.at(-1) as number] === 0 ? 0 : 1)) }];
}

export function sizeOf(dimensions: readonly Dimension[]): number {
  let product = 1;
  for (const { size } of dimensions) product *= size;
  return product;
}

/**
 * All that the code depends on: for each coordinate, the number of its dimensions. For that which
 * neighbouring work-items step through, also whether each array's last stride is 0, 1 or another (`s`).
 */
export function formOf(layout: Layout, fast: number): string {
  let form = '';
  for (let coordinate = 0; coordinate < layout.length; coordinate++) {
    const dimensions = layout[coordinate] as Dimension[];
    form += coordinate > 0 ? ` ${dimensions.length}:` : `${dimensions.length}:`;
    if (coordinate !== fast) continue;
    for (const stride of dimensions.at(-1)?.strides ?? []) {
      form += stride === 0 ? '0' : stride === 1 ? '1' : 's';
    }
  }
  return form;
}

/** A parameter of a kernel, and how to find its argument. */
export interface Parameter<From, Argument> {
  readonly type: string;
  readonly name: string;
  readonly argument: (from: From) => Argument;
}

/** For `n` below 2 ** 31, `n / size` is `n * magic >> shift` (Granlund and Montgomery, 1994). */
const shiftOf = (size: number): number => 63 - Math.clz32(Math.max(size, 1) - 1);
const magicOf = (size: number): number =>
  Number(((1n << BigInt(shiftOf(size))) - 1n) / BigInt(size || 1) + 1n);

export interface Addressing {
  readonly parameters: readonly Parameter<Layout, number>[];
  /** The parameters of a function that takes the coordinates. */
  readonly coordinates: string;
  /** Statements that split the coordinates into an index for each dimension. */
  readonly splitting: readonly string[];
  /** After those, for each array, how far its element is from its first. */
  readonly places: readonly string[];
}

export function addressingOf(form: string, arrays: number, isLarge: boolean): Addressing {
  const parameters: Parameter<Layout, number>[] = [];
  const splitting: string[] = [];
  const steps = Array.from({ length: arrays }, (): string[] => []);
  const groups = form.split(' ');
  groups.forEach((group, coordinate) => {
    const [rank, known] = group.split(':') as [string, string];
    let rest = `coordinate_${coordinate}`;
    for (let axis = Number(rank) - 1; axis >= 0; axis--) {
      const id = `${coordinate}_${axis}`;
      const add = (type: string, kind: string, pick: (dimension: Dimension) => number): string => {
        const name = `${kind}_${id}`;
        const argument = (layout: Layout): number => pick(layout[coordinate]?.[axis] as Dimension);
        parameters.push({ type: `const ${type}`, name, argument });
        return name;
      };
      let index = rest;
      if (axis > 0) {
        const size = add('index_t', 'size', (dimension) => dimension.size || 1);
        const quotient = isLarge
          ? `${rest} / ${size}`
          : `(ulong)(uint)${rest} * ${add('uint', 'magic', (dimension) => magicOf(dimension.size))} >> ` +
            add('uint', 'shift', (dimension) => shiftOf(dimension.size));
        [index, rest] = [`inner_${id}`, `outer_${id}`];
        const whole =
          axis === Number(rank) - 1
            ? `coordinate_${coordinate}`
            : `outer_${coordinate}_${axis + 1}`;
        splitting.push(
          `const index_t ${rest} = ${quotient}, ${index} = ${whole} - ${rest} * ${size};`,
        );
      }
      steps.forEach((terms, array) => {
        const stride = axis === Number(rank) - 1 ? known[array] : 's';
        if (stride === '1') terms.push(index);
        else if (stride !== '0') {
          terms.push(
            `${index} * ${add('index_t', `stride_${array}`, ({ strides }) => strides[array] as number)}`,
          );
        }
      });
    }
  });
  const coordinates = groups.map((_, coordinate) => `index_t coordinate_${coordinate}`).join(', ');
  return {
    parameters,
    coordinates,
    splitting,
    places: steps.map((terms) => terms.toReversed().join(' + ') || '0'),
  };
}
