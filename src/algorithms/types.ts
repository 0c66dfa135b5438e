/** What TypeScript knows of the results. These types mirror the rules in scalars.ts. */
import type { ArrayOf, CommandOptions, DeviceBuffer, TypedArray } from '../index.js';
import type { ScalarType } from './scalars.js';

/**
 * The names that an expression uses. A plain number takes the buffers' type, and a typed array of one
 * element states its own. A buffer of one element stands for that value at every index.
 */
export type Operands = Readonly<Record<string, DeviceBuffer | TypedArray | number | bigint>>;

export interface TypeOptions extends CommandOptions {
  /** The element type of the result. */
  readonly type?: ScalarType;
}

export interface OutputOptions extends TypeOptions {
  /** The buffer, or part of one, that takes the result. By default a new one. */
  readonly into?: DeviceBuffer;
}

type DataOf<Operand> =
  Operand extends DeviceBuffer<infer Data>
    ? Data
    : Operand extends Uint8ClampedArray
      ? Uint8Array
      : Extract<Operand, TypedArray>;

type Highest<Data, Order> = Order extends [infer First, ...infer Rest]
  ? [Extract<Data, First>] extends [never]
    ? Highest<Data, Rest>
    : First
  : never;

// prettier-ignore
type Order = [Float64Array, Float32Array, BigUint64Array, BigInt64Array, Uint32Array, Int32Array,
  Uint16Array, Int16Array, Uint8Array, Int8Array];

/** The type that the operands are promoted to. */
export type Promoted<Given extends Operands> =
  TypedArray extends DataOf<Given[keyof Given]>
    ? TypedArray
    : Highest<DataOf<Given[keyof Given]>, Order>;

/** The elements of any of the buffers among the operands. */
export type ElementsOf<Given extends Operands> = DataOf<Extract<Given[keyof Given], DeviceBuffer>>;

/** The type that the options state, or else `Default`. */
export type Stated<Options, Default> = Options extends { readonly into: DeviceBuffer<infer Data> }
  ? Data
  : Options extends { readonly type: infer Type extends ScalarType }
    ? ArrayOf<Type>
    : Default;

type Floats = Float32Array | Float64Array;

/** One element on the host. */
export type ValueOf<Data> = Data extends BigInt64Array | BigUint64Array ? bigint : number;

/** A sum on the host. `Uint16Array` stands for `half` as well as for `ushort`. */
export type SumOf<Data> = Data extends Floats
  ? number
  : Data extends Uint16Array
    ? number | bigint
    : bigint;

/** Sums on the device. */
export type SumsOf<Data> = Data extends Floats
  ? Data
  : Data extends Uint32Array | BigUint64Array
    ? BigUint64Array
    : Data extends Uint16Array
      ? BigInt64Array | Float32Array
      : BigInt64Array;

/** What a reduction gives: a promise of `Value`, or with `into`, that buffer at once. */
export type Reduced<Options, Value> = Options extends { readonly into: infer Into extends object }
  ? Into
  : Promise<Value>;

/** Keeps a misspelt option an error where the options' own type is inferred. */
export type Only<Options, Known> = keyof Options extends keyof Known ? Options : Known;
