/** What TypeScript knows of the results. These types mirror the rules in scalars.ts. */
import type { ArrayOf, CommandOptions, DeviceBuffer, TypedArray } from '../../index.js';
import type { Interleaved, Plain } from '../../language/element.js';
import type { RealFunction } from '../expression/functions.js';
import type { ScalarType } from './scalars.js';
import type { DeviceArray, View } from './view.js';

/**
 * The names that an expression uses. A plain number takes the type of what it meets, and a typed array
 * of one element states its own. Buffers and views are broadcast to one shape.
 */
export type Operands = Readonly<Record<string, DeviceArray | TypedArray | number | bigint>>;

/** One array, or several of one shape in a list or an object. */
export type Columns = DeviceArray | readonly DeviceArray[] | Readonly<Record<string, DeviceArray>>;

export interface AxisOptions {
  /** The axis, or the axes, along which terms are combined. By default all. A negative one counts from the end. */
  readonly axis?: number | readonly number[];
  /** Leaves those axes in the result with a length of 1, so that it broadcasts against the input. */
  readonly keepDims?: boolean;
}

export interface TypeOptions extends CommandOptions {
  /** The element type of the result. */
  readonly type?: ScalarType;
}

export interface OutputOptions extends TypeOptions {
  /** The buffer or view that takes the result. By default a new buffer. */
  readonly into?: DeviceArray;
}

type DataOf<Operand> =
  Operand extends DeviceBuffer<infer Data>
    ? Data
    : Operand extends View<infer Data>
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

type ComplexIn<Data> = Data extends unknown
  ? '~complex' extends keyof Data
    ? Data
    : never
  : never;

/** `Parts`, as complex numbers if any of `Data` are. */
type Like<Data, Parts> = [ComplexIn<Data>] extends [never] ? Parts : Interleaved<Parts>;

/** The type that the operands are promoted to. */
export type Promoted<Given extends Operands> =
  TypedArray extends DataOf<Given[keyof Given]>
    ? TypedArray
    : Like<DataOf<Given[keyof Given]>, Highest<DataOf<Given[keyof Given]>, Order>>;

/** With one of these, an expression on complex numbers may be real. */
type Crossing = `${'abs' | 'real' | 'imag' | 'angle'}(` | '==' | '!=';

type OfFloats<Text, Data> = [ComplexIn<Data>] extends [never]
  ? Text extends `${string}complex(${string}`
    ? Data | Interleaved<Data>
    : Data
  : Text extends `${string}${Crossing}${string}`
    ? Data | Plain<Data>
    : Data;

/**
 * What an expression gives. Only the run can tell which operands merely give the indices of a look-up, and
 * whether the value of a function such as `sqrt` is rounded again.
 */
export type Mapped<Text extends string, Given extends Operands> =
  Promoted<Given> extends Floats
    ? OfFloats<Text, Promoted<Given>>
    : Text extends `${string}[${string}`
      ? TypedArray
      : Text extends `${string}${RealFunction}(${string}`
        ? Promoted<Given> | Floats
        : Promoted<Given>;

/** New buffers, arranged as the columns are. */
export type BuffersFor<Given> = Given extends DeviceArray
  ? DeviceBuffer<DataOf<Given>>
  : { -readonly [Name in keyof Given]: DeviceBuffer<DataOf<Given[Name]>> };

/** The elements of any of the buffers among the operands. */
export type ElementsOf<Given extends Operands> = DataOf<Extract<Given[keyof Given], DeviceArray>>;

/** The type that the options state, or else `Default`. */
export type Stated<Options, Default> = Options extends {
  readonly into: infer Into extends DeviceArray;
}
  ? DataOf<Into>
  : Options extends { readonly type: infer Type extends ScalarType }
    ? ArrayOf<Type>
    : Default;

/** The `into` of the options, or else a new buffer. */
export type Returned<Options, Default extends TypedArray> = Options extends {
  readonly into: infer Into extends DeviceArray;
}
  ? Into
  : DeviceBuffer<Stated<Options, Default>>;

type Floats = Float32Array | Float64Array;

/** One element on the host. */
export type ValueOf<Data> = Data extends BigInt64Array | BigUint64Array ? bigint : number;

/** A mean on the host. */
export type MeanOf<Data> = Data extends unknown
  ? '~complex' extends keyof Data
    ? [real: number, imaginary: number]
    : number
  : never;

/** A sum on the host. `Uint16Array` stands for `half` as well as for `ushort`. */
export type SumOf<Data> = Data extends Floats
  ? MeanOf<Data>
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

/** Means on the device. */
export type MeansOf<Data> = Data extends Floats
  ? Data
  : Data extends Uint16Array
    ? Floats
    : Float64Array;

/** What a reduction gives: a promise of the first of `Result`, or at once a buffer of the second. */
export type Reduced<Options, Result extends [unknown, unknown]> = Options extends {
  readonly into: infer Into extends object;
}
  ? Into
  : Options extends { readonly axis: number | readonly number[] } | { readonly keepDims: true }
    ? DeviceBuffer<Extract<Result[1], TypedArray>>
    : Promise<Result[0]>;

/** Keeps a misspelt option an error where the options' own type is inferred. */
export type Only<Options, Known> = keyof Options extends keyof Known ? Options : Known;
