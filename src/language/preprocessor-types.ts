/**
 * The first steps of a C compiler, in the type system: comments, strings and directives go. No macro
 * is expanded and no `#if` decided. Throughout, `string` stands for text that cannot be read.
 */
import type { Before, Cut, Has, Replace, Spent, TrimStart } from './text-types.js';

/** `Code` has a `#` for each directive; `Macros` are definitions, such as `'N 4'`. */
export interface Preprocessed<Code, Macros, Conditional> {
  code: Code;
  macros: Macros;
  /** What lay inside `#if`. */
  conditional: Conditional;
}

export type Preprocess<Source extends string> = Source extends AtLeast64K | Has<OtherSpelling>
  ? Preprocessed<string, never, never>
  : Directives<WithoutComments<Unescaped<Spliced<Bracketed<Source>>>>>;

/** Strings are about to go, and with them the name in `#include "clhost/math.h"`. */
type Bracketed<Text extends string> =
  Text extends `${infer Head}include "clhost/${infer Name}"${infer Rest}`
    ? Bracketed<`${Head}include <clhost/${Name}>${Rest}`>
    : Text;

/** Trigraphs and digraphs. */
type OtherSpelling = `??${'/' | '=' | "'" | '(' | '<'}` | '%:' | '<:' | '<%';

type Times4<Text extends string> = `${Text}${Text}${Text}${Text}`;
type Times16<Text extends string> = Times4<Times4<Text>>;
// eslint-disable-next-line @typescript-eslint/no-explicit-any -- Each `${any}` takes one character.
type AtLeast64K = `${Times16<Times16<Times16<Times16<`${any}`>>>>}${string}`;

/** Joins each line that ends in a backslash to the next. */
type Spliced<
  Text extends string,
  Done extends string = '',
  Turns extends 0[] = [],
> = string extends Text
  ? string
  : Turns extends Spent
    ? string
    : Text extends `${infer Head}\\${infer Rest}`
      ? AfterLineEnd<TrimStart<Rest>> extends [infer Next extends string]
        ? Spliced<Next, `${Done}${Head}`, [...Turns, 0]>
        : Spliced<Rest, `${Done}${Head}\\`, [...Turns, 0]>
      : `${Done}${Text}`;

type AfterLineEnd<Text> = string extends Text
  ? [string]
  : Text extends `\r\n${infer Rest}`
    ? [Rest]
    : Text extends `\n${infer Rest}` | `\r${infer Rest}`
      ? [Rest]
      : [];

type Unescaped<Text extends string> = Replace<
  Replace<Replace<Text, '\\\\', '_'>, '\\"', '_'>,
  "\\'",
  '_'
>;

type CutLine<Text extends string> = Cut<Text, ['\n', '\r']>;

/** What follows the comment, string or character that the text starts with. */
type AfterFirst<Text> = Text extends `//${infer Rest}`
  ? CutLine<Rest>[1]
  : Text extends `/*${string}*/${infer Rest}`
    ? Rest
    : Text extends `${infer Quote extends '"' | "'"}${infer Rest}`
      ? Rest extends `${infer Inside}${Quote}${infer After}`
        ? Inside extends Has<'\n' | '\r'>
          ? string
          : After
        : string
      : string;

type WithoutComments<
  Text extends string,
  Done extends string = '',
  Turns extends 0[] = [],
> = string extends Text
  ? string
  : Turns extends Spent
    ? string
    : Cut<Text, ['//', '/*', '"', "'"]> extends [infer Head extends string, infer Rest]
      ? Rest extends ''
        ? `${Done}${Head}`
        : WithoutComments<AfterFirst<Rest>, `${Done}${Head} `, [...Turns, 0]>
      : never;

type Harmless = 'pragma' | 'undef' | 'line' | 'error' | 'warning' | 'else' | 'elif' | 'define';

/** clhost's own headers declare no kernel, and have one macro for a kernel's parameters. */
type OwnInclude =
  `include${'' | ' '}<clhost/${'assert' | `${'math' | 'complex'}${'' | '_fp64'}`}.h>${string}`;

type Directives<
  Text extends string,
  Code extends string = '',
  Macros = never,
  Conditional = never,
  Depth extends 0[] = [],
  Turns extends 0[] = [],
> = string extends Text
  ? Preprocessed<string, never, never>
  : Turns extends Spent
    ? Preprocessed<string, never, never>
    : Text extends `${infer Head}#${infer Tail}`
      ? CutLine<TrimStart<Tail>> extends [infer Line extends string, infer Rest extends string]
        ? Directives<
            // What `#include` brings in could redefine any word.
            Line extends '' | `${Harmless | 'if' | 'endif'}${string}` | OwnInclude ? Rest : string,
            Depth extends [] ? `${Code}${Head} # ` : Code,
            Line extends `define${infer Macro}`
              ? Macros | Macro
              : Line extends OwnInclude
                ? Macros | 'CLHOST_ASSERT_PARAMETER'
                : Macros,
            Depth extends [] ? Conditional : Conditional | Head,
            Nested<Depth, Line>,
            [...Turns, 0]
          >
        : never
      : Preprocessed<`${Code}${Text}`, Macros, Conditional>;

type Nested<Depth extends 0[], Line> = Line extends `if${string}`
  ? [...Depth, 0]
  : [Line, Depth] extends [`endif${string}`, [0, ...infer Outer extends 0[]]]
    ? Outer
    : Depth;

export type MacroName<Macro extends string> = Macro extends unknown
  ? Before<TrimStart<Macro>, [' ', '\t', '(', '=', '*', ',']>
  : never;
