/**
 * `clhost/algorithms`: array operations on ordinary buffers, built on the public API. Each call takes its
 * place in the queue when it is made, compiles its kernels once, and frees its temporaries. The kernels
 * need only OpenCL 1.2, and no work-group waits for another.
 */
export { filter, partition, reduceByKey, unique } from './compact.js';
export type { FilterOptions, ReduceByKeyOptions } from './compact.js';
export { gather, scatter, type IndexArray, type MoveOptions } from './gather.js';
export { histogram, type HistogramOptions } from './histogram.js';
export { map, range, type RangeOptions } from './map.js';
export type { OperatorOptions } from './operators.js';
export { random, randomNormal } from './random.js';
export type { NormalOptions, RandomOptions, SequenceOptions } from './random.js';
export { all, any, argmax, argmin, dot, max, min, reduce, sum } from './reduce.js';
export type { ReduceOptions, Reducer } from './reduce.js';
export type { ScalarName, ScalarType } from './scalars.js';
export { scan, type ScanOptions } from './scan.js';
export {
  getShapes,
  setShapes,
  type Tiling as Shape,
  type Tilings as Shapes,
} from './core/tilings.js';
export { argsort, sort, topK } from './sort.js';
export type { ArgsortOptions, SortOptions, TopOptions } from './sort.js';
export type { Operands, OutputOptions, TypeOptions } from './types.js';
export type { DeviceArray, View } from './core/view.js';
export { slice, transpose, type Slice } from './ops/views.js';
