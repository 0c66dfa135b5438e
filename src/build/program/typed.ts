/** What each parameter takes, for the compiler. argument.ts makes the same checks at run time. */
import type { ArrayOf, TypedArray, TypeName } from '../../language/element.js';
import type { ImageKind } from '../../language/signature.js';
import type { Before, Join, Words } from '../../language/text-types.js';
import type { DeviceImage } from '../../runtime/image/image.js';
import type { Sampler } from '../../runtime/image/sampler.js';
import type { Argument, CoveringRange, Range } from '../../runtime/kernel/index.js';
import type { arrayName, HostArray } from '../../runtime/memory/buffer.js';
import type { DeviceBuffer, LocalMemory } from '../../runtime/memory/index.js';
import type { PipeArgument } from '../../runtime/pipe/index.js';
import type { Completion } from '../../runtime/queue/index.js';
import type { Kernel } from './kernel.js';

/** Kernels of which the compiler knows nothing. Their launches are checked as they run. */
export type Kernels = Readonly<Record<string, Kernel>>;

/**
 * A kernel whose launches the compiler checks. `Declarations` are its parameters in OpenCL C, as in
 * `TypedKernel<['float a', 'global float *x']>`. `Structs` has those that it takes by value, by name.
 */
export interface TypedKernel<Declarations extends readonly string[], Structs = object> extends Omit<
  Kernel,
  'named'
> {
  <Given extends Argument[]>(
    range: Range | CoveringRange,
    ...args: IsVague<Given> extends true ? Given : ArgumentsFor<Declarations, Structs, Given>
  ): Completion;
  /** The same launch, with each argument under the name of its parameter. */
  named<Given extends object>(
    range: Range | CoveringRange,
    args: string extends keyof Given ? Given : NamedArguments<Declarations[number], Structs, Given>,
  ): Completion;
}

/** A spread array, or a value that may be anything, is left to the checks at run time. */
type IsVague<Given extends Argument[]> = number extends Given['length']
  ? true
  : TypedArray extends WithoutAny<Given>
    ? true
    : DeviceImage<ImageKind, never> extends WithoutAny<Given>
      ? true
      : false;

/** An `any` suits its own parameter, and is no reason to let the others go unchecked. */
type WithoutAny<Given extends Argument[]> = {
  [Index in keyof Given]: unknown extends Given[Index] ? never : Given[Index];
}[number];

type ArgumentsFor<Declarations extends readonly string[], Structs, Given> = {
  -readonly [Index in keyof Declarations]: Expected<Declarations[Index], Structs, At<Given, Index>>;
};

type NamedArguments<Declarations extends string, Structs, Given> = {
  readonly [Declaration in Declarations as NameOf<Declaration>]: Expected<
    Declaration,
    Structs,
    At<Given, NameOf<Declaration>>
  >;
} & {};

type NameOf<Declaration extends string> =
  Words<Before<Declaration, ['[']>> extends [...string[], infer Name extends string] ? Name : never;

type At<Given, Key> = Key extends keyof Given ? Given[Key] : unknown;

/**
 * What a parameter takes. The compiler would explain a wrong buffer by comparing the methods of two
 * typed arrays, over seven lines. So to a wrong buffer, the parameter's type is a sentence. This is
 * a table and not a condition on `Given`, since that would have no answer for a type parameter.
 */
type Expected<
  Declaration extends string,
  Structs,
  Given,
  Wanted = Words<Declaration> extends [
    ...([] | ['struct']),
    infer Name extends keyof Structs,
    string,
  ]
    ? StructArgument<Structs[Name]>
    : ArgumentFor<Words<Declaration>>,
  Right extends ArrayName = ArrayBehind<Wanted>,
> = [Right] extends [never]
  ? Wanted
  : | {
        [Name in ArrayName]: Name extends Right
          ? Wanted
          : `${Declaration} needs a buffer of ${Right}`;
      }[(Given & Record<symbol, Right>)[typeof arrayName]]
    | null;

type StructArgument<Described> = Described extends { encode(values: infer Values): unknown }
  ? Exclude<Values, readonly unknown[]> | Uint8Array | DataView
  : Argument;

type ArrayName = DeviceBuffer[typeof arrayName];

/** `never` unless the parameter takes buffers of one type only. */
type ArrayBehind<Wanted> = Wanted extends DeviceBuffer
  ? ArrayName extends Wanted[typeof arrayName]
    ? never
    : Wanted[typeof arrayName]
  : never;

type Spellings<Word extends string> = Word | `__${Word}`;
type Qualifier =
  | 'const'
  | 'volatile'
  | Spellings<'global' | 'constant' | 'local' | 'private'>
  | Spellings<'read_only' | 'write_only' | 'read_write'>;

type ArgumentFor<All extends string[]> =
  Join<All, ' ', Qualifier> extends infer Bare extends string
    ? Bare extends `${'' | '@ '}pipe ${infer Packet}`
      ? PipeOf<TypeOf<Packet>, All[number]>
      : Bare extends `${string}*${string}*${string}`
        ? Argument
        : Bare extends `${infer Type} *${string}`
          ? PointerTo<Resolved<Type>, All[number]>
          : Bare extends `${infer Named} [${string}`
            ? PointerTo<TypeOf<Named>, All[number]>
            : ValueOf<TypeOf<Bare>>
    : never;

/** A kernel reads a pipe unless it says `write_only`. The host can only be at the other end. */
type PipeOf<Type, Word> = PipeArgument<
  Type extends TypeName ? ArrayOf<Type> : TypedArray,
  [Word & Spellings<'write_only'>] extends [never] ? 'write' : 'read'
>;

type Integer = 'char' | 'short' | 'int' | 'long';

interface Objects {
  image1d_t: DeviceImage<'1d'>;
  image2d_t: DeviceImage<'2d'>;
  image3d_t: DeviceImage<'3d'>;
  image1d_array_t: DeviceImage<'1d-array'>;
  image2d_array_t: DeviceImage<'2d-array'>;
  image1d_buffer_t: DeviceImage<'1d-buffer'>;
  sampler_t: Sampler;
}

/** The usual name of a built-in type, else `'unknown'`. */
type Resolved<Type> = Type extends TypeName | keyof Objects
  ? Type
  : Type extends 'unsigned'
    ? 'uint'
    : Type extends `unsigned ${infer Name extends Integer}`
      ? `u${Name}`
      : Type extends `signed ${infer Name extends Integer}`
        ? Name
        : 'unknown';

/** The type of a declaration that may end in a name. */
type TypeOf<Bare extends string> =
  Resolved<Bare> extends 'unknown'
    ? Words<Bare> extends [...infer Type extends string[], string]
      ? Resolved<Join<Type, ' '>>
      : 'unknown'
    : Resolved<Bare>;

/** With no address space in sight, a typedef has it. */
type PointerTo<Type, Word> = [Word & Spellings<'global' | 'constant'>] extends [never]
  ? [Word & Spellings<'local'>] extends [never]
    ? Argument
    : LocalMemory
  : (Type extends TypeName ? BufferOf<ArrayOf<Type>> : DeviceBuffer) | null;

/** Parameters of methods are compared both ways, so a plain `DeviceBuffer` passes too. */
type BufferOf<Data extends TypedArray> =
  DeviceBuffer<Data> | (DeviceBuffer & { write(data: Data): unknown });

type ValueOf<Type> = Type extends TypeName
  ? | (Type extends `${string}${2 | 3 | 4 | 8 | 16}` ? readonly Lane<Type>[] : Lane<Type>)
    | Bits<Type>
  : Type extends keyof Objects
    ? Objects[Type]
    : Argument;

type Lane<Type> = Type extends `${'half' | 'float' | 'double'}${string}` ? number : number | bigint;

type Bits<Type extends TypeName> =
  | HostArray<ArrayOf<Type>>
  | (ArrayOf<Type> extends Uint16Array
      ? ArrayBufferView & { [Symbol.toStringTag]: 'Float16Array' }
      : never);
