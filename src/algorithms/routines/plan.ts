/** The launches of a routine as plain data, which depends on shapes and strides but on no buffer. */
import { reads, replaces, updates, type Arguments } from '../core/arguments.js';
import type { Call } from '../core/call.js';
import { programOf, type Code } from '../core/operands.js';
import { template, type Source } from '../core/programs.js';
import type { Scalar } from '../core/scalars.js';
import type { DeviceArray } from '../core/view.js';
import base from '../kernels/base.cl';
import common from './common.cl';
import type { Traits } from './traits.js';

/** Macros of OpenCL C. A name may have parameters. */
export type Constants = Readonly<Record<string, string | number | boolean>>;

export interface Step {
  readonly kernel: string;
  readonly source: Source;
  readonly group: number;
  readonly groups: number;
  /** For each pointer, the role of its array and what the kernel does to that. */
  readonly arrays: readonly {
    readonly name: string;
    readonly role: string;
    readonly use: typeof reads;
  }[];
  readonly numbers: Readonly<Record<string, number>>;
}

export interface Plan {
  readonly steps: readonly Step[];
  /** What the steps hand on to each other, which has the role `scratch`. */
  readonly scratch?: { readonly type: Scalar; readonly length: number };
}

export interface Description {
  readonly kernel: string;
  readonly text: string;
  readonly group: number;
  readonly groups: number;
  readonly constants: Constants;
  /** By the name of the pointer. The first is written, and the others are read. */
  readonly arrays: Readonly<Record<string, { readonly role: string; readonly type: Scalar }>>;
  /** By their type and name. */
  readonly numbers: Readonly<Record<string, Readonly<Record<string, number>>>>;
  /** Of the type `long`. One that is 1 becomes a constant, which lets a compiler join accesses. */
  readonly strides: Readonly<Record<string, number>>;
  /** A user's expression. The kernel also takes its `OPERANDS`, whose arguments come with each call. */
  readonly operands?: Code | undefined;
}

export const over = (count: number, size: number): number => Math.ceil(count / size);
export const roundUp = (count: number, size: number): number => over(count, size) * size;
export const powerBelow = (count: number): number => 2 ** Math.floor(Math.log2(Math.max(count, 1)));
export const powerAbove = (count: number): number => 2 ** Math.ceil(Math.log2(Math.max(count, 1)));

/** The first of `choices` with the least cost. */
export function cheapest<Choice>(
  choices: Iterable<Choice>,
  costOf: (choice: Choice) => number,
): Choice | undefined {
  let [best, least]: [Choice | undefined, number] = [undefined, Infinity];
  for (const choice of choices) {
    const cost = costOf(choice);
    if (cost < least) [best, least] = [choice, cost];
  }
  return best;
}

function definitions(constants: Constants): string {
  return Object.entries(constants)
    .map(([name, value]) => `#define ${name} ${typeof value === 'boolean' ? +value : value}\n`)
    .join('');
}

/** One copy of a text that a program has several times, with macros that hold for this copy only. */
export function instance(text: string, constants: Constants): string {
  const ends = Object.keys(constants).map((name) => `#undef ${name.replace(/\(.*/, '')}\n`);
  return definitions(constants) + text + ends.join('');
}

const sourceOf = template(({ text }: { text: string }) => text);

/** The same lists make a kernel's parameters and its launch's arguments. */
export function stepOf({ inlines }: Traits, description: Description): Step {
  const { kernel, text, group, groups, constants, arrays, strides, operands } = description;
  const units = Object.keys(strides).filter((name) => strides[name] === 1);
  const long = Object.fromEntries(Object.entries(strides).filter(([, stride]) => stride !== 1));
  const numbers = Object.entries({ ...description.numbers, long });
  const parameters = [
    ...Object.entries(arrays).flatMap(([name, { type }], index) => [
      [`global ${index > 0 ? 'const ' : ''}${type.stored} *`, name],
      ['const long ', `${name}_at`],
    ]),
    ...numbers.flatMap(([type, named]) => Object.keys(named).map((name) => [`${type} `, name])),
    ...(operands ? [['', 'OPERANDS']] : []),
  ];
  const macros = definitions({
    ...constants,
    ...Object.fromEntries(units.map((name) => [name, '1L'])),
    INLINE: `static inline${inlines ? ' __attribute__((always_inline))' : ''}`,
    PARAMETERS: parameters.map((words) => words.join('')).join(', '),
    ARGUMENTS: parameters.map(([type, name]) => (type ? name : 'OPERAND_NAMES')).join(', '),
  });
  const roles = Object.entries(arrays).map(([name, { role }]) => ({ name, role }));
  const write = roles.slice(1).some(({ role }) => role === roles[0]?.role) ? updates : replaces;
  const size = { GROUP: group };
  const start = operands ? programOf(size, operands) : definitions(size) + base;
  return {
    kernel,
    source: sourceOf({ text: start + macros + common + text }),
    group,
    groups,
    arrays: roles.map((each, index) => ({ ...each, use: index === 0 ? write : reads })),
    numbers: Object.fromEntries(numbers.flatMap(([, named]) => Object.entries(named))),
  };
}

/** Launches the steps on the arrays that have these roles. `more` fills further parameters. */
export function run(
  call: Call,
  { steps, scratch }: Plan,
  given: Readonly<Record<string, DeviceArray>>,
  more?: Arguments,
): void {
  const temporary = scratch && call.temporary(scratch.type, scratch.length);
  for (const { kernel, source, group, groups, arrays, numbers } of steps) {
    // Copying the numbers would take as long as the launch.
    const named = Object.assign(Object.create(numbers) as Arguments, more);
    for (const { name, role, use } of arrays) {
      named[name] = use((role === 'scratch' ? temporary : given[role]) as DeviceArray);
    }
    call.launch(source, kernel, { global: groups * group, local: group }, named);
  }
}
