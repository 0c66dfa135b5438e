/** Integer expressions over a launch's ids and arguments, as plain data that is stored with a kernel's signature. */

/** How many bits each integer type has. A `size_t` counts as `ulong`. */
export const bitsOf = {
  char: 8,
  uchar: 8,
  short: 16,
  ushort: 16,
  int: 32,
  uint: 32,
  long: 64,
  ulong: 64,
} as const;

export type IntegerType = keyof typeof bitsOf;
export type Operator =
  '+' | '-' | '*' | '/' | '%' | '<<' | '>>' | '&' | '|' | '^' | '<' | '==' | 'mul24';

/** What follows `get_` in the name of a work-item function. */
export type WorkItemFunction =
  | 'global_id'
  | 'local_id'
  | 'group_id'
  | 'global_size'
  | 'local_size'
  | 'num_groups'
  | 'global_offset';

export const workItemFunction =
  /^get_((?:global|local|group)_id|(?:global|local)_size|num_groups|global_offset)$/;

/** An integer argument, or with `offset` a field of a struct or a lane of a vector. */
export type Argument = readonly ['argument', index: number, offset?: number, type?: IntegerType];
type WorkItemCall = readonly ['get', WorkItemFunction, axis: number];

/** What a proof takes from a launch. `bytes` is the size of the memory behind a parameter. */
export type Input =
  Argument | WorkItemCall | readonly ['bytes', index: number, offset?: never, type?: never];

export type Term =
  | number
  | Argument
  | WorkItemCall
  | readonly ['as', IntegerType, Term]
  /** Both operands have the type already. */
  | readonly [Operator, IntegerType, Term, Term]
  | readonly ['!', Term]
  | readonly ['&&' | '||', Term, Term]
  | readonly ['?', Term, Term, Term];

export interface DeclaredArray {
  readonly name: string;
  readonly bytes: number;
  /** That of one element. */
  readonly size: number;
}

/** A store through a pointer parameter or into an array, or a load whose value is stored. */
export interface Access {
  /** -1 if it has an `array`. */
  readonly parameter: number;
  readonly array?: DeclaredArray;
  /** In bytes from the start of the argument. */
  readonly offset: Term;
  readonly bytes: number;
  /** Whether only some of those bytes are touched, as by a member of a struct. */
  readonly partly?: boolean;
  /** Every work-item for which all of these hold is sure to make the access. */
  readonly guards: readonly Term[];
  /** Such as `y[i] at line 3`. */
  readonly place: string;
}

export function operandsOf(term: Term): Term[] {
  if (typeof term === 'number' || term[0] === 'argument' || term[0] === 'get') return [];
  return term.filter((part): part is Term => typeof part !== 'string');
}
