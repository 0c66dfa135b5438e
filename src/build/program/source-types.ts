/** Finds the kernels of a source in the type system. What a macro or `#if` could change stays untyped. */
import type { MacroName, Preprocess, Preprocessed } from '../../language/preprocessor-types.js';
import type { declaresOnlyTypes } from '../../language/struct.js';
import type {
  Cut,
  Has,
  Join,
  Replace,
  Spent,
  Split,
  WordCharacter,
  Words,
} from '../../language/text-types.js';
import type { Kernel } from './kernel.js';
import type { Kernels, TypedKernel } from './typed.js';

/**
 * The type of `program.kernels` for a source that is built with these options. For a source that the
 * compiler cannot read, it is `Kernels`.
 */
export type KernelsOf<Source extends string | readonly string[], Options = object> =
  Read<Literal<Source, ''>, MacrosIn<Options>> extends infer Found extends Kernels
    ? Found
    : Kernels;

/** The one text that a type stands for, or `string` if there are several. */
type Literal<Given, Separator extends string> = Single<
  Given extends readonly string[]
    ? keyof Given & '256' extends never
      ? Join<WithoutStructs<Given>, Separator>
      : string
    : Given & string
>;

/** A struct's declaration has directives of its own, but no kernel and no macro that matters. */
type WithoutStructs<Parts extends readonly string[]> = {
  [Index in keyof Parts]: typeof declaresOnlyTypes extends keyof Parts[Index]
    ? '\n#\n'
    : Parts[Index];
};

type Single<Text extends string, All = Text> = (
  Text extends unknown ? ([All] extends [Text] ? IsPattern<Text> : true) : never
) extends false
  ? Text
  : string;

/** Whether it has a hole, such as `${number}`. Only then does a record of it require no key. */
type IsPattern<Text extends string> =
  Partial<Record<Text, unknown>> extends Record<Text, unknown> ? true : false;

type MacrosIn<Options> = Options extends unknown
  ? | DefinedMacros<Options[keyof Options & 'defines']>
    | FlagMacros<Literal<Options[keyof Options & 'flags'] & {}, ' '>>
  : never;

type DefinedMacros<Defines> = Defines extends unknown
  ? {
      [Name in keyof Defines & string]: IsPattern<Name> extends true
        ? string
        : `${Name} ${MacroBody<Defines[Name]>}`;
    }[keyof Defines & string]
  : never;

/** Text that is not known could be `kernel`. */
type MacroBody<Value> = Value extends string
  ? IsPattern<Value> extends true
    ? 'kernel'
    : Value
  : '';

type FlagMacros<Flags extends string> =
  Flags extends Has<'-include' | '-imacros' | '--' | '++'>
    ? string
    : Split<Replace<Flags, '"', ' '>, '-D'>[number];

type Keyword = 'kernel' | '__kernel';

type Read<Source extends string, Given extends string> = string extends Source | Given
  ? Kernels
  : Preprocess<Source> extends Preprocessed<
        infer Code extends string,
        infer Own extends string,
        infer Conditional
      >
    ? string extends Code
      ? Kernels
      : [Keyword & MacroName<Given | Own>] extends [never]
        ? Table<
            | Scan<Code, MacroName<Given | Own>>
            | Hiding<Given | Own | Conditional, 'kernel' | '##'>
            // A macro of the language, which stands for `kernel` and attributes.
            | Hiding<Code, 'kernel_exec'>
          >
        : Kernels
    : never;

/** Among the entries, this says that there may be more kernels. */
type More = 'more';
type Hiding<Text, Sign extends string> = Text extends Has<Sign> ? More : never;

type Entry = [name: string, kernel: unknown];

type Table<Found> = More extends Found
  ? [Found] extends [More]
    ? Kernels
    : Named<Extract<Found, Entry>> & Kernels
  : Named<Extract<Found, Entry>>;

/** The `& {}` has editors show the kernels, not this alias. */
type Named<Found extends Entry> = {
  readonly [Name in Found[0]]: Defined<Extract<Found, [Name, unknown]>[1]>;
} & {};

type Defined<Found> = [Found] extends [never] ? Kernel : Found;

type Scan<Code extends string, Macro, Found = never, Turns extends 0[] = []> = Turns extends Spent
  ? Found | More
  : Code extends `${infer Head}kernel${infer Rest}`
    ? [StartsWord<Head>, Rest] extends [true, `${infer Next}${string}`]
      ? Next extends WordCharacter
        ? Scan<`x${Rest}`, Macro, Found, [...Turns, 0]>
        : Scan<Rest, Macro, Found | Declared<Cut<Rest, ['{', ';']>, Macro>, [...Turns, 0]>
      : Scan<`x${Rest}`, Macro, Found, [...Turns, 0]>
    : Found;

type StartsWord<Head> = (
  Head extends `${infer Ahead}__` ? Ahead : Head
) extends `${string}${WordCharacter}`
  ? false
  : true;

/** A prototype gives a name. Its parameters come from the definition. */
type Declared<Parts extends [string, string], Macro> =
  WithoutAttributes<Parts[0]> extends `${infer Head}(${infer Inside})${infer Tail}`
    ? NameIn<Head> extends [infer Name extends string]
      ? [Words<Head>[number] & Macro] extends [never]
        ? [
            Name,
            Parts[1] extends `;${string}`
              ? never
              : Join<Words<Tail>, '', '@'> extends ''
                ? Taking<Words<Inside>, Macro>
                : Kernel,
          ]
        : More
      : More
    : More;

type NameIn<Head extends string> =
  Join<Words<Head>, ' ', 'void' | '@'> extends infer Name extends string
    ? Name extends '' | Has<' ' | '#' | ')'>
      ? []
      : string extends Name
        ? []
        : [Name]
    : never;

type Taking<All extends string[], Macro> = [All[number] & (Macro | '#' | '(')] extends [never]
  ? All extends [] | ['void']
    ? TypedKernel<[]>
    : Split<
          Replace<Replace<Join<All, ' '>, ' , ', ','>, '* ', '*'>,
          ','
        > extends infer Declarations extends string[]
      ? string extends Declarations[number]
        ? Kernel
        : TypedKernel<Declarations>
      : never
  : Kernel;

/** Puts `@` for each attribute. */
type WithoutAttributes<
  Text extends string,
  Turns extends 0[] = [],
> = Text extends `${infer Head}__attribute${string}(${infer Rest}`
  ? Turns extends Spent
    ? string
    : WithoutAttributes<`${Head} @ ${AfterParentheses<Rest>}`, [...Turns, 0]>
  : Text;

/** What follows the `)` that closes the open `(`. */
type AfterParentheses<
  Text extends string,
  Depth extends 0[] = [],
  Turns extends 0[] = [],
> = Turns extends Spent
  ? '#'
  : Cut<Text, ['(', ')']>[1] extends `${infer Mark}${infer Rest}`
    ? Mark extends '('
      ? AfterParentheses<Rest, [...Depth, 0], [...Turns, 0]>
      : Depth extends [0, ...infer Outer extends 0[]]
        ? AfterParentheses<Rest, Outer, [...Turns, 0]>
        : Rest
    : '#';
