/** Makes buffers of zeros in `context`, by their type and shape. */
export const zerosIn =
  (context) =>
  (type, ...shape) =>
    context
      .allocate(
        type,
        shape.reduce((a, b) => a * b, 1),
      )
      .reshape(shape);
