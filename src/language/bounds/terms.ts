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

export type Term =
  | number
  | readonly ['argument', index: number]
  | readonly ['get', WorkItemFunction, axis: number]
  | readonly ['as', IntegerType, Term]
  /** Both operands have the type already. */
  | readonly [Operator, IntegerType, Term, Term]
  | readonly ['!', Term]
  | readonly ['&&' | '||', Term, Term]
  | readonly ['?', Term, Term, Term];

/** A store through a pointer parameter, or a load whose value is stored. */
export interface Access {
  readonly parameter: number;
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
  return term.filter((part) => typeof part !== 'string');
}
