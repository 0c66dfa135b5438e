/**
 * String functions for the type system. The compiler gives up with an error after 1,000 turns of a
 * loop, so each loop counts its turns and stops short, giving `string`: text that is not known.
 */

export type Spent = { length: 900 };

export type Has<Part extends string> = `${string}${Part}${string}`;

/** Drops spaces and tabs. */
export type TrimStart<Text extends string, Turns extends 0[] = []> = Turns extends Spent
  ? string
  : Text extends ` ${infer Rest}` | `\t${infer Rest}`
    ? TrimStart<Rest, [...Turns, 0]>
    : Text;

type Characters<Text, Found = never> = Text extends `${infer First}${infer Rest}`
  ? Characters<Rest, Found | First>
  : Found;
type Letter = Characters<'abcdefghijklmnopqrstuvwxyz'>;
export type WordCharacter = Letter | Uppercase<Letter> | Characters<'0123456789_$'>;

/** What comes ahead of the first of `Marks`, or all of it. */
export type Before<Text extends string, Marks extends string[]> = Marks extends [
  infer Mark extends string,
  ...infer Others extends string[],
]
  ? Before<Text extends `${infer Head}${Mark}${string}` ? Head : Text, Others>
  : Text;

/** Cuts the text ahead of the first of `Marks`. */
export type Cut<Text extends string, Marks extends string[]> =
  Before<Text, Marks> extends infer Head extends string
    ? Text extends `${Head}${infer Rest}`
      ? [Head, Rest]
      : never
    : never;

export type Replace<
  Text extends string,
  Old extends string,
  New extends string,
  Done extends string = '',
  Turns extends 0[] = [],
> = string extends Text
  ? string
  : Turns extends Spent
    ? string
    : Text extends `${infer Head}${Old}${infer Rest}`
      ? Replace<Rest, Old, New, `${Done}${Head}${New}`, [...Turns, 0]>
      : `${Done}${Text}`;

type ReplaceEach<Text extends string, Pairs> = Pairs extends [
  [infer Old extends string, infer New extends string],
  ...infer Others,
]
  ? ReplaceEach<Replace<Text, Old, New>, Others>
  : Text;

/** The parts between separators, less the empty ones. */
export type Split<
  Text extends string,
  Separator extends string,
  Parts extends string[] = [],
  Turns extends 0[] = [],
> = string extends Text
  ? [string]
  : Turns extends Spent
    ? [string]
    : Text extends `${infer Head}${Separator}${infer Rest}`
      ? Split<Rest, Separator, Head extends '' ? Parts : [...Parts, Head], [...Turns, 0]>
      : Text extends ''
        ? Parts
        : [...Parts, Text];

/** Names and punctuation. */
export type Words<Text extends string> = Split<
  ReplaceEach<
    Text,
    [
      ['        ', ' '],
      ['\n', ' '],
      ['\r', ' '],
      ['\t', ' '],
      ['\f', ' '],
      ['\v', ' '],
      ['*', ' * '],
      ['[', ' [ '],
      [']', ' ] '],
      ['(', ' ( '],
      [',', ' , '],
    ]
  >,
  ' '
>;

/** Joins the parts that are not `Dropped`. */
export type Join<
  Parts extends readonly string[],
  Separator extends string,
  Dropped = never,
  Done extends string = '',
> = Parts extends readonly [infer First extends string, ...infer Others extends readonly string[]]
  ? Join<
      Others,
      Separator,
      Dropped,
      First extends Dropped ? Done : Done extends '' ? First : `${Done}${Separator}${First}`
    >
  : Parts extends readonly []
    ? Done
    : string;
