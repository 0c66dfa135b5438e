/**
 * `clhost/algorithms`: array operations on ordinary buffers and on views of them. Each call takes its place
 * in the queue when it is made, compiles its kernels once, and frees its temporaries. The kernels need only
 * OpenCL 1.2, and no work-group waits for another.
 *
 * - `expression/` types the user's expressions, and writes them as OpenCL C.
 * - `core/` has a call and its replay, programs, views and tilings.
 * - `kernels/` is the OpenCL C, and `ops/` the functions that launch it.
 */
export type { ScalarName, ScalarType } from './core/scalars.js';
export {
  getShapes,
  setShapes,
  type Tiling as Shape,
  type Tilings as Shapes,
} from './core/tilings.js';
export type { AxisOptions, Columns, Operands, OutputOptions, TypeOptions } from './core/types.js';
export type { DeviceArray } from './core/view.js';
export { filter, partition, reduceByKey, unique } from './ops/compact.js';
export type { FilterOptions, ReduceByKeyOptions } from './ops/compact.js';
export { histogram, type HistogramOptions } from './ops/histogram.js';
export { map, range, type RangeOptions } from './ops/map.js';
export { concat, gather, scatter } from './ops/move.js';
export type { ConcatOptions, IndexArray, MoveOptions, ScatterOptions } from './ops/move.js';
export type { OperatorOptions } from './ops/operators.js';
export { quantile, type QuantileOptions } from './ops/quantile.js';
export { random, randomNormal } from './ops/random.js';
export type { NormalOptions, RandomOptions, SequenceOptions } from './ops/random.js';
export {
  all,
  any,
  argmax,
  argmin,
  dot,
  max,
  mean,
  min,
  reduce,
  sum,
  variance,
} from './ops/reduce.js';
export type { ReduceOptions, Reducer, ReductionOptions, VarianceOptions } from './ops/reduce.js';
export { scan, type ScanOptions } from './ops/scan.js';
export { searchSorted, type SearchOptions } from './ops/search.js';
export { argsort, sort, topK } from './ops/sort.js';
export type { ArgsortOptions, SortOptions, TopOptions } from './ops/sort.js';
export { slice, transpose, type ReadableView as View, type Slice } from './ops/views.js';
export {
  fft,
  ifft,
  irfft,
  rfft,
  type Transformer,
  type TransformOptions,
} from './routines/fft/index.js';
export { matmul, type MatmulOptions } from './routines/matmul/index.js';
